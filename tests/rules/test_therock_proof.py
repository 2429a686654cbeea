"""What the therock pack tells the proof: its jobs' names, what changes a stage, and which inputs cannot be obeyed."""

import json
from pathlib import Path

import pytest
from support.running import RULES, plan
from support.therock_workflows import workflow_files
from support.workspace import HOME

from control_plane.actions.job_names import JobName
from control_plane.errors import InputError

CALLER = '{"repository": "ROCm/rocm-libraries"}'
WAIT = {"STAGE_REUSE_MODE": "reuse-stage", "STAGE_REUSE_WAIT_MINUTES": "120"}


def pull_request(workspace, last_patch, *labels, workflow="multi_arch_ci.yml", **variables):
    workspace.commit(workflow_files(last_patch))
    payload = workspace.pull_request({"CMakeLists.txt": "changed"}, labels=labels)
    reference = f"{HOME}/.github/workflows/{workflow}@refs/pull/7/merge"
    return workspace.configure("pull_request", payload, GITHUB_WORKFLOW_REF=reference, **variables)


def listed_name(caller, row):
    """As GitHub lists TheRock's stage jobs. It adds a matrix's values to the name, and cuts what is too long."""
    name = f"{caller} / Build Multi-Arch Stages / {row['stage']}"
    if row["stage"] == "math-libs":
        name = f"{name} ({row['amdgpu_family']}, gfx942, linux-gfx942-1gpu-ccs-csp-ossci-rocm, false)"[:97] + "..."
    return f"{name} / Stage - Anything"


@pytest.mark.parametrize(
    "callers",
    [
        {"linux": "Linux::host-asan-debug", "windows": "Windows::release"},
        {"linux": "therock / linux_build_and_test", "windows": "therock / windows_build_and_test"},
    ],
)
def test_each_stages_pattern_fits_its_own_job_and_no_other(workspace, github, callers):
    github.repos[HOME].add_run(42, "a" * 40, event="pull_request")
    records = str(workspace.folder / "records")
    run = pull_request(workspace, 5, "ci:run-all-archs", CONTROL_PLANE_RECORDS=records, **github.env)
    recorded = json.loads(Path(run.outputs["record_path"]).read_text())["ledger"]["rows"]
    patterns = [job["name"] for row in recorded if row.get("stage") for job in row["jobs"]]

    own_names = [listed_name(callers[row["platform"]], row) for row in run.plan["jobs"]["build_rocm"]["matrix"]]
    skipped = [f"{callers['linux']} / Build Multi-Arch Stages / {stage}" for stage in RULES.stages.entries]
    others = [f"{callers['linux']} / Test gfx1151 / Test rocblas", "Wait for Linux Stages", *skipped]
    fitting = [[name for name in own_names + others if JobName(name).fits(pattern)] for pattern in patterns]
    assert sorted(fitting) == sorted([name] for name in own_names)


@pytest.mark.parametrize(
    ("last_patch", "workflow", "variables", "cause"),
    [
        (4, "multi_arch_ci.yml", WAIT, "5-proof.patch"),
        (5, "multi_arch_ci_asan.yml", WAIT | {"BUILD_VARIANT": "asan"}, "multi_arch_ci_asan.yml has no job that waits"),
        (5, "multi_arch_ci.yml", WAIT | {"STAGE_REUSE_MODE": "dry-run"}, "set it to reuse-stage"),
    ],
)
def test_a_wait_that_cannot_happen_is_named_once(workspace, last_patch, workflow, variables, cause):
    (warning,) = pull_request(workspace, last_patch, "ci:asan", workflow=workflow, **variables).plan["warnings"]
    assert warning.startswith("STAGE_REUSE_WAIT_MINUTES has no effect")
    assert cause in warning


def test_a_caller_is_told_that_it_can_neither_wait_nor_batch():
    warnings = plan(external_repo=CALLER, stage_reuse_mode="reuse-stage", stage_reuse_wait_minutes="60").warnings
    assert list(warnings) == ["STAGE_REUSE_WAIT_MINUTES has no effect, because a caller's run cannot wait"]
    with pytest.raises(InputError, match="BATCH_PUSHES cannot be used by a caller"):
        plan(event="push", external_repo=CALLER, batch_pushes="true")


@pytest.mark.parametrize("last_patch", [4, 5])
def test_only_a_checkout_with_the_patch_gets_its_keys(workspace, last_patch):
    run = pull_request(workspace, last_patch, STAGE_REUSE_MODE="reuse-stage")
    config = json.loads(run.outputs["linux_build_config"])
    expected = {"prebuilt_sources", "awaited_stages"} if last_patch == 5 else set()
    assert config.keys() & {"prebuilt_sources", "awaited_stages"} == expected


@pytest.mark.parametrize("last_patch", [4, 5])
def test_batching_without_the_patch_is_named_once(workspace, last_patch):
    before = workspace.commit(workflow_files(last_patch))
    payload = {"ref": "refs/heads/main", "before": before, "after": workspace.commit({"CMakeLists.txt": "changed"})}
    reference = f"{HOME}/.github/workflows/multi_arch_ci.yml@refs/heads/main"
    run = workspace.configure("push", payload, GITHUB_WORKFLOW_REF=reference, BATCH_PUSHES="true")
    assert run.warnings.count("5-proof.patch") == (last_patch == 4)


@pytest.mark.parametrize(("batch_pushes", "level"), [("true", "standard"), ("false", "quick")])
def test_a_batch_whose_diff_is_unknown_is_tested_as_a_bump_would_be(batch_pushes, level):
    rows = plan(event="push", paths=None, batch_pushes=batch_pushes).jobs["test_rocm"].matrix
    assert {row["test_type"] for row in rows} == {level}
    assert any(row["amdgpu_family"] == "gfx950-dcgpu" for row in rows) == (level == "standard")
