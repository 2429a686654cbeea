"""Holds a trigger to what GitHub accepts. It starts no run of an invalid workflow, so the check would never come."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.errors import nearest, unknown
from control_plane.model.facts import PULL_REQUEST_EVENTS

MAX_DISPATCH_INPUTS = 25
_BRANCHES, _PATHS = ("branches", "branches-ignore"), ("paths", "paths-ignore")
_KEYS = dict.fromkeys(PULL_REQUEST_EVENTS, ("types", *_BRANCHES)) | {
    "push": (*_BRANCHES, "tags", "tags-ignore", *_PATHS),
    "merge_group": ("types", *_BRANCHES),
    "workflow_run": ("workflows", "types", *_BRANCHES),
    "workflow_dispatch": ("inputs",),
    "workflow_call": ("inputs", "secrets"),
    "image_version": ("names", "versions", "types"),
}
_PULL_REQUEST_TYPES = (
    *("assigned", "auto_merge_disabled", "auto_merge_enabled", "closed", "converted_to_draft", "demilestoned"),
    *("dequeued", "edited", "enqueued", "labeled", "locked", "milestoned", "opened", "ready_for_review", "reopened"),
    *("review_request_removed", "review_requested", "synchronize", "unassigned", "unlabeled", "unlocked"),
)
_INPUT_KEYS = ("description", "required", "default", "type", "options")
_PLAIN_TYPES = ("string", "boolean", "number")
_INPUT_TYPES = {"workflow_call": _PLAIN_TYPES, "workflow_dispatch": (*_PLAIN_TYPES, "choice", "environment")}


def trigger_problems(event: str, given: Any) -> Iterator[str]:
    if event == "schedule":
        if not (given and isinstance(given, list) and all(map(_is_time, given))):
            yield 'It needs times of five fields each, as in on.schedule = [{ cron = "0 2 * * *" }].'
    elif not isinstance(given, dict):
        yield "It must be a table of filters, or {} for none."
    elif event in PULL_REQUEST_EVENTS and given.keys() & {*_PATHS}:
        yield "A run that a path filter stops leaves the required check waiting. Use the pack's `ignore`."
    else:
        keys = _KEYS.get(event, ("types",))
        yield from (unknown("key", key, keys) for key in given if key not in keys)
        yield from _input_problems(event, given) if event in _INPUT_TYPES else _filter_problems(event, given)


def _is_time(item: Any) -> bool:
    is_table = isinstance(item, dict) and item.keys() <= {"cron", "timezone"}
    return is_table and bool(re.fullmatch(r"[\w*,/-]+( +[\w*,/-]+){4}", str(item.get("cron"))))


def _filter_problems(event: str, given: Mapping[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        names = value if isinstance(value, list) else [value]
        if not names or not all(name and isinstance(name, str) for name in names):
            yield f"`{key}` must be text, or a list of texts that is not empty."
        elif key == "types" and event in PULL_REQUEST_EVENTS:
            # GitHub adds types now and then, so only a name that looks like a slip is refused.
            slips = (name for name in names if nearest(name, _PULL_REQUEST_TYPES) not in ("", name))
            yield from (unknown("type", name, _PULL_REQUEST_TYPES) for name in slips)
        if f"{key}-ignore" in given:
            yield f"GitHub does not take both `{key}` and `{key}-ignore`. Keep the first, and exclude with `!`."
    if event == "workflow_run" and "workflows" not in given:
        yield 'It needs the workflows to follow, as in workflows = ["CI"].'


def _input_problems(event: str, given: Mapping[str, Any]) -> Iterator[str]:
    inputs, types = given.get("inputs", {}), _INPUT_TYPES[event]
    if not isinstance(inputs, dict) or not all(isinstance(own, dict) for own in inputs.values()):
        yield "Each of its `inputs` must be a table, or {} to take the pack's description."
        return
    if event == "workflow_dispatch" and len(inputs) > MAX_DISPATCH_INPUTS:
        yield f"It has {len(inputs)} inputs, and GitHub allows {MAX_DISPATCH_INPUTS}."
    for name, own in inputs.items():
        yield from (f"The input {name} has an {unknown('key', k, _INPUT_KEYS)}" for k in own if k not in _INPUT_KEYS)
        if (kind := str(own.get("type", "string"))) not in types:
            yield f"The input {name} has an {unknown('type', kind, types)}"
        elif (kind == "choice") != bool(own.get("options")):
            yield f'The input {name} needs both type = "choice" and `options`, or neither.'
