"""Reads GitHub Actions workflow files."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.yaml_nodes import compose
from control_plane.common.files import MAX_NESTING, read_text
from control_plane.errors import InputError
from control_plane.model.paths import ACTION_FILES, ROOT_ACTION, WORKFLOW_FOLDER

MAX_WORKFLOW_BYTES = 2**20


def parse_yaml(text: str, where: str) -> yaml.Node | None:
    try:
        if len(text) > MAX_WORKFLOW_BYTES:
            raise InputError(f"{where}: larger than 1 MiB; split it")
        node = compose(text, where, max_nesting=MAX_NESTING)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(f"{where}:{mark.line + 1 if mark else 1}: not valid YAML: {problem}") from None
    return node


def read_workflow(root: Path, name: str) -> yaml.Node | None:
    """Return a workflow of the checkout, or None if it is missing or so broken that GitHub would not start it."""
    path = root / WORKFLOW_FOLDER / name
    try:
        return parse_yaml(read_text(path), str(path))
    except InputError:
        return None


def action_file(folder: Path) -> Path | None:
    return next((folder / name for name in ACTION_FILES if os.path.isfile(folder / name)), None)


def entries(node: Any, *path: str) -> dict[str, yaml.Node]:
    """The mapping at `path`, or nothing if there is none."""
    node = child(node, *path)
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def child(node: Any, *path: str) -> yaml.Node | None:
    for key in path:
        node = entries(node).get(key)
    return node if isinstance(node, yaml.Node) else None


def items(node: Any, *path: str) -> list[yaml.Node]:
    node = child(node, *path)
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def scalar(node: Any, *path: str) -> str:
    node = child(node, *path)
    return node.value if isinstance(node, yaml.ScalarNode) else ""


def called_file(uses: str) -> str:
    found = re.fullmatch(r"(?:[.$]|[\w.-]+/[\w.-]+)/\.github/workflows/([^/@]+)(@.*)?", uses.strip())
    return found[1] if found else ""


def reachable(root: Path, workflows: Iterable[str]) -> list[str]:
    """The workflows that these are or call, by name, and the local actions that they use, as folders ending in /.

    One that is called but missing still counts.
    """
    found, pending = set(), list(workflows)
    while pending:
        if (name := pending.pop()) in found:
            continue
        found.add(name)
        for job in jobs_of(read_used(root, name)):
            pending += used_by(root, job)
    return sorted(found)


def read_used(root: Path, name: str) -> yaml.Node | None:
    """Return a workflow, or the file of an action's folder, or None if it is missing."""
    path = action_file(root / name) if name.endswith("/") else root / WORKFLOW_FOLDER / name
    return parse_yaml(read_text(path), str(path)) if path and path.is_file() else None


def jobs_of(document: yaml.Node | None) -> list[yaml.Node | None]:
    """Return a workflow's jobs, or the part of an action that holds its steps."""
    return [*entries(document, "jobs").values(), child(document, "runs")]


def steps_of(job: yaml.Node | None) -> list[yaml.Node]:
    """Return a job's steps, with those that are grouped under `parallel`."""
    steps = items(job, "steps")
    seen = set(map(id, steps))  # An alias can repeat a step many times.
    for step in steps:
        inner = [own for own in items(step, "parallel") if id(own) not in seen]
        seen.update(map(id, inner))
        steps += inner
    return steps


def used_by(root: Path, job: yaml.Node | None) -> list[str]:
    """Return the workflow that a job calls and the local actions that its steps use, named as in `reachable`."""
    names = [called_file(scalar(job, "uses"))]
    for uses in {scalar(step, "uses").strip() for step in steps_of(job)}:
        names += _action_folders(root, uses)
    return list(filter(None, names))


def _action_folders(root: Path, uses: str) -> list[str]:
    parts = posixpath.normpath(uses[2:]).split("/")
    if not uses.startswith(("./", "$/")) or parts[0] in ("", ".."):
        return []
    # The path starts at the workspace, and the job may have put its checkout in a subfolder of that.
    at_root = [ROOT_ACTION] if len(parts) == 1 else []
    folders = ["/".join(parts[start:]) + "/" for start in range(len(parts))]
    return next(([folder] for folder in (*folders, *at_root) if action_file(root / folder)), folders[:2])
