"""Writes what one row of a job group does: its command, its steps or its call, and how it reports what it made."""

from typing import Any

from control_plane.actions.parallel_steps import PARALLEL, single_steps
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.checkouts import needs_projects_checkout, written_checkouts
from control_plane.workflow.generate.jobs.job_variables import job_variables
from control_plane.workflow.generate.jobs.pipelines import command_step, protected_step
from control_plane.workflow.generate.jobs.runners import runs_on, systems
from control_plane.workflow.generate.leeway import Either, Wording, either
from control_plane.workflow.generate.parts import (
    PLAN,
    REPORTS,
    UPLOAD,
    WorkflowSpec,
    Yaml,
    checkout,
    default_shell,
    expression,
    noted_uses,
    permissions,
    without_empty,
)
from control_plane.workflow.generate.written import written_steps
from control_plane.workflow.generate.yaml_text import Noted
from control_plane.workflow.rows import has_one_row

NON_BLOCKING = "continue_on_error"
REPORTING_STEP = "report"  # The id of the pack's step that writes the URLs.
REPORT_WRITER = "row_report"  # The id of the added step that saves them in a file.


def reports_by_leg(spec: WorkflowSpec, group: str) -> bool:
    """Tell whether each leg must upload its outputs in a file, because legs overwrite each other's."""
    return bool(spec.reported_outputs[group]) and not has_one_row(spec.program.jobs[group])


def body(spec: WorkflowSpec, group: str, callees: Callees) -> Yaml:
    """Return the keys of the group's job that say what it does. Those that are empty are left out later."""
    job = spec.job_with_shared_keys(group)
    if "uses" in job.steps:
        return {
            "permissions": permissions(job),
            "uses": _with_comment(job.steps["uses"]),
            "with": callees.typed_inputs(job),
            "secrets": job.steps.get("secrets"),
        }

    steps: list[Any] = _packs_steps(spec.program, job)
    outputs = dict(job.steps.get("outputs", {}))
    if reports_by_leg(spec, group):
        steps += _report_steps(group, job, _report_sources(steps, spec.reported_outputs[group]))
    else:
        undeclared = [name for name in spec.reported_outputs[group] if name not in outputs]
        outputs |= {name: expression(source) for name, source in _report_sources(steps, undeclared).items()}
    return {
        "runs-on": runs_on(spec.program, job),
        "environment": job.steps.get("environment"),
        "container": job.steps.get("container"),
        "services": job.steps.get("services"),
        "timeout-minutes": job.steps.get("timeout_minutes"),
        "continue-on-error": _may_fail(spec, group),
        "permissions": permissions(job),
        "env": job_variables(spec, group),
        "defaults": without_empty({"run": job.steps.get("defaults")}),
        "outputs": outputs,
        "steps": _after_checkout(steps, spec.program, job),
    }


def _may_fail(spec: WorkflowSpec, group: str) -> str:
    """Return the job's `continue-on-error`.

    A failure that is let through counts as a pass. So a group always blocks in a run where it verifies another.
    """
    jobs = spec.program.jobs
    if NON_BLOCKING not in jobs[group].cells:
        return ""
    consumers = [other for other in spec.consumers.edges.get(group, ()) if other in spec.groups]
    conditions = [f"format('{{0}}', matrix.{NON_BLOCKING}) == 'true'"]  # By itself, the text "false" would be true.
    for consumer in sorted(consumers, key=spec.groups.__getitem__):
        if jobs[consumer].verified_by == group:
            conditions.append(f"{PLAN}.jobs.{consumer}.action != 'run'")
    return expression(" && ".join(conditions))


def _packs_steps(program: Program, job: Job) -> list[Yaml]:
    """Return the steps for the group's `run` or `steps`."""
    in_container = "container" in job.steps
    shell = default_shell(job)
    if "run" in job.steps:
        [written] = written_steps(job)
        return [written | command_step(written["run"], in_container=in_container, default_shell=shell)]
    runs_under = systems(program, job)

    def finished(step: Yaml) -> Yaml:
        if PARALLEL in step:
            return {PARALLEL: [finished(inner) for inner in step[PARALLEL]]}
        if "uses" in step:
            return step | {"uses": _with_comment(step["uses"])}
        return protected_step(step, runs_under, in_container=in_container, default_shell=shell)

    return [finished(step) for step in job.steps["steps"]]


def _after_checkout(steps: list[Any], program: Program, job: Job) -> list[Any] | Either:
    """Put the project's checkout in front of the steps, unless one of them takes its place."""
    if not needs_projects_checkout(job, program.repository):
        return steps
    if written_checkouts(job):
        # A committed job that works with only its own checkouts does not need the project's.
        return either([checkout(), *steps], steps)
    return [checkout(), *steps]


def _report_sources(steps: list[Yaml], outputs: list[str]) -> dict[str, str]:
    """Return the expression that gives each of these outputs of the step that reports the URLs."""
    if not outputs:
        return {}
    reporter = _mark_reporter(steps)
    return {name: f"steps.{reporter}.outputs.{name}" for name in outputs}


def _mark_reporter(steps: list[Yaml]) -> str:
    """Return the id of the step that reports the URLs. If none says that it does, the last does, and gets an id."""
    if any(step.get("id") == REPORTING_STEP for step in single_steps(steps)):
        return REPORTING_STEP
    last_list = steps[-1].get(PARALLEL, steps)
    last_list[-1] = {"id": REPORTING_STEP} | last_list[-1]
    return str(last_list[-1]["id"])


def _with_comment(uses: str) -> Noted:
    """Return a `uses`. A pin may name its version after a #, as it would in YAML."""
    action, _, comment = uses.partition(" #")
    if comment:
        return Noted(action.strip(), comment.strip())
    return noted_uses(action)


def _report_steps(group: str, job: Job, reported: dict[str, str]) -> list[Any]:
    """Return the steps that save a leg's row and outputs as JSON, and upload that."""
    script = (
        f"name={group}.$(printf %s \"$ROW\" | cksum | tr ' ' -)\n"
        f"mkdir -p {REPORTS}\n"
        f'printf \'{{"row": %s, "outputs": {{%s}}}}\' "$ROW" "$OUTPUTS" > "{REPORTS}/$name.json"\n'
        'echo "name=$name" >> "$GITHUB_OUTPUT"\n'
    )
    members = []
    for output, source in reported.items():
        as_json = expression(f"toJSON({source})")
        members.append(f'"{output}": {as_json}')
    write: Yaml = {"name": Wording(written="Write down what this row made"), "id": REPORT_WRITER, "run": script}
    if "container" not in job.steps:  # An image may lack bash.
        write["shell"] = "bash"
    elif default_shell(job):
        write["shell"] = "sh"
    if "working-directory" in job.steps.get("defaults", {}):
        write["working-directory"] = "."  # The upload looks in the workspace.
    write["env"] = {"ROW": expression("toJSON(matrix)"), "OUTPUTS": ", ".join(members)}

    name = expression(f"steps.{REPORT_WRITER}.outputs.name")
    upload = {"name": f"report.{name}", "path": f"{REPORTS}/{name}.json", "overwrite": True}
    return [
        Noted(write, above="The legs of a matrix overwrite each other's outputs, so each hands its own on in a file."),
        {"uses": UPLOAD, "with": upload},
    ]
