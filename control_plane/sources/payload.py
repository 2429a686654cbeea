"""The parts of a GitHub event payload that the planner reads."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from control_plane.engine.facts import PULL_REQUEST_EVENTS
from control_plane.errors import InputError

T = TypeVar("T")
_KINDS = {str: "text", int: "a number", list: "a list", dict: "an object", bool: "true or false"}


@dataclass
class Payload:
    repository: str = ""
    action: str = ""
    label: str = ""  # The one that this event added or removed.
    number: int = 0
    labels: list[str] = field(default_factory=list)
    fork: bool = False
    changed_files: int = 0
    base_ref: str = ""
    head_ref: str = ""
    base_sha: str = ""
    head_sha: str = ""


def read_payload(event: str, data: Any, where: str) -> Payload:
    def get(path: str, default: T, root: Any = data) -> T:
        value = root
        for key in path.split("."):
            if value is not None and not isinstance(value, dict):
                raise InputError(f"{where}: expected an object with {path}; give the payload as GitHub wrote it")
            value = None if value is None else value.get(key)
        if value is not None and not isinstance(value, type(default)):
            raise InputError(f"{where}: {path} must be {_KINDS[type(default)]}; give the payload as GitHub wrote it")
        return default if value is None else value

    if not isinstance(data, dict):
        raise InputError(f"{where}: an event payload must be a JSON object")
    payload = Payload(get("repository.full_name", ""), get("action", ""), get("label.name", ""))
    section = "pull_request" if event in PULL_REQUEST_EVENTS else event
    if section in ("pull_request", "merge_group") and not isinstance(data.get(section), dict):
        raise InputError(f"{where}: it has no {section} object; give the payload of a {event} event")
    if section == "pull_request":
        labels: list[Any] = get("pull_request.labels", [])
        payload.labels = [get("name", "", label) for label in labels]
        payload.number = get("pull_request.number", 0) or get("number", 0)
        payload.changed_files = get("pull_request.changed_files", 0)
        payload.base_ref, payload.base_sha = (get("pull_request.base.ref", ""), get("pull_request.base.sha", ""))
        payload.head_ref, payload.head_sha = (get("pull_request.head.ref", ""), get("pull_request.head.sha", ""))
        payload.repository = get("pull_request.base.repo.full_name", payload.repository)
        # The head repository is null once a fork is deleted.
        source = get("pull_request.head.repo.full_name", "")
        payload.fork = not source or source.lower() != payload.repository.lower()
    elif section == "merge_group":
        payload.base_ref = get("merge_group.base_ref", "").removeprefix("refs/heads/")
        payload.base_sha, payload.head_sha = get("merge_group.base_sha", ""), get("merge_group.head_sha", "")
    elif section == "push":
        ref = get("ref", "")
        payload.base_ref = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
        payload.base_sha, payload.head_sha = get("before", ""), get("after", "")
    return payload
