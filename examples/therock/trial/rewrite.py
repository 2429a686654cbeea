"""Puts stand-ins into TheRock's workflows.

Each job keeps its name, `needs`, `if`, matrix and outputs, and each call its inputs. Only steps, runners and containers
change. The planner does not see these copies: jobs check out the workflows as the patches leave them.
"""

import json
import re
from pathlib import Path
from typing import Any

import yaml

Job = dict[str, Any]
Step = dict[str, Any]

RUNNER = "ubuntu-24.04"
CLOSING_JOB = "act_result"
WAITING_JOBS = ["wait_for_linux_stages", "wait_for_windows_stages"]
STAND_IN = '"$TRIAL_PYTHON" "$TRIAL_STAND_IN"'
STAGE_INPUTS = '"${{ inputs.stage_name }}" "${{ inputs.amdgpu_family }}" "${{ inputs.dist_amdgpu_families }}"'
# The server that writes index pages for TheRock's buckets runs this script.
INDEX_STORE = "python build_tools/generate_s3_index.py --run-id $GITHUB_RUN_ID"

# The jobs that keep their own steps, by workflow. Each of the others only says that it ran.
REAL_JOBS = {
    "multi_arch_ci.yml": ["gate", "ci_summary", *WAITING_JOBS],
    "multi_arch_ci_linux.yml": ["copy_prebuilt_stages"],
    "multi_arch_ci_windows.yml": ["copy_prebuilt_stages"],
    "multi_arch_ci_asan.yml": ["gate"],
    "setup_multi_arch.yml": ["setup"],
    "test_artifacts_structure.yml": ["test_artifact_structure"],
    "test_artifacts.yml": ["configure_test_matrix"],
    "build_portable_linux_python_packages.yml": ["build_rocm_wheels"],
    "multi_arch_build_tarballs.yml": ["build_tarballs"],
    "multi_arch_build_linux_jax_from_tarball.yml": ["find_tarball"],
    "multi_arch_build_linux_jax_wheels_ci.yml": ["build_jax_wheels", "configure_jax_tests"],
    "test_multi_arch_linux_jax_wheels.yml": ["test_jax_wheels"],
    "bump_submodules.yml": ["bump-submodules"],
}
# What some of the others do besides.
STAND_IN_JOBS = {
    "multi_arch_build_portable_linux_artifacts.yml": f"{STAND_IN} build_stage linux {STAGE_INPUTS}",
    "multi_arch_build_wsl_rocdxg_artifacts.yml": f"{STAND_IN} build_stage linux {STAGE_INPUTS}",
    "multi_arch_build_windows_artifacts.yml": f"{STAND_IN} build_stage windows {STAGE_INPUTS}",
    "test_component.yml": 'test "${{ fromJSON(inputs.component).job_name }}" != "$TRIAL_FAILING_TEST"',
    "test_rocm_wheels.yml": 'test "wheels" != "$TRIAL_FAILING_TEST"',
}
# In the real jobs, by name: the steps that need a package index or the machine, a compiler, or a GPU.
LEFT_OUT_STEPS = [
    "Configure Git Identity",
    "Install artifact manager dependencies",
    "Install Python requirements",
    "Install test requirements",
    "Install python deps for CI",
    "Install base JAX test requirements",
    "Install JAX test requirements",
    "Patch installed JAX for the ROCm major version",
]
STAND_IN_STEPS = {
    "Build Python packages": STAND_IN + ' build_python_packages "$PACKAGES_DIR" "${{ inputs.package_version }}"',
    "Run JAX tests": 'python "$TRIAL_STAND_IN" test_jax',
}
# What the store does after a step.
STEPS_AFTER = {
    "Upload Python packages": INDEX_STORE,
    "Upload JAX wheels to CI artifacts": "${{ inputs.tar_url && 'true' || '" + INDEX_STORE + "' }}",
    "Upload tarballs": STAND_IN + " lose_tarball",
}


def write_workflows(source: Path, destination: Path) -> None:
    destination.mkdir(parents=True)
    for file in source.glob("*.yml"):
        workflow = read(file)
        jobs = {name: job for name, job in workflow["jobs"].items() if "quartz" not in name}
        for name, job in jobs.items():
            if "steps" in job:
                _put_stand_ins(file.name, name, job)
            if "strategy" in job:
                _empty_outputs_of_skipped_jobs(job)
        if "workflow_call" in workflow["on"] and any("uses" in job for job in jobs.values()):
            jobs[CLOSING_JOB] = _closing_job(file.name, list(jobs))
        write(destination / file.name, workflow | {"jobs": jobs})


def replace_platforms_with_results(file: Path, passed: list[str]) -> None:
    """Replace each platform's call with a job that succeeds only if the called workflow is among those that passed."""
    workflow = read(file)
    for name, job in workflow["jobs"].items():
        if name.endswith("_build_and_test"):
            command = "true" if Path(job["uses"]).name in passed else "false"
            workflow["jobs"][name] = {"needs": job["needs"], "if": job["if"], "runs-on": RUNNER}
            workflow["jobs"][name]["steps"] = [_script(command)]
    write(file, workflow)


def read(file: Path) -> dict[str, Any]:
    workflow = yaml.safe_load(file.read_bytes())
    if True in workflow:  # YAML 1.1 reads the key `on` as a boolean.
        workflow["on"] = workflow.pop(True)
    return workflow


def write(file: Path, workflow: dict[str, Any]) -> None:
    file.write_text(yaml.safe_dump(workflow, sort_keys=False, width=10_000))


def _put_stand_ins(workflow: str, name: str, job: Job) -> None:
    if name in REAL_JOBS.get(workflow, []):
        steps = [new for step in job["steps"] for new in _real_job_steps(step)]
    else:
        steps = [_script(STAND_IN_JOBS.get(workflow, "true"))]
        job.pop("env", None)

    # act ignores continue-on-error on a job, but not on a step.
    if "continue-on-error" in job:
        may_fail = job.pop("continue-on-error")
        steps = [{"continue-on-error": may_fail} | step for step in steps]

    # The container's /opt/rocm would be this machine's.
    if job.get("env", {}).get("ROCM_TARBALL_DIR") == "/opt/rocm":
        job["env"]["ROCM_TARBALL_DIR"] = "${{ github.workspace }}/opt/rocm"

    job["steps"] = [_journal_step(workflow, name, job), *steps]
    job["runs-on"] = RUNNER
    job.pop("container", None)


def _empty_outputs_of_skipped_jobs(job: Job) -> None:
    """Make a matrix and its guard see a skipped job's outputs as empty. act leaves them as unevaluated text."""
    for key in job.keys() & {"if", "strategy"}:
        text = json.dumps(job[key])
        text = re.sub(r"needs\.(\w+)\.outputs\.\w+", r"(needs.\1.result != 'skipped' && \g<0> || '')", text)
        job[key] = json.loads(text)


def _real_job_steps(step: Step) -> list[Step]:
    name = step.get("name", "")
    if name in LEFT_OUT_STEPS or name.startswith("Quartz"):
        return []
    if name in STAND_IN_STEPS:
        return [step | {"run": STAND_IN_STEPS[name]}]
    if name in STEPS_AFTER:
        return [step, _script(STEPS_AFTER[name])]
    if name == "Upload test logs":  # The stand-in takes one file, and refuses a name that is taken, as GitHub does.
        step["with"] = {"name": step["with"]["name"], "path": "version.json"}
    return [step]


def _journal_step(workflow: str, name: str, job: Job) -> Step:
    """Return a step that writes down that the job started, and where it would have."""
    entry = (
        """printf '{"workflow": "%s", "id": "%s", "name": "%s", "runner": "%s", "inputs": %s}' """
        f'{workflow} {name} "$NAME" "$RUNS_ON" "$INPUTS" > "$(mktemp "$TRIAL_JOURNAL/job.XXXXXX")"'
    )
    runs_on = job["runs-on"]
    if isinstance(runs_on, dict):
        runs_on = runs_on["group"]
    return _script(entry) | {
        "env": {"NAME": job.get("name", name), "RUNS_ON": runs_on, "INPUTS": "${{ toJSON(inputs) }}"}
    }


def _closing_job(workflow: str, needs: list[str]) -> Job:
    """Return a last job. act takes a called workflow's result from its last job with steps, and some have none."""
    verdict = "test ${{ contains(needs.*.result, 'failure') }} = false"
    steps = [_script(verdict), _script(f'touch "$TRIAL_JOURNAL/passed.{workflow}"')]
    return {"needs": needs, "if": "always()", "runs-on": RUNNER, "steps": steps}


def _script(text: str) -> Step:
    return {"shell": "bash", "run": text}
