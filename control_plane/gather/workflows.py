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
        path = action_file(root / name) if name.endswith("/") else root / WORKFLOW_FOLDER / name
        if path and path.is_file():
            document = parse_yaml(read_text(path), str(path))
            jobs = [*entries(document, "jobs").values(), child(document, "runs")]
            pending += filter(None, (called_file(scalar(job, "uses")) for job in jobs))
            for uses in {scalar(step, "uses").strip() for job in jobs for step in items(job, "steps")}:
                pending += _action_folders(root, uses)
    return sorted(found)


def _action_folders(root: Path, uses: str) -> list[str]:
    parts = posixpath.normpath(uses[2:]).split("/")
    if not uses.startswith(("./", "$/")) or parts[0] in ("", ".."):
        return []
    # The path starts at the workspace, and the job may have put its checkout in a subfolder of that.
    at_root = [ROOT_ACTION] if len(parts) == 1 else []
    folders = ["/".join(parts[start:]) + "/" for start in range(len(parts))]
    return next(([folder] for folder in (*folders, *at_root) if action_file(root / folder)), folders[:2])
