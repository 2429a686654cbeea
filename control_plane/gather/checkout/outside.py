"""Tells whether a job may read or change something outside its run, as a deployment or an unknown action does.

That such a job once passed does not show that it would pass now, nor that its effect lasts.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from control_plane.actions.workflow_file import child, entries, items, jobs_of, scalar, scalars, steps_of
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.event_reads import ASKS_GITHUB, unknown_action
from control_plane.gather.checkout.workflows import reachable, read_used, used_by

_OTHER_SECRET = re.compile(r"\bsecrets\b(?!\.github_token\b)[.\[)]", re.IGNORECASE)
_USES_TOKEN = re.compile(r"github[._]token|\bgit\s+push\b", re.IGNORECASE)


def outside_effect(root: Path, workflow: yaml.Node | None, job: yaml.Node, scripts: Iterable[str]) -> str:
    """Say why a job of a workflow, with the scripts that it names, may reach outside its run, or return empty text."""
    try:
        called = [read_used(root, name) for name in reachable(root, used_by(root, job))]
    except InputError:
        return "it calls a file that cannot be read"
    jobs = [job, *(inner for document in called for inner in jobs_of(document))]
    texts = list(_texts_in([job, child(workflow, "env"), *called]))
    with_expressions = "\n".join(text for text in texts if "${{" in text)
    text = "\n".join([*texts, *scripts])

    if any(child(node, "environment") for node in jobs):
        return "it deploys to an environment"
    if _OTHER_SECRET.search(with_expressions) or scalar(job, "secrets") == "inherit":
        return "it uses secrets"

    permissions = child(job, "permissions") or child(workflow, "permissions")
    if any("write" in level for level in (scalar(permissions), *scalars(permissions).values())):
        return "its token may write"
    if permissions is None and _USES_TOKEN.search(text):
        return "it uses its token, and no `permissions` say that this can only read"

    if ASKS_GITHUB.search(text):
        return "it asks GitHub's API"
    for node in jobs:
        for step in (node, *steps_of(node)):
            action = unknown_action(root, node, step)
            if action:
                return f"it uses {clip(action)}, which may read or change anything"
    return ""


def _texts_in(nodes: list[yaml.Node | None]) -> Iterator[str]:
    seen = set()  # An alias can repeat a node many times.
    for node in nodes:
        if id(node) not in seen:
            seen.add(id(node))
            yield scalar(node)
            nodes += [*entries(node).values(), *items(node)]
