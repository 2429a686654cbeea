"""The whole workflow: the setup job, each group's jobs, and the gate."""

import shlex

from control_plane.errors import InputError
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.files import inferred_entry
from control_plane.workflow.generate.gate_name import gate_name
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.work import group_jobs
from control_plane.workflow.generate.leeway import ABSENT, Either, Wording, as_written, either
from control_plane.workflow.generate.parts import (
    GATE,
    MARK,
    RUNNER,
    SETUP,
    Target,
    Yaml,
    action,
    checkout,
    expression,
    steps_with_needs,
    without_empty,
)
from control_plane.workflow.generate.refusals.limits import check_conditions, check_groups, check_size
from control_plane.workflow.generate.refusals.pitfalls import refuse_pitfalls
from control_plane.workflow.generate.triggers import planner_inputs, run_concurrency, triggers
from control_plane.workflow.generate.yaml_text import Noted, to_yaml

MAX_JOB_ID = 100


def workflow_document(target: Target, committed: Committed, *, is_for_writing: bool) -> Yaml:
    """Return the workflow that the rules give, with the leeway that a committed file has."""
    callees = Callees(target)
    check_groups(target, callees)
    on = triggers(target)
    refuse_pitfalls(target, doubtful_too=is_for_writing)
    jobs = {SETUP: _setup(target)}
    taken = {SETUP, GATE}
    for group in target.groups:
        for job_id, job in group_jobs(target, group, callees):
            _check_id(target, group, job_id, taken)
            taken.add(job_id.lower())
            jobs[job_id] = job
    jobs[GATE] = _gate(target, committed, list(jobs))
    check_conditions(jobs)
    name = Wording(written="CI" if target.stem == "ci" else target.stem)
    document: Yaml = {"name": name, "on": on, "permissions": {}}
    return document | without_empty({"concurrency": run_concurrency(target), "jobs": jobs})


def workflow_text(target: Target, document: Yaml) -> str:
    return to_yaml(f"{MARK} Do not edit it: change the rules, and run\n  {target.command}", as_written(document))


def new_workflow(target: Target, committed: Committed) -> str:
    """Return the text to write in place of the committed file."""
    text = workflow_text(target, workflow_document(target, committed, is_for_writing=True))
    check_size(text)
    return text


def _check_id(target: Target, group: str, job_id: str, taken: set[str]) -> None:
    at = target.program.jobs[group].at
    if job_id.lower() in taken:
        raise InputError(f"{at}: the workflow would have two jobs called {job_id}. Rename this job group.")
    if len(job_id) > MAX_JOB_ID or not job_id.isascii():
        raise InputError(f"{at}: GitHub allows a job id {MAX_JOB_ID} ASCII characters, unlike {job_id}. Rename it.")


def _check_arguments(target: Target) -> str | Either:
    arguments = shlex.join(["--check", *target.options])
    if inferred_entry(target.program, target.name) == target.entry:
        return either(arguments, shlex.join(["--check", "--output", target.path]))
    return arguments


def _setup(target: Target) -> Noted:
    check = {"command": "workflow", "rules": target.rules, "args": _check_arguments(target)}
    plan = {"name": Wording(written="Plan the run"), "id": "plan", **action(target, {"rules": target.rules})}
    job = {
        "runs-on": RUNNER,
        "timeout-minutes": 15,
        "permissions": {
            "contents": "read",
            "pull-requests": Noted("read", "For labels on a re-run, and for paths that git cannot give."),
            "actions": Noted("read", "For earlier runs."),
        },
        "outputs": {name: expression(f"steps.plan.outputs.{name}") for name in ("plan", "idle")},
        "steps": [
            checkout(**{"fetch-depth": 2}),
            {"name": Wording(written="Check that this file matches the rules"), **action(target, check)},
            without_empty(plan | {"env": planner_inputs(target)}),
        ],
    }
    return Noted(job, above="Decides what runs. The run is idle if another has the same commit and the same work.")


def _gate(target: Target, committed: Committed, needs: list[str]) -> Noted:
    chosen = gate_name(target, committed)
    if chosen.name == GATE:
        name: str | Either = either(ABSENT, GATE)
        purpose = "Require this check. It fails unless all that was planned succeeded."
    else:
        name = chosen.name if chosen.clashes else either(chosen.name, ABSENT, GATE)
        purpose = "It fails unless all that was planned succeeded. Checks go by name, so it has a name of its own."
    permissions: Yaml = {"actions": Noted("read", "An idle run repeats the verdict of the run that does the work.")}
    steps = steps_with_needs(target, {}, {"command": "gate"})
    if target.action.startswith("./"):
        permissions = {"contents": "read"} | permissions
        steps = [checkout(), *steps]
    job = {
        "name": name,
        "needs": needs,
        "if": "always()",
        "runs-on": RUNNER,
        "permissions": permissions,
        "steps": steps,
    }
    return Noted(job, above=purpose)
