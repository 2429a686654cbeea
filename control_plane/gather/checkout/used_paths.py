"""Finds the workflows, local actions and scripts that each job group runs."""

import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import yaml
from yaml.representer import SafeRepresenter

from control_plane.actions.guarded_jobs import groups_of_guards
from control_plane.actions.workflow_file import child, entries, jobs_of, scalar
from control_plane.errors import InputError
from control_plane.gather.checkout.named_files import named_files
from control_plane.gather.checkout.workflows import read_used, read_workflow, used_by
from control_plane.model.expressions import Entry, Ref, inner_parts
from control_plane.model.paths import places_of
from control_plane.model.program import Job, Program

_ANY_WORKFLOW_OR_ACTION = ".github/"
_OUTPUT_OR_GROUP = re.compile(r"\.(?:outputs|jobs)(?:\.|\[')([\w-]+)")


def used_paths(rules: Program, root: Path, running: str) -> dict[str, list[str]]:
    """Return each group's paths, at any depth of calls. Its job is in the pack, or in the running workflow."""
    contents = cache(partial(_contents, root))
    workflow = read_workflow(root, running) if running else None
    shared_settings = _shared_settings(workflow)
    found: dict[str, set[str]] = {}
    for group, job in _jobs(rules, running, workflow):
        paths = found.setdefault(group, set())
        paths.update(named_files(root, [job, *shared_settings]))
        pending = used_by(root, job)
        seen = set()
        for name in pending:
            if name not in seen:
                seen.add(name)
                calls, own_paths = contents(name)
                pending += calls
                paths.update(own_paths)
    return {group: sorted(paths) for group, paths in found.items() if paths}


def _jobs(rules: Program, running: str, workflow: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    """List each group with each job that does its work."""
    for group, job in rules.jobs.items():
        if job.steps:
            yield group, SafeRepresenter().represent_data({**job.steps, "row": _row_texts(rules, job)})
    if rules.has_adopted(running):
        for name, group in groups_of_guards(workflow, rules.jobs).items():
            yield group, entries(workflow, "jobs")[name]
        return
    described = rules.workflows.get(running)
    # One of these runs many groups, and only the pack's components can say which file is whose.
    platform_jobs = described.platform_jobs.values() if described else ()
    for name, node in entries(workflow, "jobs").items():
        if name in rules.jobs:
            yield name, node
        elif name not in platform_jobs:
            yield from ((group, node) for group in groups_read_by(rules, node))


def groups_read_by(rules: Program, job: yaml.Node) -> list[str]:
    """Return the groups whose action or rows a job's condition and matrix read, from an output or from the plan."""
    texts = [scalar(job, "if"), scalar(job, "strategy", "matrix"), scalar(job, "strategy", "matrix", "include")]
    names = _OUTPUT_OR_GROUP.findall(" ".join(texts))
    groups = [name.removesuffix("_matrix") for name in names]
    return [group for group in groups if group in rules.jobs]


def _shared_settings(workflow: yaml.Node | None) -> list[yaml.Node | None]:
    """Return the parts of a workflow that count for all its jobs."""
    return [child(workflow, "env"), child(workflow, "defaults")]


def _contents(root: Path, name: str) -> tuple[list[str], list[str]]:
    """Return what a workflow or action calls, and its own paths with those of its scripts."""
    try:
        document = read_used(root, name)
    except InputError:
        return [], [*places_of(name), _ANY_WORKFLOW_OR_ACTION]
    jobs = jobs_of(document)
    calls = [called for job in jobs for called in used_by(root, job)]
    action_folder = name if name.endswith("/") else ""
    scripts: set[str] = set()
    for job in jobs:
        scripts |= named_files(root, [job, *_shared_settings(document)], action_folder)
    return calls, [*places_of(name), *scripts]


def _row_texts(rules: Program, job: Job) -> list[str]:
    """Return the texts that the pack writes for a group's loops and rows, through any facts."""
    texts = []
    pending: list[object] = [job.axes, *(Ref(slot) for slot in job.cells.values())]
    seen = set()
    for part in pending:
        if isinstance(part, Ref) and part.slot not in seen:
            seen.add(part.slot)
            pending.append(rules.facts[part.slot].table)
        elif isinstance(part, Entry):
            values = part.value if type(part.value) is tuple else (part.value,)
            # A URL has a type of its own, which YAML cannot represent.
            texts += [str(value) for value in values if isinstance(value, str)]
        pending += inner_parts(part)
    return texts
