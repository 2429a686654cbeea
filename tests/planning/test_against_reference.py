"""Random packs and random runs, held to a slow and obvious planner."""

import random

import pytest
from support import random_packs, reference
from support.random_packs import PLATFORMS, loaded, random_run

from control_plane import Facts, plan
from control_plane.planning.planner import Planner

SEEDS = range(8)


@pytest.mark.parametrize("seed", SEEDS)
def test_groups_and_rows(seed):
    rng = random.Random(seed)
    for _ in range(20):
        model = random_packs.random_jobs(rng)
        planner = Planner(loaded(random_packs.jobs_pack(model)))  # One for all runs, to test its memory too.
        for facts in (random_run(rng, model.components) for _ in range(15)):
            result = planner.evaluate(facts).plan
            found = {name: (job.action, [row["id"] for row in job.matrix]) for name, job in result.jobs.items()}
            assert found == reference.plan_jobs(model, facts), (model, facts)
            urls = {url for job in result.jobs.values() for row in job.matrix for k, url in row.items() if "url" in k}
            assert urls <= {"", f"https://example.com/{facts.run_id}"}


@pytest.mark.parametrize("seed", range(3))
def test_pairs_and_chunks(seed):
    rng = random.Random(seed)
    for _ in range(20):
        model = random_packs.random_lists(rng)
        planner = Planner(loaded(random_packs.lists_pack(model)))
        for facts in (random_run(rng, model.components) for _ in range(10)):
            found = [row["items"].split(",") for row in planner.evaluate(facts).plan.jobs["test"].matrix]
            assert sorted(found) == reference.list_rows(model, facts), (model, facts)


def work(result):
    return {(name, row["platform"], row.get("stage")) for name, job in result.jobs.items() for row in job.matrix}


def random_graphs(seed):
    rng = random.Random(seed)
    for _ in range(15):
        model = random_packs.random_graph(rng)
        planner = Planner(loaded(random_packs.graph_pack(model)))
        for _ in range(12):
            yield rng, model, planner, random_run(rng, model.components, assume_baseline=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_exactly_what_is_downstream_of_a_change_is_rebuilt_and_all_of_it_is_tested(seed):
    for _, model, planner, facts in random_graphs(seed):
        done = work(planner.evaluate(facts).plan)
        for platform, (stages, groups) in reference.affected(model, facts).items():
            assert {stage for name, own, stage in done if (name, own) == ("build", platform)} == stages, (model, facts)
            assert groups - {"build"} <= {name for name, own, _ in done if own == platform}, (model, facts)
            is_placed = any("lint" in component.affects for component in model.components.values())
            assert ("lint" in groups or not is_placed) == (("lint", platform, None) in done)


@pytest.mark.parametrize("seed", SEEDS)
def test_adding_a_path_never_removes_work_and_memory_changes_no_plan(seed):
    for rng, model, planner, facts in random_graphs(seed):
        result = planner.evaluate(facts).plan
        assert result == plan(planner.program, facts)
        more = facts.changed_paths and [*facts.changed_paths, f"{rng.choice(list(model.components))}/file"]
        assert work(result) <= work(planner.evaluate(facts.changing(changed_paths=more)).plan)


def test_the_fingerprint_tells_baselines_apart():
    model = random_packs.random_graph(random.Random(0))
    rules = loaded(random_packs.graph_pack(model) | {"pruning": "off"})
    stored = {platform: {stage: [] for stage in model.stages} for platform in PLATFORMS}
    run = {"sha": "a" * 40, "repository": "owner/repository", "age_hours": 1, "ancestor": True, "changed_paths": []}
    facts = random_run(random.Random(0), []).changing(changed_paths=[])
    plans = [
        plan(rules, Facts(**facts.as_fixture() | {"baselines": [run | {"run_id": n, "stored": stored}]})) for n in "122"
    ]
    assert [result.jobs["build"].action for result in plans] == ["prebuilt"] * 3
    assert plans[0].fingerprint != plans[1].fingerprint == plans[2].fingerprint
