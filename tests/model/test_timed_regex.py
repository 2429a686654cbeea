"""No regular expression or path pattern can keep a command from ending."""

import pytest
from support.packs import pack, planned, rows
from support.running import cli, write

from control_plane import InputError
from control_plane.model import timed_regex
from control_plane.model.values import regex

SLOW = "(a|aa)+b"
NEARLY = "a" * 60 + "cb"


@pytest.fixture(autouse=True)
def little_time(monkeypatch):
    monkeypatch.setattr(timed_regex, "SPARE_SECONDS", 0.1)
    monkeypatch.setattr(timed_regex, "_clock", timed_regex._Clock())


@pytest.mark.parametrize(
    ("expression", "branch", "expected"),
    [
        (r"^((?:\w+-?)+)/", "fix_the_flaky_integration_test_on_windows", ""),
        (r"^((?:\w+-?)+)/", "fix_the_flaky_integration_test_on_windows.again/a", ""),
        (r"^((?:\w+-?)+)/", "build-team/fix", "build-team"),
        (r"^([a-z]++)(?=/)", "team/fix", "team"),
        (r"(?<=/)(?>\w+)", "team/fix", "fix"),
        (r"\w+", "café", "caf"),
    ],
)
def test_extract_gives_the_right_value(expression, branch, expected):
    rules = pack(f"jobs.a.row.team = {{ value = '{{head_ref}}', extract = '{expression}' }}")
    assert rows(planned(rules, head_ref=branch), "a", "team") == [expected]


@pytest.mark.parametrize(
    ("rules", "flags"),
    [
        (f"inputs.x = ''\njobs.a.row.x = {{ value = '{{x}}', extract = '{SLOW}' }}", ["--input", f"x={NEARLY}"]),
        (f"inputs.x.pattern = '{SLOW}'\njobs.a.row.x = '{{x}}'", ["--input", f"x={NEARLY}"]),
        (f"inputs.x = {{ pattern = '{SLOW}', default = '{NEARLY}' }}\njobs.a.row.x = '{{x}}'", []),
        (f"labels.'x:*' = {{ pattern = '{SLOW}', fact = 'x' }}\njobs.a.row.x = '{{x}}'", ["--label", f"x:{NEARLY}"]),
        (f"tools.keys.x.pattern = '{SLOW}'\ntools.one.x = '{NEARLY}'\njobs.a.matrix.tool = 'tools'", []),
        (f"facts.x = {{ file = 'data.txt', extract = '{SLOW}' }}\njobs.a.row.x = '{{x}}'", []),
    ],
)
def test_running_out_of_time_names_the_expression_and_the_fix(rules, flags):
    write("data.txt", NEARLY)
    write("ci-rules/pack.toml", f"format = 2\n{rules}")
    message = cli("plan", *flags, status=2).stderr
    assert f"'{SLOW}' ran out of time" in message
    assert "Rewrite it" in message


def test_many_texts_that_are_each_within_the_limit_run_out_of_time_together():
    rules = pack(f"inputs.x.type = 'list'\ninputs.x.pattern = '{SLOW}|.*'\njobs.a.row.x = '{{x}}'")
    words = [f"{'a' * 20}c{number}" for number in range(2000)]
    assert rows(planned(rules, inputs={"x": words[0]}), "a", "x") == words[:1]
    with pytest.raises(InputError, match="ran out of time"):
        planned(rules, inputs={"x": ",".join(words)})


def test_no_number_of_quick_matches_runs_out_of_time_even_after_a_slow_one():
    with pytest.raises(InputError):
        regex(SLOW).search(NEARLY)
    assert all(regex(SLOW).search("aab") for _ in range(50_000))


def test_a_slow_path_pattern_is_named_as_it_was_written():
    pattern = "a+*" * 12 + "b?c"
    rules = pack(f"components.a.paths = ['{pattern}']\njobs.a.when.changed = 'a'")
    with pytest.raises(InputError) as refusal:
        planned(rules, "a" * 200 + "cd")
    assert f"The pattern '{pattern}' ran out of time" in str(refusal.value)


def test_a_path_pattern_may_have_many_repeats():
    rules = pack("components.a.paths = ['**/v[0-9]+.[0-9]+.[0-9]+-rc[0-9]+/*.txt']\njobs.a.when.changed = 'a'")
    assert planned(rules, "notes/v1.20.3-rc1/a.txt").changed_components == ["a"]
    assert planned(rules, "notes/v1.20-rc1/a.txt").changed_components == []


@pytest.mark.parametrize("expression", ["((a{1000}){1000}){1000}", "a{999999999}", "(?u)a", "(" * 2000, "a{3,1}"])
def test_an_expression_that_cannot_be_compiled_quickly_does_not_load(expression):
    with pytest.raises(InputError, match=r"pack.toml:2: .*is broken"):
        pack(f"jobs.a.row.x = {{ value = '{{sha}}', extract = '{expression}' }}")
