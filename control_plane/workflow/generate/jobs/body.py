"""What one row of a job group does: its command, its steps or its call, and how it reports what it made."""

from typing import Any

from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.checkouts import has_own_checkout
from control_plane.workflow.generate.jobs.job_variables import job_variables
from control_plane.workflow.generate.jobs.pipelines import command_step, own_step
from control_plane.workflow.generate.jobs.runners import runs_on, systems
from control_plane.workflow.generate.leeway import Wording
from control_plane.workflow.generate.parts import (
    PLAN,
    REPORTS,
    UPLOAD,
    Target,
    Yaml,
    checkout,
    expression,
    local_or_not,
    permissions,
)
from control_plane.workflow.generate.yaml_text import Noted
from control_plane.workflow.rows import has_one_row

NON_BLOCKING = "continue_on_error"
REPORTING_STEP, REPORT_WRITER = "report", "row_report"


def reports_by_leg(target: Target, group: str) -> bool:
    """Legs overwrite each other's outputs, so each uploads its own in a small file."""
    return bool(target.reported_outputs[group]) and not has_one_row(target.program.jobs[group])


def body(target: Target, group: str, callees: Callees) -> Yaml:
    job = target.program.jobs[group]
    if "uses" in job.steps:
        call = {"uses": local_or_not(job.steps["uses"]), "with": callees.typed_inputs(job)}
        return {"permissions": permissions(job), **call, "secrets": job.steps.get("secrets")}
    steps, outputs = _steps(target, group)
    return {
        "runs-on": runs_on(job),
        "container": job.steps.get("container"),
        "timeout-minutes": job.steps.get("timeout_minutes"),
        "continue-on-error": _non_blocking(target, group),
        "permissions": permissions(job),
        "env": job_variables(target, group),
        "outputs": outputs,
        "steps": steps,
    }


def _non_blocking(target: Target, group: str) -> str:
    """A failure that is let through counts as a pass, so tests that something is promoted on always block."""
    if NON_BLOCKING not in target.program.jobs[group].cells:
        return ""
    consumers = (other for other in target.consumers.edges.get(group, ()) if other in target.groups)
    relying = [other for other in consumers if target.program.jobs[other].verified_by == group]
    relying.sort(key=target.groups.__getitem__)
    is_set = f"format('{{0}}', matrix.{NON_BLOCKING}) == 'true'"  # By itself, the text "false" would count as true.
    return expression(" && ".join([is_set, *(f"{PLAN}.jobs.{other}.action != 'run'" for other in relying)]))


def _steps(target: Target, group: str) -> tuple[list[Any], Yaml]:
    """Return the job's steps, and its outputs."""
    job = target.program.jobs[group]
    in_container = "container" in job.steps
    if "run" in job.steps:
        own = [command_step(job.steps["run"], in_container=in_container)]
    else:
        runs_under = systems(target.program, job)
        own = [own_step(step, runs_under, in_container=in_container) for step in job.steps["steps"]]
    own = [step | {"uses": _with_comment(step["uses"])} if "uses" in step else step for step in own]
    first = [] if has_own_checkout(job, target.program.repository) else [checkout()]
    names = target.reported_outputs[group]
    if not names:
        return [*first, *own], {}
    reporter = REPORTING_STEP
    if all(step.get("id") != REPORTING_STEP for step in own):
        own[-1] = {"id": REPORTING_STEP} | own[-1]
        reporter = own[-1]["id"]
    values = {name: f"steps.{reporter}.outputs.{name}" for name in names}
    if not reports_by_leg(target, group):
        return [*first, *own], {name: expression(value) for name, value in values.items()}
    shell = {} if in_container else {"shell": "bash"}  # An image may lack bash.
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
    write = {"name": Wording(written="Write down what this row made"), "id": REPORT_WRITER, "run": script} | shell
    name = expression(f"steps.{REPORT_WRITER}.outputs.name")
    upload = {"name": f"report.{name}", "path": f"{REPORTS}/{name}.json", "overwrite": True}
    return [
        Noted(
            write | {"env": {"ROW": expression("toJSON(matrix)"), "OUTPUTS": outputs}},
            above="The legs of a matrix overwrite each other's outputs, so each hands its own on in a file.",
        ),
        {"uses": UPLOAD, "with": upload},
    ]
