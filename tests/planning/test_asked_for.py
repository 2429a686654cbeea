"""Work that a label or a condition asks for is lost neither to pruning nor in a merge queue."""

from itertools import combinations

import pytest
from support.packs import pack, planned, rows
from support.running import column, plan, running

PRUNED = """
    pruning = "apply"
    inputs.thorough = false
    labels = { "ci:full" = "", "other" = "", "suite:*" = { fact = "suites" } }
    facts.full.when.labels = "ci:full"
    components.api.paths = "api"
    components.db.paths = "db"
    components.web = { paths = "web", affects = "web" }
    jobs.web.when.affected = ["web", "api", "db"]
"""
PLACED = '\ncomponents.api.affects = "test"'


@pytest.mark.parametrize("placed", ["", PLACED])
@pytest.mark.parametrize(
    "job",
    [
        'when = [{ labels = "ci:full" }, { affected = "api" }]',
        'when = [{ full = true }, { affected = "api" }]',
        'when = { labels = "ci:full" }',
        'switch.default = "{full}"',
        'matrix.suite = "suites"',
        'matrix.size = ["big"]\njobs.test.drop = [{ unless.full = true }]',
    ],
)
def test_pruning_keeps_what_a_label_asks_for(job, placed):
    rules = pack(f"{PRUNED}jobs.test.{job}{placed}")
    assert running(planned(rules, "web/a", labels=["ci:full", "suite:gpu"])) == {"web", "test"}
    assert running(planned(rules, "web/a", labels=["other"])) == {"web"}


def test_a_label_that_asks_for_nothing_keeps_nothing():
    rules = pack(f'{PRUNED}jobs.test.unless.labels = "ci:full"{PLACED}')
    assert running(planned(rules, "web/a", labels=["other"])) == {"web"}


@pytest.mark.parametrize("placed", ["", PLACED])
@pytest.mark.parametrize("facts", [{"event": "push"}, {"inputs": {"thorough": True}}])
def test_pruning_does_not_overrule_a_condition_on_components(facts, placed):
    job = 'jobs.test.when = [{ event = "push" }, { thorough = true }, { affected = "api" }]'
    assert "test" in running(planned(pack(PRUNED + job + placed), "web/a", **facts))


def test_a_rule_that_drops_one_row_does_not_make_its_group_depend_on_that_component_alone():
    job = 'jobs.test = { matrix.suite = ["unit", "sql"], drop = [{ when.suite = "sql", unless.changed = "db" }] }'
    rules = pack(PRUNED + job)
    assert rows(planned(rules, "web/a"), "test", "suite") == ["unit"]
    assert rows(planned(rules, "db/a"), "test", "suite") == ["unit", "sql"]


def test_a_group_that_runs_only_for_a_pruned_one_goes_with_it():
    rules = pack(PRUNED + 'jobs.tools.when.affected = "db"\njobs.test.needs = "tools"' + PLACED)
    assert running(planned(rules, "web/a")) == {"web"}


QUEUED = """
    skip = [{ when.labels = "skip" }]
    error = [{ why = "refused", when.labels = "wrong" }]
    jobs.unit = { switch.off = "only-gpu", row.only = "{named}" }
    jobs.slow = { switch = { on = "slow", off = "no-slow" } }
    jobs.gpu.switch.on = "only-gpu"
    jobs.both.when = { labels = "left", has_right = true }
    jobs.build = { matrix.cpu = ["x86", "arm"], drop = [{ when.cpu = "arm", unless.labels = "arm" }] }
    facts.has_right.when.labels = "right"
    [labels]
    "test:*" = { fact = "named", choices = ["a"] }
"""
LABELS = ["skip", "wrong", "slow", "no-slow", "only-gpu", "left", "right", "arm"]
QUEUED += "".join(f'{label} = ""\n' for label in LABELS)


def queued(rules, *labels, **facts):
    return planned(rules, "a", event="merge_group", labels=labels, **facts)


@pytest.mark.parametrize(
    ("labels", "added", "passed_over"),
    [
        (["slow"], {"slow"}, []),
        (["slow", "no-slow"], {"slow"}, ["no-slow"]),
        (["slow", "skip", "wrong"], {"slow"}, ["skip", "wrong"]),
        (["only-gpu"], {"gpu"}, ["only-gpu"]),
        (["left", "right"], {"both"}, []),
        (["test:a", "test:typo", "docs"], set(), ["test:a", "test:typo"]),
    ],
)
def test_in_a_merge_queue_labels_add_work_and_remove_none(labels, added, passed_over):
    result = queued(pack(QUEUED), *labels)
    assert running(result) == {"unit", "build", *added}
    assert rows(result, "unit", "only") == [""]
    assert [warning.split("'")[1] for warning in result.warnings] == passed_over


def test_a_queue_runs_every_group_that_one_of_its_pull_requests_ran():
    rules = pack(QUEUED)
    alone = {label: running(planned(rules, "a", labels=[label])) for label in LABELS if label != "wrong"}
    for labels in combinations(alone, 3):
        assert running(queued(rules, *labels)) >= {"unit", "build"}.union(*map(alone.get, labels)), labels


def test_a_queue_with_unknown_labels_runs_all_that_a_label_can_add():
    result = queued(pack(QUEUED), labels_unknown=True)
    assert running(result) == {"unit", "slow", "gpu", "both", "build"}
    assert rows(result, "build", "cpu") == ["x86", "arm"]
    assert ["may have any label" in warning for warning in result.warnings] == [True]


def test_in_therocks_queue_a_label_adds_a_family_and_narrows_no_test():
    result = plan("gfx950", "test:rocblas", "ci:skip", event="merge_group")
    plain = plan(event="merge_group")
    assert len(result.jobs["build_rocm"].matrix) > len(plain.jobs["build_rocm"].matrix)
    assert set(column(result.jobs["test_rocm"], "test_components")) == {""}


def test_unknown_labels_include_each_value_that_another_would_cancel():
    rules = pack("""
        labels."suite:*" = { fact = "suites", choices = ["slow", "no-slow", "a", "b"] }
        jobs.unit = {}
        jobs.slow = { when.suites = "slow", unless.suites = "no-slow" }
        jobs.more.matrix.suite = "suites"
    """)
    result = queued(rules, labels_unknown=True)
    assert running(result) == {"unit", "slow", "more"}
    assert rows(result, "more", "suite") == ["a", "b", "slow"]


def test_unknown_labels_include_values_that_add_work_only_together():
    rules = pack("""
        labels."suite:*" = { fact = "suites", choices = ["left", "right", "neither"] }
        facts.has_right.when.suites = "right"
        jobs.unit = {}
        jobs.both = { when = { suites = "left", has_right = true }, unless.suites = "neither" }
    """)
    assert running(queued(rules, labels_unknown=True)) == {"unit", "both"}
