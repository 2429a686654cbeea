"""Finds jobs that would test another commit than the pull request's, so that any pull request would pass."""

from collections.abc import Iterator
from contextlib import suppress

import yaml

from control_plane.actions.expressions import ExpressionError
from control_plane.actions.workflow_file import scalar, scalars, steps_of
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.gate_name import is_main_of_pack
from control_plane.workflow.generate.jobs.calls import Callee, Callees
from control_plane.workflow.generate.jobs.checkouts import (
    Checkout,
    Values,
    checkouts_in,
    names_pull_request,
    needs_projects_checkout,
    values_of,
    written_checkouts,
)
from control_plane.workflow.generate.parts import WorkflowSpec, call_inputs
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.triggers import declared_triggers
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues, may_run_on

Workspace = list[Checkout]  # The checkouts of the project that one GitHub job ends up with.

_HOW_TO_CHOOSE = (
    "Use pull_request. Or give the project's actions/checkout step, in a called workflow too, "
    'ref = "${{ github.event.pull_request.head.sha }}". If the job is not meant to test the pull request, say so '
    'with ref = "${{ github.sha }}".'
)


def wrong_commits(spec: WorkflowSpec, callees: Callees) -> Iterator[Problem]:
    """Yield a problem, with its place, for each job group that would not see the pull request."""
    on = declared_triggers(spec)
    if "pull_request_target" in on:
        yield from _under_pull_request_target(spec, callees)
    elif "pull_request" in on:
        yield from _under_pull_request(spec, callees)


def _under_pull_request(spec: WorkflowSpec, callees: Callees) -> Iterator[Problem]:
    """A checkout gives the change by itself, so only a fixed `ref` can go wrong."""
    for group in spec.groups:
        job = spec.job_with_shared_keys(group)
        checkouts: list[Checkout] = []
        for workspace in _workspaces(spec.program, job, callees):
            checkouts += workspace
        if checkouts and all(checkout.is_fixed for checkout in checkouts) and may_run_on(job, "pull_request"):
            yield doubt(
                f"{job.at}: It would check out {checkouts[0].ref} in place of the change, so any pull request would "
                "pass. Remove that `ref`, or give that checkout a `path` to have it beside the change, or keep the "
                'job off pull requests, as with when = { event = "push" }.'
            )


def _under_pull_request_target(spec: WorkflowSpec, callees: Callees) -> Iterator[Problem]:
    """A checkout gives the default branch, so each job must say which commit it means."""
    at = spec.program.workflows[spec.entry].at.child("on", "pull_request_target")
    if "pull_request" in declared_triggers(spec):
        yield Problem(
            f"{at}: With pull_request as well, two runs would report the same check, and the one that tests the "
            "default branch could allow the merge. Keep one of the two, or give each a workflow of its own."
        )
        return

    for group in spec.groups:
        job = spec.job_with_shared_keys(group)
        if not may_run_on(job, "pull_request_target"):
            continue
        workspaces = _workspaces(spec.program, job, callees)
        unchosen = [workspace for workspace in workspaces if not any(map(_is_chosen, workspace))]
        if workspaces:
            is_wrong = bool(unchosen)
        else:  # It calls a workflow that cannot be read, or that checks nothing out.
            is_wrong = not any(names_pull_request(text(value)) for value in call_inputs(job).values())
        if is_wrong:
            # Whoever wrote another `ref` may have meant it.
            has_no_ref = not workspaces or any(_has_no_ref(workspace) for workspace in unchosen)
            yield Problem(
                f"{at}: Under this event {group} would check out the default branch, or another commit that is not "
                f"the pull request's, so the gate would pass without testing it. {_HOW_TO_CHOOSE}",
                is_sure=has_no_ref and is_main_of_pack(spec),
            )


def _is_chosen(checkout: Checkout) -> bool:
    return checkout.names_pull_requests_commit or checkout.names_events_commit


def _has_no_ref(workspace: Workspace) -> bool:
    return bool(workspace) and not any(checkout.ref for checkout in workspace)


def _workspaces(program: Program, job: Job, callees: Callees) -> list[Workspace]:
    """Return the workspace of the group's job, or of each job that checks the project out in a called workflow."""
    row = _fixed_cells(program, job)
    if "uses" not in job.steps:
        checkouts = written_checkouts(job, row)
        if needs_projects_checkout(job, program.repository):
            checkouts.insert(0, Checkout())
        return [_workspace(checkouts, program.repository)]

    callee = callees.find(job.steps["uses"])
    if not callee:
        return []
    inputs = values_of("inputs", call_inputs(job), row)
    workspaces = []
    with suppress(ExpressionError):  # GitHub rejects that file, and `check --workflows` says where.
        for checkouts in _called_checkouts(callees, callee, inputs, visited=set()):
            workspaces.append(_workspace(checkouts, program.repository))
    return [workspace for workspace in workspaces if workspace]


def _workspace(checkouts: list[Checkout], project: str) -> Workspace:
    """Keep the project's checkouts, less those that a later one into the same folder replaces."""
    last_by_folder = {checkout.folder: checkout for checkout in checkouts}
    return [checkout for checkout in last_by_folder.values() if checkout.is_of(project)]


def _fixed_cells(program: Program, job: Job) -> Values:
    """Return the row keys that only ever hold texts of the pack, each with those texts joined."""
    if "steps" not in job.steps and "uses" not in job.steps:
        return {}
    values = PossibleValues(program, job)
    fixed: dict[tuple[str, ...], str] = {}
    for key in job.cells:
        possible = values.of_key(key)
        if UNKNOWN not in possible and "" not in possible:
            fixed["matrix", key.lower()] = " or ".join(map(text, possible))
    return fixed


def _called_checkouts(callees: Callees, callee: Callee, inputs: Values, visited: set[str]) -> Iterator[list[Checkout]]:
    """Yield the checkouts of each job of a called workflow, and of the workflows that it calls."""
    call = f"{callee.name} {inputs}"
    if call in visited:
        return
    visited.add(call)

    defaults = {name: scalar(declaration, "default") for name, declaration in callee.declared("inputs").items()}
    known = {**values_of("inputs", defaults, {}), **inputs}
    known |= values_of("env", scalars(callee.document, "env"), known)
    for job in callee.jobs:
        inner = callees.find(scalar(job, "uses"))
        if inner:
            yield from _called_checkouts(callees, inner, values_of("inputs", scalars(job, "with"), known), visited)
        else:
            in_job = known | values_of("env", scalars(job, "env"), known)
            yield checkouts_in(map(_as_table, steps_of(job)), in_job)


def _as_table(step: yaml.Node) -> dict[str, object]:
    return {"uses": scalar(step, "uses"), "with": scalars(step, "with"), "env": scalars(step, "env")}
