"""Facts that a pack reads from files of the checkout."""

import pytest
from support.running import cli, cli_plan, write


def fact(entry, status=0):
    write("ci-rules/pack.toml", f'format = 2\nfacts.x = {entry}\njobs.a.row.x = "{{x}}"')
    if status:
        return cli("plan", status=status).stderr
    return cli_plan()["jobs"]["a"]["matrix"][0]["x"]


@pytest.mark.parametrize(
    ("entry", "value"),
    [
        ('{ file = "a.yml", pick = "on.python" }', "3.10"),
        ('{ file = "a.yml", pick = "on.missing", value = "3.9" }', "3.9"),
        ('{ file = "a.yml", pick = "on", as = "boolean" }', True),
        ('{ file = "a.yml", pick = "on.missing", as = "boolean" }', False),
        ('{ file = "gone.yml", pick = "on", as = "boolean" }', False),
        ("""{ file = "targets.cmake", extract = 'add\\((\\w+)' }""", "x86,arm"),
        ('{ file = "targets.cmake", extract = "riscv", as = "boolean" }', False),
    ],
)
def test_a_value_a_flag_and_a_list(entry, value):
    write("a.yml", "\ufeffon:\r\n  python: 3.10\r\n")
    write("targets.cmake", "add(x86)\nadd(arm)\nadd(x86)\n")
    assert fact(entry) == value


@pytest.mark.parametrize(
    ("file", "content"), [("a.json", '{"private": true}'), ("a.toml", "private = true"), ("a.yml", "private: true")]
)
def test_a_boolean_is_spelt_alike_in_every_format(file, content):
    write(file, content)
    assert fact(f'{{ file = "{file}", pick = "private" }}') == "true"


@pytest.mark.parametrize(
    ("file", "content", "spelt", "is_true"),
    [
        ("a.json", '{"skip": false}', "false", False),
        ("a.json", '{"skip": 0}', "0", False),
        ("a.json", '{"skip": null}', "", False),
        ("a.toml", "skip = false", "false", False),
        ("a.yml", "skip: FALSE", "false", False),
        ("a.yml", "skip: ~", "", False),
        ("a.yml", "skip: True", "true", True),
        ("a.yml", "skip: 'null'", "null", True),
        ("a.json", '{"skip": 10}', "10", True),
    ],
)
def test_a_picked_false_is_false_in_conditions_and_text_in_rows(file, content, spelt, is_true):
    write(file, content)
    pack = f"""
    format = 2
    facts.skip = {{ file = "{file}", pick = "skip" }}
    facts.copy = "{{skip}}"
    jobs.direct.unless.skip = true
    jobs.copied.when.copy = false
    jobs.shown.row = {{ text = "{{skip}}", flag = {{ value = "{{skip}}", as = "boolean" }} }}
    """
    write("ci-rules/pack.toml", pack)
    jobs = cli_plan()["jobs"]
    assert jobs["direct"]["action"] == jobs["copied"]["action"] == ("skip" if is_true else "run")
    assert jobs["shown"]["matrix"] == [{"text": spelt, "flag": is_true}]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('{ file = "a.yml", pick = "on" }', "must be one word of text, not a table or a list"),
        ('{ file = "a.yml", extract = "on: .*" }', "must be one word of text"),
        ('{ file = "a.yml", pick = "on", extract = "x" }', "Keep one of them"),
        ('{ file = "a.yml", pick = "on", as = "json" }', 'can only be "boolean"'),
        ('{ file = "a.yml" }', "pick"),
    ],
)
def test_what_cannot_be_a_fact_is_refused(entry, message):
    write("a.yml", "on: { python: 3.10 }")
    assert message in fact(entry, status=2)


@pytest.mark.parametrize("word", ["True", "FALSE"])
def test_a_picked_boolean_equals_the_files_own_spelling(word):
    write("a.yml", f"flag: {word}")
    write("ci-rules/pack.toml", f'format = 2\nfacts.x = {{ file = "a.yml", pick = "flag" }}\njobs.a.when.x = "{word}"')
    assert cli_plan()["jobs"]["a"]["action"] == "run"
