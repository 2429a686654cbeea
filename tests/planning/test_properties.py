"""Invariants of every plan, over seeded random runs."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from support.running import ROOT, RULES

from control_plane import Facts, plan
from control_plane.model.facts import DIFF_EVENTS
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

LABELS = [name for name in RULES.labels if "*" not in name and name != "ci:exactly"]
LABELS += [
    "gfx950",
    "ci:gfx90a",
    "ci:test:gfx1151",
    "gfx90c-windows",
    "test:rccl",
    "test_filter:full",
    "test_runner:oem",
    "bug",
]
PATHS = ["README.md", "docs/a", "CMakeLists.txt", ".github/workflows/codeql.yml", *RULES.paths.submodules]
PATHS += [p.exact or f"{p.folder}x" for owner in RULES.paths.owners for p in owner.patterns[:1]]
SWITCHES = ("build_rocm", "build_jax", "build_pytorch", "build_python_packages", "build_native_linux", "job_pruning")
INPUTS = {name: st.booleans() for name in SWITCHES} | {
    "build_variant": st.sampled_from(["release", "release", "asan", "tsan"]),
    "release_type": st.sampled_from(["ci", "ci", "nightly", "prerelease"]),
    "stage_reuse_mode": st.just("reuse-stage"),
    "python_version": st.sampled_from(["3.10", "3.11", "3.12 3.14"]),
    "linux_amdgpu_families": st.sampled_from(["none", "gfx90c", "gfx950 gfx94x"]),
    "jax_refs": st.sampled_from(["0.9.1", "all"]),
    "jax_tar_url": st.just("https://example.com/{family}-7.0.0.tar.gz"),
    "jax_wheel_find_links_url": st.just("https://example.com/wheels/"),
}
runs = st.builds(
    Facts,
    event=st.sampled_from(["pull_request"] * 5 + [*DIFF_EVENTS, "schedule", "workflow_dispatch", "release"]),
    labels=st.lists(st.sampled_from(LABELS), max_size=4),
    changed_paths=st.lists(st.sampled_from(PATHS), max_size=3),
    inputs=st.fixed_dictionaries({}, optional=INPUTS),
    assume_baseline=st.booleans(),
    run_id=st.integers(1, 10**11).map(str),
)
SHARED = Planner(RULES)
some_runs = settings(max_examples=25)  # Each takes two plans of a large pack. test_against_reference.py has small ones.


def remembered_plan(facts):
    return SHARED.evaluate(facts).plan


@some_runs
@given(runs, st.randoms(use_true_random=False))
def test_order_and_case_of_labels_and_order_of_paths_change_nothing(facts, random):
    labels = [random.choice([str.upper, str.title, " {} ".format])(label) for label in facts.labels * 2]
    paths = random.sample(facts.changed_paths, len(facts.changed_paths))
    other = facts.changing(labels=random.sample(labels, len(labels)), changed_paths=paths)
    assert plan(RULES, other).model_dump_json() == plan(RULES, facts).model_dump_json()


@some_runs
@given(runs)
def test_the_plan_that_the_setup_step_writes_is_that_of_the_public_model(facts):
    evaluation = SHARED.evaluate(facts)
    assert json.dumps(evaluation.plan_data) == json.dumps(evaluation.plan.model_dump())
    assert evaluation.facts.as_fixture() == facts.model_dump(exclude_defaults=True)


@some_runs
@given(runs)
def test_the_same_facts_give_the_same_bytes_whatever_was_planned_before(facts):
    assert plan_outputs(SHARED.evaluate(facts)) == plan_outputs(Planner(RULES).evaluate(facts))


@some_runs
@given(runs)
def test_no_group_runs_without_its_producers_or_without_rows(facts):
    result = remembered_plan(facts)
    assert list(result.jobs) == list(RULES.jobs)
    for group, decision in result.jobs.items():
        assert decision.reason
        assert decision.rule
        assert bool(decision.matrix) == (decision.action == "run")
        assert all(list(row) == list(RULES.jobs[group].cells) for row in decision.matrix)
        assert all(result.jobs[producer].action != "skip" for producer in decision.needs)
        for row in decision.matrix:
            assert set(RULES.jobs[group].needs) <= set(decision.needs)
            assert "build_tarballs" in decision.needs or "amazonaws" not in row.get("tar_url", "")
            assert "build_rocm_python" in decision.needs or not row.get("rocm_package_find_links_url")


def work(result):
    rows = {
        (group, RULES.jobs[group].row_name(row)) for group, decision in result.jobs.items() for row in decision.matrix
    }
    return rows | {name for name, stage in result.stages.items() if stage.action == "run"}


@some_runs
@given(runs, st.sampled_from(PATHS))
def test_adding_a_changed_path_never_removes_work(facts, path):
    assert work(remembered_plan(facts)) <= work(
        remembered_plan(facts.changing(changed_paths=[*facts.changed_paths, path]))
    )


@some_runs
@given(runs)
def test_the_fingerprint_ignores_the_run_id_and_idle_labels(facts):
    other = facts.changing(run_id="1", labels=[*facts.labels, "documentation"])
    assert plan(RULES, other).fingerprint == plan(RULES, facts).fingerprint


@some_runs
@given(runs, st.sampled_from(LABELS))
def test_different_work_has_a_different_fingerprint(facts, label):
    before, after = plan(RULES, facts), plan(RULES, facts.changing(labels=[*facts.labels, label]))
    assert work(before) == work(after) or before.fingerprint != after.fingerprint


@some_runs
@given(runs)
def test_the_paths_that_a_large_summary_keeps_give_the_same_plan(facts):
    full = SHARED.evaluate(facts)
    assert plan(RULES, facts.changing(changed_paths=full.change.deciding_paths())) == full.plan


def test_the_engine_names_no_policy():
    sources = [path for folder in ("model", "planning") for path in (ROOT / "control_plane" / folder).rglob("*.py")]
    assert sources
    assert [path.name for path in sources if re.search("(?i)gfx|rocm|jax|pytorch|asan|therock", path.read_text())] == []
