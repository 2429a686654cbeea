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
    cell,
    checkout,
    expression,
    local_or_not,
    permissions,
)
from control_plane.workflow.generate.yaml_text import Noted
from control_plane.workflow.rows import has_one_row

NON_BLOCKING = "continue_on_error"
REPORTING_STEP, REPORT_WRITER = "report", "row_report"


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
    if "uses" in job.steps:
        from control_plane.workflow.generate.calls import Callees

        call = {"uses": local_or_not(job.steps["uses"]), "with": Callees(target).typed_inputs(job)}
        return {"permissions": permissions(job), **call, "secrets": job.steps.get("secrets")}
    steps, outputs = _steps(target, group)
    return {
        "runs-on": _runner(job),
        "container": job.steps.get("container"),
        "timeout-minutes": job.steps.get("timeout_minutes"),
        "continue-on-error": _non_blocking(target, group),
        "permissions": permissions(job),
        "env": _variables(target, group),
        "outputs": outputs,
        "steps": steps,
    }


def _runner(job: Job) -> str | list[str]:
    if "," in job.runner and "${{" not in job.runner:  # A label cannot hold a comma, so these are several.
        return job.runner.split(",")
    return job.runner or (cell(job.runner_key) if job.runner_key in job.cells else RUNNER)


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
        variables[name] = cell(key)
    return variables | dict(job.steps.get("env", {}))


def _steps(target: Target, group: str) -> tuple[list[Any], Yaml]:
    """The job's steps, and its outputs."""
    job = target.program.jobs[group]
    # bash is on every hosted runner, and fails a pipeline that fails anywhere. An image may lack it.
    shell = {} if "container" in job.steps else {"shell": "bash"}
    own = [dict(step) for step in job.steps.get("steps") or [{"run": job.steps["run"]} | shell]]
    has_checkout = any(str(step.get("uses")).lower().startswith("actions/checkout@") for step in own)
    own = [step | {"uses": _with_comment(step["uses"])} if "uses" in step else step for step in own]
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


def _with_comment(uses: str) -> Noted:
    """A pin may name its version after a #, as it would in YAML."""
    action, _, comment = uses.partition(" #")
    return Noted(action.strip(), comment.strip()) if comment else local_or_not(action)


def _report_steps(group: str, values: dict[str, str], shell: Yaml) -> list[Any]:
    outputs = ", ".join(f'"{name}": {expression(f"toJSON({value})")}' for name, value in values.items())
    script = (
        f"name={group}.$(printf %s \"$ROW\" | cksum | tr ' ' -)\n"
        f"mkdir -p {REPORTS}\n"
        f'printf \'{{"row": %s, "outputs": {{%s}}}}\' "$ROW" "$OUTPUTS" > "{REPORTS}/$name.json"\n'
        'echo "name=$name" >> "$GITHUB_OUTPUT"\n'
    )
    write = {"name": "Write down what this row made", "id": REPORT_WRITER, "run": script} | shell
    name = expression(f"steps.{REPORT_WRITER}.outputs.name")
    upload = {"name": f"report.{name}", "path": f"{REPORTS}/{name}.json", "overwrite": True}
    return [
        Noted(
            write | {"env": {"ROW": expression("toJSON(matrix)"), "OUTPUTS": outputs}},
            above="The legs of a matrix overwrite each other's outputs, so each hands its own on in a file.",
        ),
        {"uses": UPLOAD, "with": upload},
    ]
