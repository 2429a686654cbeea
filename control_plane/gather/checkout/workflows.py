"""Reads GitHub Actions workflow files."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

import yaml

from control_plane.actions.workflow_file import (
    called_file,
    jobs_of,
    parse_yaml,
    scalar,
    steps_of,
)
from control_plane.common.files import read_bytes
from control_plane.errors import InputError
from control_plane.model.paths import ACTION_FILES, ROOT_ACTION, WORKFLOW_FOLDER


def read_yaml(path: Path) -> yaml.Node | None:
    return parse_yaml(read_bytes(path), str(path))


def workflow_names(root: Path) -> list[str]:
    """Return the names of the files in a checkout's folder of workflows."""
    folder = root / WORKFLOW_FOLDER
    if not os.path.isdir(folder):
        return []
    return sorted(os.listdir(folder))


def read_workflow(root: Path, name: str) -> yaml.Node | None:
    """Return a workflow of the checkout, or None if it is missing or so broken that GitHub would not start it."""
    path = root / WORKFLOW_FOLDER / name
    try:
        return read_yaml(path)
    except InputError:
        return None


def action_file(folder: Path) -> Path | None:
    """Return the file that makes a folder a local action, if it has one."""
    for name in ACTION_FILES:
        if os.path.isfile(folder / name):
            return folder / name
    return None


def reachable(root: Path, workflows: Iterable[str]) -> list[str]:
    """Return the workflows that these are or call, and the local actions that they use.

    A workflow is given by its name, and an action by its folder, ending in /. One that is missing still counts.
    """
    found = set()
    pending = list(workflows)
    while pending:
        name = pending.pop()
        if name in found:
            continue
        found.add(name)
        for job in jobs_of(read_used(root, name)):
            pending += used_by(root, job)
    return sorted(found)


def read_used(root: Path, name: str) -> yaml.Node | None:
    """Return a workflow, or the file of an action's folder, or None if it is missing."""
    path = action_file(root / name) if name.endswith("/") else root / WORKFLOW_FOLDER / name
    if path is None or not path.is_file():
        return None
    return read_yaml(path)


def used_by(root: Path, job: yaml.Node | None) -> list[str]:
    """Return the workflow that a job calls and the local actions that its steps use, named as in `reachable`."""
    names = [called_file(scalar(job, "uses"))]
    for uses in {scalar(step, "uses").strip() for step in steps_of(job)}:
        names += _action_folders(root, uses)
    return list(filter(None, names))


def _action_folders(root: Path, uses: str) -> list[str]:
    """Return the folder of the local action that a step uses. If the checkout lacks it, return the likely ones."""
    parts = posixpath.normpath(uses[2:]).split("/")
    if not uses.startswith(("./", "$/")) or parts[0] in ("", ".."):
        return []
    # The path starts at the workspace, and the job may have put its checkout in a subfolder of that.
    folders = ["/".join(parts[start:]) + "/" for start in range(len(parts))]
    for folder in folders:
        if action_file(root / folder):
            return [folder]
    if len(parts) == 1 and action_file(root / ROOT_ACTION):
        return [ROOT_ACTION]
    return folders[:2]
