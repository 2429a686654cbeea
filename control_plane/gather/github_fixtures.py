"""Turns raw event payloads, and the output of `gh pr view`, into the keys of a fixture."""

import re
from typing import Any

from control_plane.errors import InputError, clip
from control_plane.gather.payload import read_payload
from control_plane.model.program import Program
from control_plane.model.stated_facts import Facts

_GH_FILE_LIMIT = 100
_PUSH_COMMIT_LIMIT = 2048
# A payload does not name its event, so the first entry whose keys it has tells.
_MARKS = (
    ("pull_request review", "pull_request_review"),
    ("pull_request comment", "pull_request_review_comment"),
    ("issue comment", "issue_comment"),
    ("discussion comment", "discussion_comment"),
    *((key, key) for key in ("pull_request", "merge_group", "schedule", "release", "discussion", "registry_package")),
    *((key, key) for key in ("deployment_status", "deployment", "check_run", "check_suite", "workflow_run")),
    ("before", "push"),
    ("issue", "issues"),
    ("client_payload", "repository_dispatch"),
    ("ref_type master_branch", "create"),
    ("ref_type", "delete"),
    ("workflow", "workflow_dispatch"),
    ("inputs ref", "workflow_dispatch"),
)

_EXPECTATIONS = ("expect", "expect_rows", "expect_no_rows", "expect_outputs", "expect_warnings")


def from_payload(where: str, data: dict[str, Any], rules: Program, named_event: str) -> dict[str, Any] | None:
    """`named_event` serves a payload whose keys do not tell."""
    event = next((event for keys, event in _MARKS if {*keys.split()} <= data.keys()), "")
    if not event and isinstance(data.get("sender"), dict) and not (event := named_event.strip().lower()):
        raise InputError(f"{where}: this payload does not show which event it is of; name it with --event")
    if not event or (event == "workflow_dispatch" and "changed_paths" in data):
        return None
    payload = read_payload(event, data, where)
    fields = {name: value for name, value in payload.as_facts().items() if value != ""} | {"event": event}
    fields["sha"] = payload.head_sha if re.fullmatch("[0-9a-f]{40}", payload.head_sha) else None
    if event == "push" and not payload.tag:
        fields |= _pushed_paths(data)
    elif event == "workflow_dispatch" and isinstance(inputs := data.get("inputs"), dict):
        fields["inputs"] = {name: value for name, value in inputs.items() if name.lower() in rules.inputs}
        if others := [clip(name, 80) for name in inputs if name not in fields["inputs"]]:
            fields["warnings"] = [f"the rules do not read these dispatch inputs: {', '.join(others)}"]
    return fields


def _pushed_paths(data: dict[str, Any]) -> dict[str, Any]:
    """A webhook lists each commit's files; the payload in Actions does not."""
    commits = data.get("commits")
    if not isinstance(commits, list) or not 0 < len(commits) < _PUSH_COMMIT_LIMIT:
        return {}
    lists = [c.get(key) if isinstance(c, dict) else None for c in commits for key in ("added", "removed", "modified")]
    if data.get("forced") or data.get("created") or not all(isinstance(paths, list) for paths in lists):
        return {}
    return {"changed_paths": [path for paths in lists for path in paths or ()] or None}


def from_gh(where: str, data: dict[str, Any]) -> dict[str, Any] | None:
    """`data` has its keys in lower case."""
    files, labels = data.get("files"), data.get("labels")
    if files is None and not (isinstance(labels, list) and all(isinstance(label, dict) for label in labels)):
        return None
    if files is None and data.keys() & {*Facts.model_fields, "description", *_EXPECTATIONS} - {"labels"}:
        return None
    login = author.get("login") if isinstance(author := data.get("author"), dict) else None
    fields = {
        "event": "pull_request",
        "labels": labels,
        "fork": data.get("iscrossrepository"),
        "draft": data.get("isdraft"),
        # gh writes app/NAME for the account that Actions calls NAME[bot].
        "actor": re.sub("^app/(.+)", r"\1[bot]", login) if isinstance(login, str) else None,
        "head_ref": data.get("headrefname"),
        "base_ref": data.get("baserefname"),
        "sha": data.get("headrefoid"),
    }
    return fields if files is None else fields | _gh_paths(where, files, data.get("changedfiles"))


def _gh_paths(where: str, files: Any, total: Any) -> dict[str, Any]:
    if not isinstance(files, list) or not all(isinstance(f, dict) and isinstance(f.get("path"), str) for f in files):
        raise InputError(f"{where}: each of `files` needs a `path`, as `gh pr view --json labels,files` gives")
    if total > len(files) if isinstance(total, int) else len(files) == _GH_FILE_LIMIT:
        cause = f"gh lists at most {_GH_FILE_LIMIT} files"
    elif any(file.get("changeType") == "RENAMED" for file in files):
        cause = "gh leaves out the old name of a renamed file"
    else:
        found = {"changed_paths": [file["path"] for file in files]}
        if all(file.get("changeType") for file in files):
            found["added_paths"] = [file["path"] for file in files if file["changeType"] in ("ADDED", "COPIED")]
            found["deleted_paths"] = [file["path"] for file in files if file["changeType"] == "DELETED"]
        return found
    return {"warnings": [f"the changed paths are unknown: {cause}; use --pr"]}
