"""Finds the workflows, local actions and scripts that each job group runs."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import yaml
from yaml.representer import SafeRepresenter

from control_plane.actions.workflow_file import entries, jobs_of, scalar, steps_of
from control_plane.errors import InputError
from control_plane.gather.checkout.workflows import read_used, read_workflow, used_by
from control_plane.model.paths import places_of
from control_plane.model.program import Program

_ANY_WORKFLOW_OR_ACTION = ".github/"


def used_paths(rules: Program, root: Path, running: str) -> dict[str, list[str]]:
    """Return each group's paths, at any depth of calls. Its job is in the pack, or in the running workflow."""
    contents = cache(partial(_contents, root))
    found: dict[str, set[str]] = {}
    for group, job in _jobs(rules, root, running):
        paths = found.setdefault(group, set())
        paths.update(_scripts(root, job))
        pending = used_by(root, job)
        seen = set()
        for name in pending:
            if name not in seen:
                seen.add(name)
                calls, own_paths = contents(name)
                pending += calls
                paths.update(own_paths)
    return {group: sorted(paths) for group, paths in found.items() if paths}


def _jobs(rules: Program, root: Path, running: str) -> Iterator[tuple[str, yaml.Node]]:
    """List each group with each job that does its work."""
    for group, job in rules.jobs.items():
        if job.steps:
            yield group, SafeRepresenter().represent_data(dict(job.steps))
    if not running:
        return
    described = rules.workflows.get(running)
    # One of these runs many groups, and only the pack's components can say which file is whose.
    platform_jobs = described.platform_jobs.values() if described else ()
    for name, node in entries(read_workflow(root, running), "jobs").items():
        if name in rules.jobs:
            yield name, node
        elif name not in platform_jobs:
            yield from ((group, node) for group in _groups_read_by(node) if group in rules.jobs)


def _groups_read_by(job: yaml.Node) -> list[str]:
    """Return the names of the outputs that a job's condition and matrix read, less the ending of a group's rows."""
    texts = [scalar(job, "if"), scalar(job, "strategy", "matrix"), scalar(job, "strategy", "matrix", "include")]
    return [name.removesuffix("_matrix") for name in re.findall(r"\.outputs\.([\w-]+)", " ".join(texts))]


def _contents(root: Path, name: str) -> tuple[list[str], list[str]]:
    """Return what a workflow or action calls, and its own paths with those of its scripts."""
    try:
        jobs = jobs_of(read_used(root, name))
    except InputError:
        return [], [*places_of(name), _ANY_WORKFLOW_OR_ACTION]
    calls = [called for job in jobs for called in used_by(root, job)]
    scripts = [script for job in jobs for script in _scripts(root, job)]
    return calls, [*places_of(name), *scripts]


def _scripts(root: Path, job: yaml.Node | None) -> set[str]:
    """Return the files of the checkout that a job's commands name by their whole path."""
    found = set()
    default_folder = scalar(job, "defaults", "run", "working-directory")
    for step in (job, *steps_of(job)):
        folder = scalar(step, "working-directory") or default_folder
        for word in set(re.findall(r"[\w./+@-]+", scalar(step, "run"))):
            path = posixpath.normpath(posixpath.join(folder, word))
            if not path.startswith(("/", "../")) and _is_file(root, path):
                found.add(path)
    return found


def _is_file(root: Path, path: str) -> bool:
    """Tell whether a word names a file, or is spelt like one. The change may have deleted it."""
    if os.path.exists(root / path):
        return os.path.isfile(root / path)
    return "/" in path and bool(posixpath.splitext(path)[1])
