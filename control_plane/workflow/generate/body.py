"""What one row of a job group does: its command, its steps or its call, and how it reports what it made."""

from typing import Any

from control_plane.errors import InputError
from control_plane.model.program import Job
from control_plane.pack.steps import variable_for
from control_plane.workflow.generate.parts import (
    PLAN,
    REPORTS,
    RUNNER,
    UPLOAD,
    Target,
    Yaml,
    checkout,
    expression,
    local_or_not,
)
from control_plane.workflow.generate.yaml_text import Noted
from control_plane.workflow.rows import has_one_row

NON_BLOCKING = "continue_on_error"
REPORTING_STEP = "report"


def reported_outputs(target: Target, group: str) -> list[str]:
    """The outputs of this group that another group of the workflow takes URLs from."""
    program = target.program
    used = (program.artifacts[name] for other in target.groups for name in program.jobs[other].consumed.values())
    return sorted({artifact.output for artifact in used if artifact.producer == group} - {""})


def reports_by_leg(target: Target, group: str) -> bool:
    """Legs overwrite each other's outputs, so each uploads its own in a small file."""
    return bool(reported_outputs(target, group)) and not has_one_row(target.program.jobs[group])


def body(target: Target, group: str) -> Yaml:
    job = target.program.jobs[group]
    own = job.steps.get("permissions", {})
    permissions = {"contents": "read"} | own if isinstance(own, dict) else own
    if "uses" in job.steps:
        call = {"uses": local_or_not(job.steps["uses"]), "with": call_inputs(job), "secrets": job.steps.get("secrets")}
        return {"permissions": permissions} | call
    steps, outputs = _steps(target, group)
    return {
        "runs-on": job.runner or (_cell(job.runner_key) if job.runner_key in job.cells else RUNNER),
        "container": job.steps.get("container"),
        "timeout-minutes": job.steps.get("timeout_minutes"),
        "continue-on-error": _non_blocking(target, group),
        "permissions": permissions,
        "env": _variables(target, group),
        "outputs": outputs,
        "steps": steps,
    }


def call_inputs(job: Job) -> Yaml:
    return dict(job.steps["with"]) if "with" in job.steps else {key: _cell(key) for key in job.cells}


def _cell(key: str) -> str:
    return expression(f"matrix.{key}")


def _non_blocking(target: Target, group: str) -> str:
    """A failure that is let through counts as a pass, so tests that something is promoted on always block."""
    if NON_BLOCKING not in target.program.jobs[group].cells:
        return ""
    relying = (other for other in target.groups if target.program.jobs[other].verified_by == group)
    is_set = f"format('{{0}}', matrix.{NON_BLOCKING}) == 'true'"  # By itself, the text "false" would count as true.
    return expression(" && ".join([is_set, *(f"{PLAN}.jobs.{other}.action != 'run'" for other in relying)]))


def _variables(target: Target, group: str) -> Yaml:
    program, job = target.program, target.program.jobs[group]
    variables: Yaml = {}
    if program.reuse and any(program.jobs[name].stage for name in program.producers().closure([group])):
        variables["CONTROL_PLANE_STAGES"] = expression(f"toJSON({PLAN}.stages)")
        variables["CONTROL_PLANE_BASELINE_RUN_ID"] = expression(f"{PLAN}.savings.baseline_run_id")
    for key in job.cells:
        if (name := variable_for(key)) in variables:
            raise InputError(f"{job.at}: two row keys would both be the variable {name}. Rename one of them.")
        variables[name] = _cell(key)
    return variables | dict(job.steps.get("env", {}))


def _steps(target: Target, group: str) -> tuple[list[Any], Yaml]:
    """The job's steps, and its outputs."""
    job = target.program.jobs[group]
    # bash is on every hosted runner, and fails a pipeline that fails anywhere. An image may lack it.
    shell = {} if "container" in job.steps else {"shell": "bash"}
    own = [dict(step) for step in job.steps.get("steps") or [{"run": job.steps["run"]} | shell]]
    has_checkout = any(str(step.get("uses")).lower().startswith("actions/checkout@") for step in own)
    first = [] if has_checkout else [checkout()]
    if not (names := reported_outputs(target, group)):
        return [*first, *own], {}
    if all(step.get("id") != REPORTING_STEP for step in own):
        own[-1] = {"id": REPORTING_STEP} | own[-1]
    reporter = REPORTING_STEP if any(step.get("id") == REPORTING_STEP for step in own) else own[-1]["id"]
    values = {name: f"steps.{reporter}.outputs.{name}" for name in names}
    if not reports_by_leg(target, group):
        return [*first, *own], {name: expression(value) for name, value in values.items()}
    return [*first, *own, *_report_steps(group, values, shell)], {}


def _report_steps(group: str, values: dict[str, str], shell: Yaml) -> list[Any]:
    outputs = ", ".join(f'"{name}": {expression(f"toJSON({value})")}' for name, value in values.items())
    script = (
        f"name={group}.$(printf %s \"$ROW\" | cksum | tr ' ' -)\n"
        f"mkdir -p {REPORTS}\n"
        f'printf \'{{"row": %s, "outputs": {{%s}}}}\' "$ROW" "$OUTPUTS" > "{REPORTS}/$name.json"\n'
        'echo "name=$name" >> "$GITHUB_OUTPUT"\n'
    )
    write = {"name": "Write down what this row made", "id": "row_report", "run": script} | shell
    name = expression("steps.row_report.outputs.name")
    upload = {"name": f"report.{name}", "path": f"{REPORTS}/{name}.json", "overwrite": True}
    return [
        Noted(
            write | {"env": {"ROW": expression("toJSON(matrix)"), "OUTPUTS": outputs}},
            above="The legs of a matrix overwrite each other's outputs, so each hands its own on in a file.",
        ),
        {"uses": UPLOAD, "with": upload},
    ]
