import pytest
from support.running import cli, outcome, plan, write

from control_plane import Facts, load_rules
from control_plane.planning.planner import Planner

CHAIN = """
jobs.build.runs_on = "big"
jobs.docs.runs_on = "small"
jobs.test = { needs = ["build"], runs_on = "small", matrix.db = ["pg", "lite"] }
jobs.publish = { needs = ["test", "docs"], runs_on = "small" }
"""
SUITES = """
suites = { keys.shards = 1, unit = {}, slow = { shards = 4 }, off = { shards = 0 } }
jobs.test.runs_on = "small"
jobs.test.starts = { from = "suites", json = { name = "{item}", shards = "{item.shards}" } }
"""


def planned(tmp_path, text, **more):
    return plan(rules=load_rules(write(tmp_path / "rules/pack.toml", f"format = 2\n{text}").parent), **more)


def test_a_pack_with_no_durations_still_gives_counts(tmp_path):
    cost = planned(tmp_path, CHAIN).cost
    assert (cost.jobs, cost.unpriced_jobs, cost.minutes, cost.wall_minutes) == (5, 5, 0, 0)
    assert {runner: own.jobs for runner, own in cost.runners.items()} == {"big": 1, "small": 4}


@pytest.mark.parametrize(("docs", "wall"), [(5, 10 + 30 + 1), (60, 60 + 1)])
def test_wall_time_follows_the_longest_path(tmp_path, docs, wall):
    minutes = f"minutes = {{ build = 10, docs = {docs}, test = {{ pg = 30, lite = 2 }} }}\nassumed_minutes.publish = 1"
    cost = planned(tmp_path, CHAIN + minutes).cost
    assert (cost.minutes, cost.assumed_minutes, cost.wall_minutes) == (43 + docs, 1, wall)


def test_a_platform_whose_stages_are_all_copied_waits_for_no_other_platform():
    paths = ["debug-tools/rocgdb/source"]
    run = outcome(paths=paths, facts={"assume_baseline": True}, stage_reuse_mode="reuse-stage")
    assert {row.platform for row in run.reused.jobs["build_rocm"].rows} == {"linux"}

    starts = {}
    for row in run.reused.jobs["build_rocm_python"].rows:
        starts[row.platform] = run.ready_minutes[row] - run.costs[row].longest

    assert starts["windows"] == 0
    assert starts["linux"] > 0
    assert run.cost.wall_minutes == max(run.ready_minutes.values())


def test_shards_add_to_machine_time_and_not_to_wall_time(tmp_path):
    cost = planned(tmp_path, SUITES + "minutes.test = { unit = 3, slow = 10, off = 99 }").cost
    assert (cost.jobs, cost.minutes, cost.wall_minutes) == (5, 43, 10)


@pytest.mark.parametrize(
    ("durations", "expected"),
    [
        ('minutes.test = { "*" = 1, "OLD pg" = 2, "pg new" = 9 }', (2, 0)),
        ('minutes.test.pg = 5\nassumed_minutes.test."pg old" = 2', (2, 2)),
        ("minutes.test.pg = 2\nassumed_minutes.test.old = 5", (2, 0)),
        ("minutes.test = { pg = 2, old = 5 }", (5, 0)),
    ],
)
def test_the_most_exact_duration_wins_then_a_measured_one_then_the_longest(tmp_path, durations, expected):
    cost = planned(tmp_path, 'jobs.test.matrix = { db = ["pg"], age = ["old"] }\n' + durations).cost
    assert (cost.minutes, cost.assumed_minutes) == expected


def test_a_row_waits_for_its_own_platform_only(tmp_path):
    text = """
    platforms = { linux = {}, windows = {} }
    jobs.build.matrix.platform = "platforms"
    jobs.test = { needs = ["build"], matrix.platform = "platforms" }
    minutes = { build = { linux = 10, windows = 50 }, test = { linux = 45, windows = 1 } }
    """
    assert planned(tmp_path, text).cost.wall_minutes == 55


def test_a_stage_waits_for_those_that_it_needs(tmp_path):
    text = """
    stages = { base = {}, left = { needs = ["base"] }, right = { needs = ["base"] }, top = { needs = ["left"] } }
    jobs.build.matrix.stage = "stages"
    minutes.build = { base = 10, left = 5, right = 7, top = 4 }
    """
    result = planned(tmp_path, text)
    assert (result.cost.minutes, result.cost.wall_minutes, result.stages["right"].cost.minutes) == (26, 19, 7)


@pytest.mark.parametrize(
    "starts",
    [
        '{ from = "changed", json.name = "{item}" }',
        '{ from = "components", when = { item.changed_files = true }, json.name = "{item}" }',
        '{ from = "targets", when = { touched = true }, json.name = "{target}" }',
    ],
)
def test_a_planner_that_is_used_again_prices_each_change_for_itself(tmp_path, starts):
    text = f"""format = 2
    components = {{ a.paths = ["a/**"], b.paths = ["b/**"], c.paths = ["c/**"] }}
    targets = {{ a = {{}}, b = {{}}, c = {{}} }}
    facts.touched.when.changed = "{{target}}"
    jobs.test = {{ matrix.target = ["a"], starts = {starts} }}
    minutes.test = {{ a = 1, b = 10, c = 100 }}
    """
    planner = Planner(load_rules(write(tmp_path / "rules/pack.toml", text).parent))
    changes = (Facts(event="push", changed_paths=[f"{name}/x"]) for name in "bcb")
    assert [planner.evaluate(facts).plan.cost.minutes for facts in changes] == [10, 100, 10]


def test_durations_leave_the_fingerprint_alone(tmp_path):
    assert planned(tmp_path, CHAIN).fingerprint == planned(tmp_path, CHAIN + "minutes.build = 3").fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAIN + "minutes.biuld = 3", "did you mean 'build'"),
        (CHAIN + "minutes.build = -1", "number of minutes"),
        (SUITES.replace("{item.shards}", "{item}"), "shards must be a whole number"),
    ],
)
def test_a_bad_duration_or_shard_count_is_refused(tmp_path, text, message):
    pack = write(tmp_path / "rules/pack.toml", f"format = 2\n{text}").parent
    assert message in cli("plan", "--rules", pack, status=2).stderr
