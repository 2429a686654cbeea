"""Writes the whole workflow: the setup job, each group's jobs, and the gate."""

import shlex
from dataclasses import dataclass

from control_plane.errors import InputError
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.files import inferred_entry
from control_plane.workflow.generate.finished import finished
from control_plane.workflow.generate.gate_name import gate_name, name_of_gate_job
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.work import group_jobs
from control_plane.workflow.generate.leeway import ABSENT, Either, Wording, as_written, either
from control_plane.workflow.generate.parts import (
    GATE,
    MARK,
    SETUP,
    WorkflowSpec,
    Yaml,
    action_step,
    checkout,
    expression,
    steps_with_needs,
    without_empty,
)
from control_plane.workflow.generate.pins.moved import keep_moved_pins
from control_plane.workflow.generate.refusals.limits import check_conditions, check_groups, check_size
from control_plane.workflow.generate.refusals.pitfalls import refuse_pitfalls
from control_plane.workflow.generate.run_settings import refuse_waiting
from control_plane.workflow.generate.triggers import planner_inputs, run_concurrency, triggers
from control_plane.workflow.generate.yaml_text import Noted, to_yaml


@dataclass(frozen=True, kw_only=True)
class NewWorkflow:
    text: str
    notes: list[str]  # For whoever writes it.


def new_workflow(spec: WorkflowSpec, committed: Committed) -> NewWorkflow:
    """Return what to write in place of the committed file."""
    document = workflow_document(spec, committed, is_for_writing=True)
    pinned = keep_moved_pins(spec, document, committed)
    text = workflow_text(spec, pinned.document)
    check_size(text)
    return NewWorkflow(text=text, notes=pinned.kept)


def workflow_text(spec: WorkflowSpec, document: Yaml) -> str:
    """Return a document as YAML, under a comment that says how to write it again."""
    header = f"{MARK} Do not edit it: change the rules, and run\n  {spec.command}"
    return to_yaml(header, as_written(document))


def workflow_document(spec: WorkflowSpec, committed: Committed, *, is_for_writing: bool) -> Yaml:
    """Return the workflow that the rules give, with the leeway that a committed file has."""
    callees = Callees(spec)
    check_groups(spec, callees)
    on = triggers(spec)
    refuse_waiting(spec, on)
    refuse_pitfalls(spec, callees, doubtful_too=is_for_writing)

    jobs = {SETUP: _setup_job(spec)}
    taken_ids = {SETUP, GATE}
    required = [SETUP]
    owners = {}
    for group in spec.groups:
        for job in group_jobs(spec, group, callees):
            _check_id(spec, group, job.id, taken_ids)
            taken_ids.add(job.id.lower())
            jobs[job.id] = Noted(job.keys, above=job.comment)
            owners[job.id] = spec.program.jobs[group]
            if spec.program.jobs[group].is_required:
                required.append(job.id)
    jobs[GATE] = _gate_job(spec, committed, needs=required)
    check_conditions(jobs)

    name = spec.declared.name or Wording(written="CI" if spec.stem == "ci" else spec.stem)
    document: Yaml = {"name": name, "on": on, "permissions": {}}
    document |= without_empty({"concurrency": run_concurrency(spec), "env": spec.declared.env, "jobs": jobs})
    return finished(spec, document, owners, callees, is_for_writing=is_for_writing)


def _check_id(spec: WorkflowSpec, group: str, job_id: str, taken_ids: set[str]) -> None:
    at = spec.program.jobs[group].at
    if job_id.lower() in taken_ids:
        raise InputError(f"{at}: the workflow would have two jobs called {job_id}. Rename this job group.")


def _setup_job(spec: WorkflowSpec) -> Noted:
    check_inputs = {"command": "workflow", "rules": spec.rules, "args": _check_arguments(spec)}
    check = {"name": Wording(written="Check that this file matches the rules")} | action_step(spec, check_inputs)
    plan = {
        "name": Wording(written="Plan the run"),
        "id": "plan",
        **action_step(spec, {"rules": spec.rules, "force": either(expression("vars.CONTROL_PLANE_FORCE"), ABSENT)}),
        "env": planner_inputs(spec),
    }
    job = {
        "runs-on": spec.runner,
        "timeout-minutes": 15,
        "permissions": {
            "contents": "read",
            "pull-requests": Noted("read", "For labels on a re-run, and for paths that git cannot give."),
            "actions": Noted("read", "For earlier runs."),
        },
        "outputs": {
            "plan": expression("steps.plan.outputs.plan"),
            "idle": expression("steps.plan.outputs.idle"),
            "newest_run": either(expression("steps.plan.outputs.newest_run"), ABSENT),
        },
        "steps": [checkout(depth=2), check, without_empty(plan)],
    }
    return Noted(job, above="Decides what runs. The run is idle if another has the same commit and the same work.")


def _check_arguments(spec: WorkflowSpec) -> str | Either:
    """Return the arguments with which the file checks itself. It need not name a workflow that can be inferred."""
    arguments = shlex.join(["--check", *spec.options])
    if inferred_entry(spec.program, spec.name) != spec.entry:
        return arguments
    return either(arguments, shlex.join(["--check", "--output", spec.path]))


def _gate_job(spec: WorkflowSpec, committed: Committed, needs: list[str]) -> Noted:
    chosen = gate_name(spec, committed)
    if chosen.name in (GATE, spec.declared.gate):
        comment = "Require this check. It fails unless all that was planned succeeded."
    else:
        comment = "It fails unless all that was planned succeeded. Checks go by name, so it has a name of its own."

    permissions: Yaml = {}
    inputs = {"command": "gate"}
    if spec.declared.gate:  # An idle run finds the gate of the run that does the work by its name.
        inputs["args"] = shlex.quote(f"--name={spec.declared.gate}")
    steps = steps_with_needs(spec, inputs)
    if spec.action.startswith("./"):
        permissions["contents"] = "read"
        steps.insert(0, checkout())
    permissions["actions"] = Noted("read", "An idle run repeats the verdict of the run that does the work.")
    job = {
        "name": name_of_gate_job(spec, chosen),
        "needs": needs,
        "if": "always()",
        "runs-on": spec.runner,
        "permissions": permissions,
        "steps": steps,
    }
    return Noted(job, above=comment)
