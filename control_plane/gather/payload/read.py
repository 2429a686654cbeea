"""Reads the payload of any GitHub event into one flat value."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from control_plane.common.environment import Environment
from control_plane.common.files import parse_json, read_bytes
from control_plane.errors import InputError
from control_plane.gather.payload.models import (
    Event,
    MergeGroupEvent,
    PullRequestEvent,
    RefEvent,
    ReleaseEvent,
    WorkflowRunEvent,
)
from control_plane.model.base import parse
from control_plane.model.facts import DIFF_EVENTS, MERGE_QUEUE, PULL_REQUEST_EVENTS

BRANCHES = "refs/heads/"
TAGS = "refs/tags/"

_ACTIONS_WITH_NEW_CODE = ("", "opened", "reopened", "synchronize", "closed")
_WORKFLOW_REFERENCE = re.compile(
    r"(?P<repository>[^/]+/[^/]+)/\.github/workflows/(?P<file>[^/]+?\.ya?ml)(@.*)?", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Payload:
    """What the planner needs from an event. A field that the event does not have is empty."""

    repository: str = ""
    action: str = ""
    label: str = ""  # The one that this event added or removed.
    number: int = 0
    labels: list[str] = field(default_factory=list)
    fork: bool = False
    draft: bool = False
    actor: str = ""
    tag: str = ""
    changed_files: int = 0
    base_ref: str = ""
    head_ref: str = ""
    base_sha: str = ""
    head_sha: str = ""
    source: str = ""  # The repository that a pull request comes from.
    may_be_idle: bool = False  # The event is about a pull request, and brings it no new code.
    closed: bool = False  # The pull request is closed or merged.
    merged: bool = False
    retargeted: bool = False  # This event changed the pull request's base branch.
    old_base_sha: str = ""  # The base commit before that change.
    queue_branch: str = ""  # The branch that a merge queue made for the group.
    default_branch: str = ""

    def as_facts(self) -> dict[str, Any]:
        """Return the fields that are facts of the same name."""
        names = ("labels", "repository", "fork", "draft", "actor", "tag", "head_ref", "base_ref")
        return {name: getattr(self, name) for name in names}


def name_under(prefix: str, ref: str) -> str:
    """Return the short name of a ref, or empty text if the ref is not under this prefix."""
    if not ref.startswith(prefix):
        return ""
    return ref.removeprefix(prefix)


def own_workflow(reference: str, repository: str) -> str:
    """Return the running workflow's file name, or empty text if another repository holds it, as with a ruleset."""
    found = _WORKFLOW_REFERENCE.fullmatch(reference.strip())
    if not found:
        return ""
    if repository and repository.lower() != found["repository"].lower():
        return ""
    return found["file"]


def workflow_to_plan(environment: Environment, repository: str) -> str:
    """Return the file name of the workflow that the step names, or else of the running one."""
    return environment.adopted_workflow.rpartition("/")[2] or own_workflow(environment.workflow_ref, repository)


def is_called_workflow(environment: Environment) -> bool:
    """Tell whether the step stands in an adopted workflow that another has called. GitHub names the caller."""
    if not environment.workflow_ref:
        return False
    repository = environment.repository
    return workflow_to_plan(environment, repository) != own_workflow(environment.workflow_ref, repository)


def load_payload(event: str, environment: Environment) -> Payload:
    """Read the payload of the running event. An event that has no diff can do without one."""
    path = environment.event_path
    is_required = event in DIFF_EVENTS
    if not path and is_required:
        raise InputError(f"GITHUB_EVENT_PATH is not set; point it at the payload of the {event} event")
    if not path:
        return Payload()
    content = read_bytes(path, "event payload")
    if not content.strip() and not is_required:
        return Payload()
    where = f"the event payload {path}"
    return read_payload(event, parse_json(content, where), where)


def read_payload(event: str, data: Any, where: str) -> Payload:
    """Check the parsed payload of an event, and take from it what the planner needs."""
    if not isinstance(data, dict):
        raise InputError(f"{where}: an event payload must be a JSON object")
    if event in PULL_REQUEST_EVENTS:
        _require_object("pull_request", data, event, where)
        return _from_pull_request(parse(PullRequestEvent, data, where))
    if event.startswith("pull_request") and data.get("pull_request") is not None:
        return _from_review(parse(PullRequestEvent, data, where))
    if event == MERGE_QUEUE:
        _require_object("merge_group", data, event, where)
        return _from_merge_group(parse(MergeGroupEvent, data, where))
    if event == "push":
        return _from_push(parse(RefEvent, data, where))
    if event == "workflow_dispatch":
        return _from_dispatch(parse(RefEvent, data, where))
    if event == "create":
        return _from_creation(parse(RefEvent, data, where))
    if event == "release":
        return _from_release(parse(ReleaseEvent, data, where))
    if event == "workflow_run":
        return _from_workflow_run(parse(WorkflowRunEvent, data, where))
    return _from_any_event(parse(Event, data, where))


def _require_object(key: str, data: dict[str, Any], event: str, where: str) -> None:
    if not isinstance(data.get(key), dict):
        raise InputError(f"{where}: it has no {key} object; give the payload of a {event} event")


def _from_any_event(event: Event) -> Payload:
    return Payload(
        repository=event.repository.full_name,
        default_branch=event.repository.default_branch,
        action=event.action,
        actor=event.sender.login,
    )


def _from_review(event: PullRequestEvent) -> Payload:
    """Take what every event about a pull request says of it. The labels do not count for a review."""
    pull = event.pull_request
    repository = pull.base.repo.full_name or event.repository.full_name
    source = pull.head.repo.full_name
    return replace(
        _from_any_event(event),
        number=pull.number or event.number,
        changed_files=pull.changed_files,
        draft=pull.draft,
        actor=event.sender.login or pull.user.login,
        base_ref=pull.base.ref,
        base_sha=pull.base.sha,
        head_ref=pull.head.ref,
        head_sha=pull.head.sha,
        repository=repository,
        source=source,
        fork=not source or source.lower() != repository.lower(),
    )


def _from_pull_request(event: PullRequestEvent) -> Payload:
    payload = replace(
        _from_review(event),
        labels=[label.name for label in event.pull_request.labels],
        label=event.label.name,
        closed="closed" in (event.action, event.pull_request.state),
        merged=event.pull_request.merged,
    )
    if event.changes.base:
        return replace(payload, retargeted=True, old_base_sha=event.changes.base.sha.value)
    return replace(payload, may_be_idle=event.action not in _ACTIONS_WITH_NEW_CODE)


def _from_merge_group(event: MergeGroupEvent) -> Payload:
    group = event.merge_group
    return replace(
        _from_any_event(event),
        base_ref=group.base_ref.removeprefix(BRANCHES),
        base_sha=group.base_sha,
        head_sha=group.head_sha,
        queue_branch=group.head_ref.removeprefix(BRANCHES),
    )


def _from_push(event: RefEvent) -> Payload:
    return replace(
        _from_any_event(event),
        base_ref=name_under(BRANCHES, event.ref),
        tag=name_under(TAGS, event.ref),
        base_sha=event.before,
        head_sha=event.after,
    )


def _from_dispatch(event: RefEvent) -> Payload:
    return replace(_from_any_event(event), tag=name_under(TAGS, event.ref))


def _from_creation(event: RefEvent) -> Payload:
    payload = _from_any_event(event)
    if event.ref_type == "tag":
        return replace(payload, tag=event.ref)
    return payload


def _from_release(event: ReleaseEvent) -> Payload:
    return replace(_from_any_event(event), tag=event.release.tag_name)


def _from_workflow_run(event: WorkflowRunEvent) -> Payload:
    payload = _from_any_event(event)
    source = event.workflow_run.head_repository
    if source and source.full_name:
        return replace(payload, fork=source.full_name.lower() != payload.repository.lower())
    return payload
