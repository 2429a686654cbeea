"""On random packs: if a change to one path alone makes a row run, then that path is in the row's key."""

import random

import pytest
from support.random_packs import graph_pack, jobs_pack, loaded, random_graph, random_jobs, random_run

from control_plane.model.key_facts import GroupFacts, KeyFacts, WorkflowJob
from control_plane.planning.labels.asked_for import row_id
from control_plane.planning.planner import Planner


def keys_of(planner, facts, contents):
    """Return each row's key in a tree with these contents."""
    settings = planner.evaluate(facts).context.settings
    tree = {}
    for part, paths in planner.classifier.parts_of(list(contents), (), facts, settings).items():
        tree.setdefault(part.kind, {})[part.name] = repr([(path, contents[path]) for path in sorted(paths)])
    groups = {group: GroupFacts(jobs=[WorkflowJob(name=group)]) for group in planner.program.jobs}
    run = planner.evaluate(facts.changing(key_facts=KeyFacts(trees={"": tree}, groups=groups)))
    return {row_id(row): key.digest for row, key in run.keys.of_row.items()}


def rows_run_for(planner, facts, path):
    """Return the rows that one path makes run, with a baseline at hand for all that it leaves alone."""
    run = planner.evaluate(facts.changing(changed_paths=[path], assume_baseline=True))
    return {row_id(row) for decision in run.reused.jobs.values() for row in decision.rows}


def rows_needed_by_others(planner, facts, path):
    run = planner.evaluate(facts.changing(changed_paths=[path], assume_baseline=True))
    needed = {need for decision in run.pruned.jobs.values() for need in decision.needs}
    return {row_id(row) for group in needed for row in run.reused.jobs[group].rows if not row.stage}


@pytest.mark.parametrize(("make_model", "make_pack"), [(random_jobs, jobs_pack), (random_graph, graph_pack)])
def test_a_path_that_makes_a_row_run_is_in_its_key(make_model, make_pack):
    changed_keys = 0
    kept_keys = 0
    for seed in range(40):
        rng = random.Random(seed)
        model = make_model(rng)
        planner = Planner(loaded(make_pack(model)))
        facts = random_run(rng, model.components)
        contents = dict.fromkeys([*(f"{name}/file" for name in model.components), "unowned"], "old")
        before = keys_of(planner, facts, contents)

        for path in contents:
            after = keys_of(planner, facts, contents | {path: "new"})
            unchanged = {row for row, key in before.items() if after[row] == key}
            # A producer that runs only for its consumer is never left out while that one runs.
            wanted_for_itself = rows_run_for(planner, facts, path) - rows_needed_by_others(planner, facts, path)
            assert unchanged.isdisjoint(wanted_for_itself), (seed, path)
            kept_keys += len(unchanged)
            changed_keys += len(before) - len(unchanged)

    assert changed_keys > 100
    assert kept_keys > 0
