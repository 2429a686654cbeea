"""Finds called jobs that ask for more permissions than their caller grants. GitHub then starts nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.workflow_file import child, entries, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.follow.workflow import Workflow
from control_plane.checks.workflows.subject import CheckedWorkflow

_LEVELS = ("none", "read", "write")
_EVERY_OTHER_SCOPE = "*"
# A repository's settings may give its token any permission, except this one.
_MOST_BY_DEFAULT = {_EVERY_OTHER_SCOPE: "write", "id-token": "none"}
_SHORTHANDS = {
    "read-all": {_EVERY_OTHER_SCOPE: "read", "id-token": "none"},
    "write-all": {_EVERY_OTHER_SCOPE: "write"},
}

Permissions = Mapping[str, str]  # Each scope with its level.


@dataclass(frozen=True, kw_only=True)
class _Request:
    workflow: Workflow
    job: str
    permissions: Permissions


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    workflow = checked.workflow
    for job, node in workflow.jobs.items():
        callee = checked.library.callee(workflow, job)
        if callee is None:
            continue
        granted = _stated(workflow, job)
        if granted is None and workflow.triggers() == ["workflow_call"]:
            continue  # It passes on what its own callers grant, and those are checked.
        if granted is None:
            granted = _MOST_BY_DEFAULT
        for request in _requests(checked.library, callee):
            lacking = ", ".join(_lacking(request.permissions, granted))
            if lacking:
                asker = f"the job {request.job} of {request.workflow.name_seen_from(workflow)}"
                message = f"{asker} asks for {lacking}, which {job} does not grant; add that to its `permissions`"
                yield checked.finding(child(node, "uses"), message)


def _stated(workflow: Workflow, job: str) -> Permissions | None:
    """Return the permissions that a job states, or else its workflow. None means that neither states any."""
    node = child(workflow.jobs[job], "permissions") or child(workflow.root, "permissions")
    if isinstance(node, yaml.MappingNode):
        return {scope: scalar(level) for scope, level in entries(node).items()}
    return _SHORTHANDS.get(scalar(node))


def _requests(library: Library, callee: Workflow) -> Iterator[_Request]:
    """Yield what each job of a called workflow asks for. One that states nothing asks for what its own callee does."""
    reached = [callee]
    for workflow in reached:
        for job in workflow.jobs:
            stated = _stated(workflow, job)
            inner = library.callee(workflow, job)
            if stated is not None:
                yield _Request(workflow=workflow, job=job, permissions=stated)
            elif inner and inner not in reached:
                reached.append(inner)


def _lacking(asked: Permissions, granted: Permissions) -> Iterator[str]:
    """Yield each permission that is asked for and not granted, as a workflow spells it."""
    for scope, level in asked.items():
        allowed = granted.get(scope, granted.get(_EVERY_OTHER_SCOPE, "none"))
        if not _is_higher(level, allowed):
            continue
        if scope == _EVERY_OTHER_SCOPE:
            yield f"`{level}-all`"
        elif scope != "metadata":  # Every token may read that.
            yield f"`{scope}: {level}`"


def _is_higher(level: str, other: str) -> bool:
    if level not in _LEVELS or other not in _LEVELS:
        return False
    return _LEVELS.index(level) > _LEVELS.index(other)
