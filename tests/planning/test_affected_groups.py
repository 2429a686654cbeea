"""A group runs for every reason that the pack gives it, whatever its condition and its producers say of the paths."""

import pytest
from support.packs import pack, planned, rows
from support.running import running

PARTS = """
labels."ci:full" = "Run all"
components.api.paths = ["api/**"]
components.tools.paths = ["tools/**"]
jobs.tools.when.affected = "tools"
"""
BUILD = 'jobs.build = { matrix.part = ["api"], drop = [{ unless.affected = "{part}" }] }\n'


def test_affects_runs_a_group_that_has_a_condition_on_other_paths():
    data = 'components.data = { paths = ["data/**"], affects = ["api"] }\n'
    rules = pack(PARTS + data + 'jobs.api.when = { changed = "api", event = "pull_request" }')
    assert running(planned(rules, "data/a")) == {"api"}
    assert running(planned(rules, "tools/a")) == {"tools"}
    assert running(planned(rules, "data/a", event="push")) == set()


@pytest.mark.parametrize(
    "consumer",
    [
        'jobs.test = { needs = ["build"], switch.on = "ci:full" }',
        'jobs.test = { needs = ["build"], when.labels = "ci:full" }',
        'jobs.test.needs = ["build"]\ncomponents.tools.affects = ["test"]',
        'jobs.test.needs = ["build", "tools"]',
    ],
)
def test_a_producer_with_no_rows_does_not_remove_a_group_that_has_its_own_reason(consumer):
    assert running(planned(pack(PARTS + BUILD + consumer), "tools/a", labels=["ci:full"])) == {"tools", "test"}


@pytest.mark.parametrize(
    "more", ["", 'jobs.test.switch = { on = "ci:full", default = true }', 'components.api.affects = ["test"]']
)
def test_a_group_that_only_follows_its_producer_goes_with_it(more):
    assert running(planned(pack(f'{PARTS}{BUILD}jobs.test.needs = ["build"]\n{more}'), "tools/a")) == {"tools"}


def test_pruning_keeps_a_group_whose_values_a_label_changes():
    rules = pack(f"""
        pruning = "apply"
        {PARTS}
        components.api.affects = ["test"]
        jobs.test.row.suite = [{{ when.labels = "ci:full", value = "full" }}, "quick"]
    """)
    assert rows(planned(rules, "tools/a"), "test", "suite") == []
    assert rows(planned(rules, "tools/a", labels=["ci:full"]), "test", "suite") == ["full"]
