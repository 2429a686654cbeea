"""The expected test jobs are those that TheRock's fetch_test_configurations.py gives at 89553ce, sanity included."""

import json

import pytest
from support.running import RULES, column, outcome, plan, running

CI, ASAN = {"workflow": "multi_arch_ci.yml"}, {"workflow": "multi_arch_ci_asan.yml"}
EVERY_FAMILY = {"event": "workflow_dispatch", "linux_amdgpu_families": "all", "windows_amdgpu_families": "all"}
# Components, and shards at every level but quick.
COUNTS = {
    "linux gfx94x": (51, 89),
    "linux gfx110x": (45, 74),
    "linux gfx1151": (45, 74),
    "linux gfx120x": (46, 79),
    "linux gfx90a": (47, 80),
    "linux gfx950": (50, 88),
    "linux gfx103x": (43, 67),
    "linux gfx1150": (45, 74),
    "linux gfx1153": (45, 74),
    "windows gfx110x": (30, 49),
    "windows gfx1151": (30, 49),
    "windows gfx120x": (30, 49),
    "windows gfx103x": (29, 48),
}


def started(*labels, **more):
    """For each tested platform and family, each component's jobs."""
    result = outcome(*labels, **more)
    return {
        f"{row.platform} {row.target}": {work.name.split()[2]: work for work in result.costs[row].work}
        for row in result.reused.jobs["test_rocm"].rows
    }


@pytest.mark.parametrize("level", ["quick", "standard", "comprehensive", "full"])
def test_each_family_starts_the_test_jobs_that_therock_does(level):
    found = started(linux_test_labels=f"test_filter:{level}", **EVERY_FAMILY)
    assert {place: (len(own), sum(work.jobs for work in own.values())) for place, own in found.items()} == {
        place: (tests, tests if level == "quick" else shards) for place, (tests, shards) in COUNTS.items()
    }


def test_a_label_keeps_its_components_and_the_sanity_check():
    found = started("test:rocgdb", "test:hipblaslt", "test:rccl")
    assert {name: work.jobs for name, work in found["windows gfx110x"].items()} == {"hipblaslt": 1, "sanity": 1}
    linux = found["linux gfx94x"]
    assert list(linux) == ["hipblaslt", "rccl", "rocgdb-corefile", "rocgdb-cpu", "rocgdb-gpu", "sanity"]
    assert linux["hipblaslt"].jobs == 6
    assert [linux[name].runner for name in ("rccl", "rocgdb-corefile", "rocgdb-cpu")] == [
        "linux-gfx942-8gpu-ossci-rocm",
        "linux-gfx942-gpu-rocm-mathlib",
        "aws-linux-scale-rocm-prod",
    ]


@pytest.mark.parametrize(
    ("keys", "linux", "windows"),
    [
        ({"test_labels_for_family": ["test:rocblas", "rpp"]}, {"rocblas", "rpp"}, {"rocfft"}),
        ({"test_labels_for_family": ["test:nothing"]}, set(), {"rocfft"}),
        ({"sanity_check_only_for_family": True}, set(), set()),
    ],
)
def test_a_family_can_narrow_its_own_tests(keys, linux, windows):
    overrides = json.dumps({"gfx94x": {"linux": keys}, "gfx110x": {"windows": keys}})
    found = started("test:rocfft", external_family_overrides=overrides)
    assert (set(found["linux gfx94x"]), set(found["windows gfx110x"])) == (linux | {"sanity"}, windows | {"sanity"})


def test_pruning_counts_only_the_tests_that_a_change_reaches():
    caller = {"external_repo": '{"repository": "ROCm/rocm-systems"}', "paths": ["projects/rccl/src/init.cc"]}
    result = plan(job_pruning=True, **caller).jobs["test_rocm"]
    named = set(column(result, "test_components")[0].split(","))
    assert "rccl" in named
    assert set(started(job_pruning=True, **caller)["linux gfx94x"]) == named | {"sanity"}


def test_every_job_of_every_group_has_a_duration():
    release = plan(release_type="nightly", build_jax=True, build_transformer_engine=True, **EVERY_FAMILY)
    assert running(release) == set(RULES.jobs)
    assert release.cost.unpriced_jobs == plan().cost.unpriced_jobs == 0


def test_only_what_was_measured_is_shown_as_measured():
    stage = plan("ci:platform:linux").stages["comm-libs"].cost
    assert stage.minutes > stage.assumed_minutes == 0
    for cost in (plan("ci:asan", facts=ASAN).cost, plan("test_filter:full").jobs["test_rocm"].cost):
        assert cost.minutes == cost.assumed_minutes > 0


def test_a_copied_stage_costs_nothing_and_shortens_the_run():
    whole = plan(event="schedule")
    copied = plan(event="schedule", prebuilt_stages="compiler-runtime", baseline_run_id="7")
    assert copied.stages["compiler-runtime"].cost.jobs == 0
    assert copied.cost.minutes == pytest.approx(whole.cost.minutes - whole.stages["compiler-runtime"].cost.minutes)
    assert copied.cost.wall_minutes < whole.cost.wall_minutes


def test_the_ci_workflow_has_only_its_own_jobs():
    result = plan("ci:build-jax", facts=CI)
    assert set(RULES.jobs) - running(result) == {
        "test_pytorch",
        "build_tarballs",
        "promote_jax",
        "build_transformer_engine",
    }
    assert result.jobs["build_jax"].cost.jobs == 1
    assert any("2-jax-from-tarballs.patch" in warning for warning in result.warnings)


def test_a_dispatch_of_the_ci_workflow_builds_jax_unless_told_not_to():
    dispatch = {"event": "workflow_dispatch", "facts": CI, "linux_amdgpu_families": "gfx94x"}
    assert "build_jax" in running(plan(**dispatch))
    assert "build_jax" not in running(plan(build_jax=False, **dispatch))


@pytest.mark.parametrize("label", ["ci:cpu-test-only", "ci:build:gfx94x", "test_runner:oem"])
def test_the_ci_workflow_tests_jax_on_gfx94x_whatever_the_labels_say_of_runners(label):
    assert column(plan(label, facts=CI).jobs["test_jax"], "test_runs_on") == ["linux-gfx942-1gpu-ccs-csp-ossci-rocm"]
    assert "test_jax" not in running(plan(label, build_jax=True))


def test_the_ci_workflow_tests_no_jax_without_gfx94x():
    assert running(plan(facts=CI, linux_amdgpu_families="gfx1151")) & {"build_jax", "test_jax"} == {"build_jax"}


def test_the_asan_workflow_builds_rocm_and_its_native_packages_on_linux():
    result = plan("ci:asan", facts=ASAN)
    assert running(result) == {"build_rocm", "build_native_linux", "test_native_linux"}
    assert result.platform_jobs == {"linux": "linux_build_and_test"}
