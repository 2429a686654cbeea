"""Holds a trigger to what GitHub accepts. It starts no run of an invalid workflow, so the check would never come."""

from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.actions.events import FILTERS
from control_plane.errors import unknown
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.workflow.generate.cron import FIELD_COUNT, cron_problems

MAX_DISPATCH_INPUTS = 25
_PATHS = ("paths", "paths-ignore")
_KEYS_BESIDE_FILTERS = {"workflow_dispatch": ("inputs",), "workflow_call": ("inputs", "secrets")}
_INPUT_KEYS = ("description", "required", "default", "type", "options")
_INPUT_TYPES = {
    "workflow_call": ("string", "boolean", "number"),
    "workflow_dispatch": ("string", "boolean", "number", "choice", "environment"),
}


def trigger_problems(event: str, given: Any) -> Iterator[str]:
    """Yield a sentence for each thing that is wrong with what the pack gives for one event."""
    if event == "schedule":
        yield from _schedule_problems(given)
        return
    if not isinstance(given, dict):
        yield "It must be a table of filters, or {} for none."
        return
    if event in PULL_REQUEST_EVENTS and any(key in given for key in _PATHS):
        yield "A run that a path filter stops leaves the required check waiting. Use the pack's `ignore`."
        return

    known_keys = _KEYS_BESIDE_FILTERS.get(event) or FILTERS.get(event) or ("types",)
    for key in given:
        if key not in known_keys:
            yield unknown("key", key, known_keys)
    if event in _INPUT_TYPES:
        yield from _input_problems(event, given.get("inputs", {}))
    else:
        yield from _filter_problems(event, given)


def _schedule_problems(times: Any) -> Iterator[str]:
    if not isinstance(times, list) or not times or not all(map(_has_shape_of_a_time, times)):
        yield 'It needs times of five fields each, as in on.schedule = [{ cron = "0 2 * * *" }].'
        return
    for time in times:
        yield from cron_problems(time["cron"])


def _has_shape_of_a_time(time: Any) -> bool:
    if not isinstance(time, dict) or not time.keys() <= {"cron", "timezone"}:
        return False
    cron = time.get("cron")
    return isinstance(cron, str) and len(cron.split()) == FIELD_COUNT


def _filter_problems(event: str, filters: Mapping[str, Any]) -> Iterator[str]:
    for key, value in filters.items():
        names = value if isinstance(value, list) else [value]
        if not names or not all(name and isinstance(name, str) for name in names):
            yield f"`{key}` must be text, or a list of texts that is not empty."
        if f"{key}-ignore" in filters:
            yield f"GitHub does not take both `{key}` and `{key}-ignore`. Keep the first, and exclude with `!`."
    if event == "workflow_run" and "workflows" not in filters:
        yield 'It needs the workflows to follow, as in workflows = ["CI"].'


def _input_problems(event: str, inputs: Any) -> Iterator[str]:
    if not isinstance(inputs, dict) or not all(isinstance(described, dict) for described in inputs.values()):
        yield "Each of its `inputs` must be a table, or {} to take the pack's description."
        return
    if event == "workflow_dispatch" and len(inputs) > MAX_DISPATCH_INPUTS:
        yield f"It has {len(inputs)} inputs, and GitHub allows {MAX_DISPATCH_INPUTS}."
    if len({name.lower() for name in inputs}) < len(inputs):
        yield "GitHub takes inputs that differ only in case for one. Rename one of them."

    for name, described in inputs.items():
        for key in described:
            if key not in _INPUT_KEYS:
                yield f"The input {name} has an {unknown('key', key, _INPUT_KEYS)}"
        input_type = str(described.get("type", "string"))
        is_choice = input_type == "choice"
        if input_type not in _INPUT_TYPES[event]:
            yield f"The input {name} has an {unknown('type', input_type, _INPUT_TYPES[event])}"
        elif is_choice != bool(described.get("options")):
            yield f'The input {name} needs both type = "choice" and `options`, or neither.'
