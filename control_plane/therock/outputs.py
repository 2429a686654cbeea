"""The outputs of TheRock's own script, in its shapes."""

import json
from typing import Any

from control_plane.engine.planner import Outcome
from control_plane.engine.scope import Scope
from control_plane.engine.values import Pool, as_list, text

_WHEEL_TEST_KEYS = ("amdgpu_family", "test_runs_on", "python_version", "container_image_name", "container_image_url")
_PYTORCH_KEYS = ("python_version", "pytorch_git_ref", "amdgpu_families", "test_amdgpu_families")
_JAX_KEYS = ("python_version", "jax_ref", "jax_label", "jax_repository", "gfx_arch")
_FAMILY_KEYS = (
    *("amdgpu_family", "amdgpu_targets", "test-runs-on", "sanity_check_only_for_family"),
    *("test-runs-on-labels", "test_labels_for_family"),
)
# The lists in a build config: the keys of their rows, and the switch that is true if they have any.
CONFIG_MATRICES = {
    "per_family_info": (_FAMILY_KEYS, ""),
    "test_python_packages_matrix": (_WHEEL_TEST_KEYS, ""),
    "pytorch_build_matrix": (_PYTORCH_KEYS, "build_pytorch"),
    "jax_build_matrix": (_JAX_KEYS, "build_jax"),
}


def legacy_outputs(outcome: Outcome) -> dict[str, str]:
    enabled = _is_on(outcome, "build_rocm")
    outputs = {"enable_build_jobs": text(enabled), "test_type": outcome.plan.outputs["test_type"] if enabled else ""}
    for platform, scope in outcome.run.platforms.items():
        config = _build_config(outcome, platform, scope) if enabled and scope.targets else None
        outputs[f"{platform}_build_config"] = json.dumps(config, separators=(",", ":")) if config else ""
        components = as_list(scope["components"]) if enabled else []
        outputs[f"{platform}_test_labels"] = str([f"test:{component}" for component in components])
    return outputs


def _is_on(outcome: Outcome, group: str) -> bool:
    """TheRock's switches stay true for a group that merely has no family to work on."""
    verdict = outcome.verdicts[group]
    return verdict.action != "skip" or verdict.lacks_rows


def _build_config(outcome: Outcome, platform: str, scope: Scope) -> dict[str, Any]:
    plan = outcome.plan

    def rows(group: str, keys: tuple[str, ...], **wanted: str) -> list[dict[str, Any]]:
        matrix = plan.jobs[group].matrix
        return [{key: row[key] for key in keys} for row in matrix if wanted.items() <= row.items()]

    pytorch = rows("build_pytorch", _PYTORCH_KEYS, platform=platform)
    # TheRock's workflow can run only the rows that build from Python packages.
    jax = rows("build_jax", _JAX_KEYS, build_mode="manylinux") if platform == "linux" else []
    runner = scope["build_runner"]
    tested = plan.jobs["test_rocm"].action == "run"
    savings = plan.savings
    copied_automatically = savings is not None and outcome.judge is not None and bool(outcome.prebuilt)
    return {
        "per_family_info": [_family_info(target, tested) for target in scope.targets],
        "dist_amdgpu_families": scope["families"],
        "artifact_group": scope["artifact_group"],
        "build_variant_label": scope["variant"],
        "build_variant_suffix": scope["variant_suffix"],
        "build_variant_cmake_preset": scope["cmake_preset"],
        "build_native_linux": _is_on(outcome, "build_native_linux"),
        "build_python_packages": _is_on(outcome, "build_rocm_python"),
        "build_pytorch": bool(pytorch),
        "build_jax": bool(jax),
        "test_python_packages_matrix": rows("test_rocm_python", _WHEEL_TEST_KEYS, platform=platform),
        "pytorch_build_matrix": pytorch,
        "jax_build_matrix": jax,
        "build_runs_on": runner.draw(outcome.facts.run_id + platform) if isinstance(runner, Pool) else runner,
        "prebuilt_stages": ",".join(outcome.prebuilt),
        "baseline_run_id": savings.baseline_run_id if savings else "",
        "baseline_repository": scope["baseline_repository" if copied_automatically else "therock_repository"],
        **{f"{name}_amdgpu_families": other["families"] for name, other in outcome.run.platforms.items()},
    }


def _family_info(target: Scope, tested: bool) -> dict[str, Any]:
    runner, pool = target["test_runner"] if tested else "", target["test_runs_on_labels"]
    info: dict[str, Any] = {
        "amdgpu_family": target["family"],
        "amdgpu_targets": text(target["fetch_gfx_targets"]),
        "test-runs-on": runner,
        "sanity_check_only_for_family": target["sanity_check_only_for_family"],
    }
    if runner and pool and isinstance(pool, Pool):
        info["test-runs-on-labels"] = [member.model_dump(exclude_none=True) for member in pool.runners]
    if target["test_labels_for_family"]:
        info["test_labels_for_family"] = target["test_labels_for_family"]
    return info
