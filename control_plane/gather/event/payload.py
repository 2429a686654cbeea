"""The parts of a GitHub event payload that the planner reads."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from control_plane.common.environment import Environment
from control_plane.common.files import parse_json, read_text
from control_plane.errors import InputError
from control_plane.model.facts import DIFF_EVENTS, PULL_REQUEST_EVENTS

T = TypeVar("T")
_NEW_CODE = ("", "opened", "reopened", "synchronize", "closed")
_KINDS = {str: "text", int: "a number", list: "a list", dict: "an object", bool: "true or false"}


@dataclass(frozen=True, kw_only=True)
class Payload:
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
    retargeted: bool = False  # This event changed the pull request's base branch.
    old_base_sha: str = ""  # The base commit before that change.
    queue_branch: str = ""  # The branch that a merge queue made for the group.
    default_branch: str = ""

    def as_facts(self) -> dict[str, Any]:
        names = ("labels", "repository", "fork", "draft", "actor", "tag", "head_ref", "base_ref")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class _Fields:
    data: Any
    where: str

    def get(self, path: str, default: T) -> T:
        """The value at a dotted path, which must be of the default's type."""
        value, fix = self.data, "give the payload as GitHub wrote it"
        for key in path.split("."):
            if value is not None and not isinstance(value, dict):
                raise InputError(f"{self.where}: expected an object with {path}; {fix}")
            value = None if value is None else value.get(key)
        if value is not None and not isinstance(value, type(default)):
            raise InputError(f"{self.where}: {path} must be {_KINDS[type(default)]}; {fix}")
        return default if value is None else value


def name_under(prefix: str, ref: str) -> str:
    return ref.removeprefix(prefix) if ref.startswith(prefix) else ""


def own_workflow(reference: str, repository: str) -> str:
    """The running workflow's file name, or "" if another repository holds it, as one that a ruleset requires."""
    found = re.fullmatch(r"([^/]+/[^/]+)/\.github/workflows/([^/]+?\.ya?ml)(@.*)?", reference.strip(), re.IGNORECASE)
    return found[2] if found and repository.lower() in ("", found[1].lower()) else ""


def load_payload(event: str, environment: Environment) -> Payload:
    if not (path := environment.event_path):
        if event in DIFF_EVENTS:
            raise InputError(f"GITHUB_EVENT_PATH is not set; point it at the payload of the {event} event")
        return Payload()
    text = read_text(path, "event payload")
    if not text.strip() and event not in DIFF_EVENTS:
        return Payload()
    where = f"the event payload {path}"
    return read_payload(event, parse_json(text, where), where)


def read_payload(event: str, data: Any, where: str) -> Payload:
    if not isinstance(data, dict):
        raise InputError(f"{where}: an event payload must be a JSON object")
    fields = _Fields(data=data, where=where)
    get = fields.get
    payload = Payload(
        repository=get("repository.full_name", ""), action=get("action", ""), actor=get("sender.login", "")
    )
    section = "pull_request" if event in PULL_REQUEST_EVENTS else event
    if section in ("pull_request", "merge_group") and not isinstance(data.get(section), dict):
        raise InputError(f"{where}: it has no {section} object; give the payload of a {event} event")
    if event.startswith("pull_request") and "pull_request" in data:  # A review has one too.
        payload = _with_pull_request(payload, fields)
    if section == "pull_request":
        labels: list[Any] = get("pull_request.labels", [])
        retargeted = bool(get("changes.base", {}))
        payload = replace(
            payload,
            labels=[_Fields(data=label, where=where).get("name", "") for label in labels],
            label=get("label.name", ""),
            may_be_idle=payload.action not in _NEW_CODE and not retargeted,
            closed=payload.action == "closed" or get("pull_request.state", "") == "closed",
            retargeted=retargeted,
            old_base_sha=get("changes.base.sha.from", ""),
        )
    elif event == "merge_group":
        payload = replace(
            payload,
            base_ref=get("merge_group.base_ref", "").removeprefix("refs/heads/"),
            base_sha=get("merge_group.base_sha", ""),
            head_sha=get("merge_group.head_sha", ""),
            queue_branch=get("merge_group.head_ref", "").removeprefix("refs/heads/"),
        )
    elif event == "push":
        branch = name_under("refs/heads/", get("ref", ""))
        payload = replace(payload, base_ref=branch, base_sha=get("before", ""), head_sha=get("after", ""))
    elif event == "workflow_run":
        source = get("workflow_run.head_repository.full_name", payload.repository)
        payload = replace(payload, fork=source.lower() != payload.repository.lower())
    return replace(payload, tag=_tag(event, fields), default_branch=get("repository.default_branch", ""))


def _with_pull_request(payload: Payload, fields: _Fields) -> Payload:
    get = fields.get
    repository = get("pull_request.base.repo.full_name", payload.repository)
    source = get("pull_request.head.repo.full_name", "")  # It is null once a fork is deleted.
    return replace(
        payload,
        number=get("pull_request.number", 0) or get("number", 0),
        changed_files=get("pull_request.changed_files", 0),
        draft=get("pull_request.draft", False),
        actor=payload.actor or get("pull_request.user.login", ""),
        base_ref=get("pull_request.base.ref", ""),
        base_sha=get("pull_request.base.sha", ""),
        head_ref=get("pull_request.head.ref", ""),
        head_sha=get("pull_request.head.sha", ""),
        repository=repository,
        source=source,
        fork=not source or source.lower() != repository.lower(),
    )


def _tag(event: str, fields: _Fields) -> str:
    if event == "release":
        return fields.get("release.tag_name", "")
    if event == "create" and fields.get("ref_type", "") == "tag":
        return fields.get("ref", "")
    return name_under("refs/tags/", fields.get("ref", "")) if event in ("push", "workflow_dispatch") else ""
