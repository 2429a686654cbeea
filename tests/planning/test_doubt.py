"""Doubt about the change may add work, but never refuses a run or removes work."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.packs import pack, planned, rows

from control_plane.errors import InputError

COMPONENTS = """
components.legacy.paths = ["legacy/**"]
components.docs.paths = ["docs/**"]
components.app = { paths = ["app/**"], needs = ["legacy"] }
"""
DOUBTS = {
    "the pack changed": {"changed_paths": ["ci-rules/pack.toml"], "pack_paths": ["ci-rules/"]},
    "the diff is unknown": {},
    "a schedule": {"event": "schedule"},
}
REMOVING_RULES = [
    "error = [{ when = CONDITION }]",
    "skip = [{ when = CONDITION }]",
    "jobs.test.switch.off = [{ when = CONDITION }]",
    "jobs.test.switch.prebuilt = [{ when = CONDITION }]",
    "jobs.test.switch.default = [{ when = CONDITION, value = false }, true]",
    "jobs.test.drop = [{ when = CONDITION }]",
    "jobs.test.unless = CONDITION",
    'jobs.test.matrix.size = [{ when = CONDITION, value = [] }, ["large"]]',
    'jobs.test.matrix.size = { from = ["large"], unless = CONDITION }',
    'targets.x = {}\nselect.drop = [{ when = CONDITION }]\njobs.test.matrix.target = "targets"',
    'targets.x = {}\nselect.default = [{ unless = CONDITION }]\njobs.test.matrix.target = "targets"',
]
FACTS = """
facts.flag.when = { changed = "legacy" }
facts.choice = [{ when = { flag = true }, value = "old" }, "new"]
facts.gathered = { from = "changed", when = { item = "legacy" } }
"""
CONDITIONS = [
    '{ changed = "legacy" }',
    '{ affected = "app" }',
    '{ choice = "old" }',
    "{ gathered = true }",
    "{ components.legacy.changed_files = true }",
]


def runs_test(rules, **facts):
    try:
        return planned(rules, **facts).jobs["test"].action == "run"
    except InputError:
        return False


@pytest.mark.parametrize("rule", REMOVING_RULES)
def test_a_rule_removes_work_only_for_a_change_that_is_sure(rule):
    for condition in CONDITIONS:
        rules = pack(COMPONENTS + FACTS + 'jobs.test.run = "make"\n' + rule.replace("CONDITION", condition))
        assert not runs_test(rules, changed_paths=["legacy/a.py"]), condition
        for doubt, facts in DOUBTS.items():
            assert runs_test(rules, **facts), (condition, doubt)
        assert runs_test(rules, changed_paths=["Makefile"]), condition


def test_what_surely_changed_beside_the_pack_is_still_refused():
    rules = pack(COMPONENTS + 'jobs.test = {}\nerror = [{ why = "legacy is frozen", when = { changed = "legacy" } }]')
    with pytest.raises(InputError, match="legacy is frozen"):
        planned(rules, "ci-rules/pack.toml", "legacy/a.py", pack_paths=["ci-rules/"])


def test_a_rule_against_paths_of_no_owner_refuses_only_those():
    rules = pack(COMPONENTS + "jobs.test = {}\nerror = [{ when = { unowned_change = true } }]")
    assert not runs_test(rules, changed_paths=["Makefile"])
    assert all(runs_test(rules, **facts) for facts in DOUBTS.values())


def test_a_job_for_moved_submodules_runs_when_the_diff_is_lost():
    rules = pack("jobs.test.when = { submodule_changed = true }")
    assert runs_test(rules)
    assert not runs_test(rules, changed_paths=["a.py"])


def test_a_loop_has_the_items_of_every_entry_that_could_apply():
    rules = pack(
        COMPONENTS
        + """
        facts.pythons = [{ when = { changed = "docs" }, value = ["3.13"] }, ["3.12", "3.13"]]
        jobs.test = { matrix.python = "pythons", row.python = "{python}" }
        """
    )
    assert rows(planned(rules, "docs/a.rst"), "test", "python") == ["3.13"]
    assert sorted(rows(planned(rules), "test", "python")) == ["3.12", "3.13"]


def spelt_clause(tests):
    return "{ " + ", ".join(f'{fact} = "{component}"' for fact, component in tests.items()) + " }"


PATHS = ["legacy/a", "docs/a", "app/a"]
clauses = st.dictionaries(
    st.sampled_from(["changed", "affected"]), st.sampled_from(["legacy", "docs", "app"]), min_size=1
)
conditions = st.lists(clauses.map(spelt_clause), min_size=1, max_size=2).map(lambda own: f"[{', '.join(own)}]")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(conditions, conditions, conditions)
def test_an_unknown_diff_runs_all_that_any_diff_would(tmp_path_factory, when, unless, dropped):
    rules = pack(
        f"{COMPONENTS}jobs.test = {{ when = {when}, unless = {unless}, drop = [{{ when = {dropped} }}] }}",
        tmp_path_factory.mktemp("pack"),
    )
    diffs = [list(paths) for size in range(4) for paths in itertools.combinations(PATHS, size)]
    some_diff_runs_it = any(runs_test(rules, changed_paths=paths) for paths in diffs)
    assert runs_test(rules) >= some_diff_runs_it


@pytest.mark.parametrize(
    ("fact", "loop"),
    [
        ('{ from = ["app", "docs"], when.affected = "{item}", unless.affected = "docs" }', '"part"'),
        ('[{ when.affected = "docs", value = "docs" }, { when.affected = "app", value = "app" }, "x"]', '["{part}"]'),
    ],
)
def test_a_path_of_no_owner_takes_no_item_from_a_loop_over_a_fact(fact, loop):
    rules = pack(f'{COMPONENTS}facts.part = {fact}\njobs.test = {{ matrix.x = {loop}, row.x = "{{x}}" }}')
    assert rows(planned(rules, "app/a"), "test", "x") == ["app"]
    assert "app" in rows(planned(rules, "app/a", "Makefile"), "test", "x")


def test_doubt_keeps_no_row_that_no_change_would_have_or_that_lacks_its_runner():
    rules = pack(
        COMPONENTS
        + """
        targets.keys.tested_on.type = "list"
        targets.always.tested_on = ["pull_request"]
        targets.nightly.tested_on = ["schedule"]
        targets.on_change.tested_on = ["change"]
        targets.on_bump.tested_on = ["bump"]
        facts.triggers = [
          { from = ["{event}"] },
          { from = ["change"], when.changed = "app" },
          { from = ["bump"], when.submodule_changed = true },
        ]
        facts.runner = [{ when.target.tested_on = "{triggers}", value = "gpu-{target}" }, ""]
        jobs.test = { matrix.target = "targets", drop = [{ when.runner = false }], row.runs_on = "{runner}" }
        jobs.list = { matrix.target = "targets", drop = [{ unless.target.tested_on = "{triggers}" }] }
        """
    )
    result = planned(rules)
    assert rows(result, "test", "runs_on") == ["gpu-always", "gpu-on_change"]
    assert rows(result, "list", "target") == ["always", "on_change", "on_bump"]
