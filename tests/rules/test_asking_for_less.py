"""The therock pack's narrower runs: debug variants, single families, drafts and an allow-list of stages."""

import json

import pytest
from support.running import cli, column, config, outcome, plan, running, write

from control_plane import InputError
from control_plane.report.outputs import plan_outputs

DRAFT = {"skip_drafts": True, "facts": {"draft": True}}
GPU_TESTS = {"test_rocm", "test_rocm_python", "test_pytorch", "test_jax"}


def runners(*labels, **more):
    """Each family of a platform's build config, with its test runner."""
    found = config(*labels, **more) or {"per_family_info": []}
    return {family["amdgpu_family"]: family["test-runs-on"] for family in found["per_family_info"]}


@pytest.mark.parametrize("variant", ["asan", "host-asan"])
@pytest.mark.parametrize(
    ("event", "labels"),
    [
        *(("pull_request", labels) for labels in ([], ["ci:asan"], ["ci:host-asan"], ["ci:asan", "ci:test:gfx950"])),
        *((event, []) for event in ("push", "schedule", "workflow_dispatch", "merge_group")),
    ],
)
def test_a_debug_variant_differs_from_its_sibling_in_label_and_preset_alone(variant, event, labels):
    given = {"event": event, "linux_amdgpu_families": "all"}
    plain, debug = (outcome(*labels, build_variant=name, **given) for name in (variant, f"{variant}-debug"))
    assert running(debug.plan) == running(plain.plan)
    wanted, found = (json.loads(plan_outputs(run)["linux_build_config"] or "{}") for run in (plain, debug))
    assert bool(wanted) == (variant == "host-asan" or bool(labels) or event not in ("pull_request", "merge_group"))
    endings = {key: f"{wanted[key]}-debug" for key in ("build_variant_label", "build_variant_cmake_preset") if wanted}
    assert found == wanted | endings
    assert plan_outputs(debug)["windows_build_config"] == ""


def test_the_strict_family_is_built_only_when_named():
    for unnamed in (runners(event="schedule"), runners("ci:run-all-archs"), runners(linux_amdgpu_families="all")):
        assert "gfx125X-dcgpu" in unnamed
        assert "gfx1250-strict" not in unnamed
    assert list(runners(linux_amdgpu_families="gfx1250")) == ["gfx125X-dcgpu"]
    assert runners(linux_amdgpu_families="gfx1250-strict") == {"gfx1250-strict": ""}
    assert list(runners(linux_amdgpu_families="all,gfx1250-strict"))[-1] == "gfx1250-strict"
    assert "gfx1250-strict" in runners("gfx1250-strict")
    assert "gfx1250-strict" not in runners("gfx1250-strict", platform="windows")
    assert "gfx1250-strict" not in runners("gfx1250-strict", "ci:asan", build_variant="asan")
    rows = plan("gfx1250-strict", "ci:build-jax").jobs["build_jax"].matrix
    assert [row["amdgpu_targets"] for row in rows if row["amdgpu_family"] == "gfx1250-strict"] == ["gfx1250"]


def test_exactly_builds_the_named_families_and_nothing_else():
    everything = {"build_jax": True, "build_transformer_engine": True, "linux_amdgpu_families": "all"}
    assert running(plan("ci:exactly", "gfx94x", **everything)) == {"build_rocm", "test_rocm"}
    labels = ("ci:exactly", "ci:build:gfx950", "ci:test:gfx90a-linux", "gfx1151-windows")
    assert runners(*labels) == {"gfx90a": "linux-gfx90a-1gpu-ossci-rocm", "gfx950-dcgpu": ""}
    assert list(runners(*labels, platform="windows")) == ["gfx1151"]
    assert not any(config(*labels)[f"build_{key}"] for key in ("native_linux", "python_packages", "pytorch", "jax"))


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("native-linux", {"build_native_linux"}),
        ("python-packages", {"build_rocm_python"}),
        ("pytorch", {"build_pytorch", "build_rocm_python"}),
        ("jax", {"build_jax", "build_rocm_python", "build_tarballs"}),
    ],
)
def test_exactly_keeps_what_has_a_build_label_and_its_producers(name, groups):
    found = running(plan("ci:exactly", "gfx94x", f"ci:build-{name}", build_jax=True))
    assert {group for group in found if group.startswith("build_")} == {"build_rocm", *groups}


@pytest.mark.parametrize(
    ("labels", "message"), [([], "Add a label such as"), (["gfx94x", "ci:run-all-archs"], "contradict each other")]
)
def test_exactly_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        plan("ci:exactly", *labels)


def test_a_build_label_takes_the_tests_of_its_family_alone():
    assert runners("ci:build:gfx94x")["gfx94X-dcgpu"] == ""
    assert runners("ci:build:gfx94x", platform="windows")["gfx110X-all"]
    assert runners("ci:build:gfx110x-linux", platform="windows")["gfx110X-all"]
    assert runners("ci:build:gfx950", paths=["rocm-systems"])["gfx950-dcgpu"] == ""
    assert runners("ci:build:gfx950", "ci:test:gfx950")["gfx950-dcgpu"] == "linux-gfx950-1gpu-ccs-ossci-rocm"
    alone = plan("ci:exactly", "ci:build:gfx94x")
    assert (running(alone), alone.warnings) == ({"build_rocm"}, [])
    with pytest.raises(InputError, match="did you mean 'gfx950'"):
        plan("ci:build:gfx95O")


def test_cpu_test_only_leaves_no_gpu_runner():
    labels = ("ci:cpu-test-only", "ci:run-all-archs", "ci:test:gfx950", "test_runner:oem")
    assert running(plan(*labels, build_jax=True)) == running(plan(build_jax=True)) - GPU_TESTS
    for platform in ("linux", "windows"):
        assert set(runners(*labels, platform=platform).values()) == {""}
        found = config(*labels, platform=platform)
        assert found["test_python_packages_matrix"] == []
        assert not any("test-runs-on-labels" in family for family in found["per_family_info"])
    assert plan("ci:cpu-test-only", "gfx950").warnings == []


def gate(result, status):
    needs = {group: {"result": "success" if own.matrix else "skipped"} for group, own in result.jobs.items()}
    files = ("--plan", write("plan.json", result.model_dump_json()), "--needs", write("needs.json", needs))
    done = cli("gate", *files, status=status)
    return done.stdout + done.stderr


def test_a_draft_runs_nothing_and_fails_the_gate():
    assert running(plan(**DRAFT)) == running(plan("ci:force", **DRAFT)) == set()
    assert config(**DRAFT) is None
    assert "ci:run-on-draft" in gate(plan(**DRAFT), 1)
    gate(plan("ci:skip", **DRAFT), 0)


def test_a_draft_runs_with_the_label_or_without_the_input():
    for result in (plan("ci:run-on-draft", **DRAFT), plan(facts={"draft": True}), plan(skip_drafts=True)):
        assert (result.fingerprint, result.gate_fails) == (plan().fingerprint, "")


def test_every_test_blocks_by_default():
    result = plan(event="schedule", build_jax=True)
    for group in GPU_TESTS - {"test_pytorch"}:
        assert set(column(result.jobs[group], "continue_on_error")) == {False}
    assert not any("continue_on_error" in family for family in config(event="schedule")["per_family_info"])


def stages(result, action):
    return [name for name, decision in result.stages.items() if decision.action == action]


def test_build_stages_is_an_allow_list_that_turns_the_packages_off():
    given = {"build_stages": "math-libs, compiler-runtime", "build_jax": True, "release_type": "dev"}
    result = plan(**given)
    assert stages(result, "run") == ["compiler-runtime", "math-libs"]
    assert set(column(result.jobs["build_rocm"], "stage")) == {"compiler-runtime", "math-libs"}
    assert running(result) == {"build_rocm", "test_rocm"}
    assert len(stages(result, "skip")) == len(result.stages) - 2
    for platform in ("linux", "windows"):
        found = config(platform=platform, **given)
        assert (found["skip_stages"], found["prebuilt_stages"]) == (",".join(stages(result, "skip")), "")
        assert not any(found[f"build_{key}"] for key in ("native_linux", "python_packages", "pytorch", "jax"))
    assert config()["skip_stages"] == ""
    assert plan(build_stages="all").fingerprint == plan().fingerprint


def test_a_stage_that_is_left_out_is_not_reused():
    reusing = {"stage_reuse_mode": "reuse-stage", "paths": ["math-libs/a.cmake"], "facts": {"assume_baseline": True}}
    assert "comm-libs" in stages(plan(**reusing), "prebuilt")
    assert config(build_stages="compiler-runtime,math-libs", **reusing)["prebuilt_stages"] == "compiler-runtime"


def test_what_a_listed_stage_needs_is_listed_or_prebuilt():
    copied = {"build_stages": "math-libs", "prebuilt_stages": "compiler-runtime", "baseline_run_id": "9"}
    assert stages(plan(**copied), "run") == ["compiler-runtime", "math-libs"]  # The change affects both.
    copied["event"] = "schedule"
    assert (stages(plan(**copied), "run"), stages(plan(**copied), "prebuilt")) == (["math-libs"], ["compiler-runtime"])
    assert "compiler-runtime" not in config(**copied)["skip_stages"]
    for given in ({"build_stages": "math-libs"}, copied | {"stage_reuse_mode": "off"}):
        with pytest.raises(InputError, match="needs compiler-runtime"):
            plan(**given)
    with pytest.raises(InputError, match="did you mean 'math-libs'"):
        plan(build_stages="mathlibs")
