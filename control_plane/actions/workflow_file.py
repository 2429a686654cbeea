"""Reads the parts of a workflow file, or of an action's file. Each part is a YAML node, which knows its line.

A part that is missing, or has another shape than the one asked for, reads as empty.
"""

import re
from typing import Any

import yaml

from control_plane.actions.yaml_nodes import compose
from control_plane.common.files import MAX_NESTING
from control_plane.errors import InputError

MAX_WORKFLOW_BYTES = 2**20
_CALLED_WORKFLOW = re.compile(r"(?:[.$]|[\w.-]+/[\w.-]+)/\.github/workflows/(?P<file>[^/@]+)(@.*)?")


def parse_yaml(content: str | bytes, where: str) -> yaml.Node | None:
    """Parse the content of a file. `where` names the file in errors."""
    if len(content) > MAX_WORKFLOW_BYTES:
        raise InputError(f"{where}: larger than 1 MiB; split it")
    try:
        return compose(content, where, max_nesting=MAX_NESTING)
    except yaml.reader.ReaderError as error:
        raise InputError(f"{where}: not valid YAML: {error.reason}; save the file as UTF-8 text") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", error)
        line = mark.line + 1 if mark else 1
        raise InputError(f"{where}:{line}: not valid YAML: {problem}") from None


def child(node: Any, *path: str) -> yaml.Node | None:
    """Return the node that the keys in `path` lead to."""
    for key in path:
        node = entries(node).get(key)
    return node if isinstance(node, yaml.Node) else None


def entries(node: Any, *path: str) -> dict[str, yaml.Node]:
    """Return the mapping at `path`."""
    node = child(node, *path)
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}


def items(node: Any, *path: str) -> list[yaml.Node]:
    """Return the list at `path`."""
    node = child(node, *path)
    if not isinstance(node, yaml.SequenceNode):
        return []
    return list(node.value)


def scalar(node: Any, *path: str) -> str:
    """Return the text at `path`."""
    node = child(node, *path)
    return node.value if isinstance(node, yaml.ScalarNode) else ""


def scalars(node: Any, *path: str) -> dict[str, str]:
    """Return the mapping at `path`, with each value as text."""
    return {key: scalar(value) for key, value in entries(node, *path).items()}


def one_or_many(node: Any, *path: str) -> list[str]:
    """Return the texts of the list at `path`, or a lone text as a list."""
    texts = [scalar(item) for item in items(node, *path)] or [scalar(node, *path)]
    return list(filter(None, texts))


def needs_of(job: yaml.Node | None) -> list[str]:
    """Return a job's `needs` as they are spelt."""
    return one_or_many(job, "needs")


def action_of(step: yaml.Node | None) -> str:
    """Return the action that a step uses, in lower case and without its version."""
    return scalar(step, "uses").partition("@")[0].strip().lower()


def events_of(document: yaml.Node | None) -> list[str]:
    """Return the events that start a workflow, whether `on` is one name, a list or a mapping."""
    on = child(document, "on")
    names = [scalar(on), *map(scalar, items(on)), *entries(on)]
    return [name for name in names if name]


def jobs_of(document: yaml.Node | None) -> list[yaml.Node | None]:
    """Return a workflow's jobs, or the part of an action that holds its steps."""
    return [*entries(document, "jobs").values(), child(document, "runs")]


def steps_of(job: yaml.Node | None) -> list[yaml.Node]:
    """Return a job's steps, with those that are grouped under `parallel`."""
    steps = items(job, "steps")
    seen = set(map(id, steps))  # An alias can repeat a step many times.
    for step in steps:
        inner = [grouped for grouped in items(step, "parallel") if id(grouped) not in seen]
        seen.update(map(id, inner))
        steps += inner
    return steps


def called_file(uses: str) -> str:
    """Return the file name of the workflow that a job's `uses` calls, or empty text if it calls none."""
    found = _CALLED_WORKFLOW.fullmatch(uses.strip())
    return found["file"] if found else ""
