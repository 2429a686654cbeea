"""What `check` says of packs that load."""

import re

import pytest
from support.running import ROOT, cli, write

PARTS = """format = 2
components.docs.paths = ["docs/**"]
components.code.paths = ["src/**"]
jobs.any.when.affected = ["docs", "code"]
"""


def check(text, *arguments, status):
    write("pack/pack.toml", text)
    return cli("check", "--rules", "pack", *arguments, status=status).stdout


@pytest.mark.parametrize("pack", sorted(path.name for path in (ROOT / "rules").iterdir()))
def test_the_built_in_packs_have_no_finding(pack):
    lines = cli("check", "--rules", pack).stdout.splitlines()
    assert "0 problems" in lines[-1]
    assert [line for line in lines if "nothing reads" in line] == []


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('skip = [{ when.event = ["push", "schedule"] }, { when = { event = "push", fork = true } }]', "skip[0]"),
        (
            'jobs.a.row.x = [{ when.fork = true, value = "a" }, { when.fork = true, value = "b" }, ""]',
            "jobs.a.row.x[0]",
        ),
        (
            "outputs.o.json.x = [{ when.fork = true, value = 1 }, { when.fork = true, value = 2 }, 3]",
            "outputs.o.json.x[0]",
        ),
        ('labels.go = ""\njobs.a.switch = { off = "go", on = "go" }', "jobs.a.switch.off"),
        ('jobs.a = { switch.default = false, when.event = "push" }', "jobs.a.switch.default"),
    ],
)
def test_shadowed_rules(text, first):
    assert f"shadowed: {first} always applies first" in check(PARTS + text, status=1)


def test_a_narrow_rule_may_come_first_and_a_child_may_override():
    check(PARTS + 'skip = [{ when = { event = "push", fork = true } }, { when.event = "push" }]', "--strict", status=0)
    child = 'format = 2\nextends = "starter"\n[[skip]]\nwhy = "mine"\n'
    assert "note: pack/pack.toml:3: it takes the place of" in check(
        child + 'when.labels = "ci:skip"', "--strict", status=0
    )
    assert "shadowed" in check(child, status=1)


@pytest.mark.parametrize(
    "text",
    [
        PARTS + 'skip = [{ when.changed = "docs" }]',
        PARTS + 'skip = [{ when = [{ draft = true }, { affected = "docs", event = "push" }] }]',
        PARTS + 'facts.docs_changed.when.changed = "docs"\nskip = [{ when.docs_changed = true }]',
        PARTS + 'facts.no_docs.unless.changed = "docs"\njobs.a.when.no_docs = true',
        PARTS + 'skip = [{ when = { changed = "docs", unowned_change = false } }]',
        PARTS + 'skip = [{ when = { changed = "docs", paths_known = true } }]',
        PARTS + 'jobs.a.unless.changed = "docs"',
        PARTS + 'jobs.a = { when.changed = "code", unless.changed = "docs" }',
        PARTS + 'jobs.a.switch.off = [{ when.changed = "docs" }]',
        PARTS + 'jobs.a = { matrix.part = "components", drop = [{ when.changed = "{part}" }] }',
    ],
)
def test_a_rule_that_removes_work_for_one_path(text):
    assert "removes work when any one changed file matches" in check(text, status=1)


@pytest.mark.parametrize(
    "text",
    [
        PARTS + 'skip = [{ when.changed = "docs", unless.changed = "code" }]',
        PARTS + 'facts.only = { when.changed = "docs", unless.changed = "code" }\nskip = [{ when.only = true }]',
        PARTS + 'jobs.a = { matrix.part = "components", drop = [{ unless.affected = "{part}" }] }',
    ],
)
def test_rules_that_run_more_for_a_wider_change_pass(text):
    check(text, "--strict", status=0)


def test_a_refusal_is_a_problem_only_for_everyday_events():
    text = PARTS + 'error = [{ why = "not today", when.event = "EVENT" }]'
    assert "a plain push cannot be planned: not today" in check(text.replace("EVENT", "push"), status=1)
    for event in ("workflow_dispatch", "release"):
        assert f"a plain {event} cannot be planned" in check(text.replace("EVENT", event), "--strict", status=0)


def test_a_declared_workflow_whose_inputs_cannot_be_planned():
    text = 'inputs.mode.choices = ["a"]\nworkflows."ci.yml" = { on = "release", inputs.mode = "b" }'
    assert "a plain release in ci.yml cannot be planned" in check(PARTS + text, status=1)


@pytest.mark.parametrize(
    ("declared", "reader", "name"),
    [
        ('inputs.mode = "a"', 'outputs.o = "{mode}"', "input mode"),
        ('inputs.mode = "a"', 'links.l = "https://example.com/{mode}"', "input mode"),
        ('labels."ci:go" = ""', 'jobs.a.switch.on = "ci:go"', "label ci:go"),
        ('labels."ci:go" = ""', 'jobs.a.row.all = "{labels}"', "label ci:go"),
        ('labels."py:*".fact = "pys"', 'jobs.a.matrix.py = "pys"', "label py:*"),
        ('facts.size = "big"', 'step_outputs.o.json.size = "{size}"', "fact size"),
        ('jobs.a.row._size = "big"', 'jobs.a.row.size = "{_size}"', "fact _size"),
        ('components.web.paths = ["web/**"]', 'components.code.needs = ["web"]', "component web"),
        ('components.web.paths = ["web/**"]', 'jobs.a.matrix.part = "affected"', "component web"),
        ('components.web.paths = ["web/**"]', 'jobs.a.row.files = "{components.web.changed_files}"', "component web"),
    ],
)
def test_what_nothing_reads(declared, reader, name):
    assert f"warning: pack/pack.toml:5: nothing reads the {name};" in check(PARTS + declared, status=0)
    check(f"{PARTS}{declared}\n{reader}", "--strict", status=0)


def test_a_child_does_not_answer_for_what_nothing_reads_in_its_parent():
    write("pack/pack.toml", 'format = 2\ninputs.mode = ""\nlabels.go = ""\nfacts.size = "big"\njobs.a = {}')
    cli("check", "--rules", "pack", "--strict", status=1)
    write("child/pack.toml", 'format = 2\nextends = "../pack"')
    cli("check", "--rules", "child", "--strict")


def test_only_written_rules_of_the_packs_own_count_as_unreached():
    text = """format = 2
extends = "starter"
inputs.on = true
error = [{ why = "no", when.tag = "bad" }]
facts.size = [{ when.event = "push", value = "big" }, "small"]
step_outputs.size = "{size}"
workflows."ci.yml".on = ["push", "schedule"]
jobs.a = { switch.default = "{on}", when.event = "schedule", drop = [{ why = "not on {event}", when.fork = true }] }
"""
    write("pack/fixtures/a.json", {"event": "push"})
    unreached = [line.partition("rule: ")[2] for line in check(text, status=0).splitlines() if "no fixture" in line]
    assert unreached == ["event is schedule", "not on {event}"]
    write("pack/fixtures/b.json", {"event": "schedule", "fork": True})
    check(text, "--strict", status=0)


def test_a_fact_that_only_an_error_reads_needs_no_fixture():
    text = 'format = 2\njobs.a = {}\nfacts.bad.when.tag = "bad"\nerror = [{ why = "no", when.bad = true }]\n'
    write("pack/fixtures/a.json", {"event": "push"})
    check(text, "--strict", status=0)
    assert "no fixture reaches this rule: tag is bad" in check(text + 'outputs.bad = "{bad}"', "--strict", status=1)


def test_a_child_that_misspells_an_inherited_value():
    text = 'facts.test_type = [{ when = { draft = true }, value = "quck" }]'
    found = check(f'format = 2\nextends = "therock"\n{text}', "--strict", status=1)
    assert re.search("warning: pack/pack.toml:3: .* did you mean 'quick'", found)


def test_a_childs_new_versions_and_models_are_not_slips():
    lines = ['jax."0.11.2".built_for = []', 'targets.gfx90b.family = "gfx90b"', 'variants.msan.like = "asan"']
    assert "0 warnings" in check("\n".join(["format = 2", 'extends = "therock"', *lines]), "--strict", status=0)


def test_a_skip_rule_with_no_condition():
    assert "it skips every run" in check(PARTS + '[[skip]]\nwhy = "a draft"', status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('ignore = "**/*.md"\ncomponents.c.paths = "docs/**/*.md"', "all the paths of c are ignored"),
        ('ignore = "docs"\ncomponents.c.paths = "docs/api"', "all the paths of c are ignored"),
        ("components.c = {}", "c has no paths"),
        ('components.c.paths = "c"\nworkflows."ci.yml".on = "push"\njobs.a.when.workflow = "ci.yaml"', "'ci.yml'?"),
    ],
)
def test_a_condition_that_no_run_can_meet(text, message):
    assert message in check(f'format = 2\n{text}\njobs.a.when.changed = "c"', status=1)


def test_a_condition_may_name_a_workflow_that_only_the_checkout_has():
    write(".github/workflows/ci2.yml", "on: push")
    check('format = 2\nworkflows."ci.yml".on = "push"\njobs.a.unless.workflow = "ci2.yml"', status=0)


def test_a_component_with_some_ignored_paths_is_fine():
    check(
        'format = 2\nignore = "**/*.md"\ncomponents.c.paths = "docs"\njobs.a.when.changed = "c"', "--strict", status=0
    )


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ('inputs.package_suffix.pattern = "("', 2, "is broken"),
        ('jax."0.11.1".python = "3.11+"\ninputs.build_jax.default = true', 1, "Cannot test python_version"),
        ('retention.transformer_engine.dated_tags = "("', 2, "is broken"),
        ('inputs.release_type.default = "weekly"', 2, "weekly"),
    ],
)
def test_a_childs_broken_value(text, status, message):
    write("pack/pack.toml", f'format = 2\nextends = "therock"\n{text}')
    done = cli("check", "--rules", "pack", status=status)
    assert message in done.stdout + done.stderr
