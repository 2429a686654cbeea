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


def read_workflow(root: Path, name: str) -> yaml.Node | None:
    """Return a workflow of the checkout, or None if it is missing or so broken that GitHub would not start it."""
    path = root / WORKFLOW_FOLDER / name
    try:
        return read_yaml(path)
    except InputError:
        return None


def action_file(folder: Path) -> Path | None:
    return next((folder / name for name in ACTION_FILES if os.path.isfile(folder / name)), None)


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
    return read_yaml(path) if path and path.is_file() else None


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
