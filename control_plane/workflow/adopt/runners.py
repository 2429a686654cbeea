"""Chooses where the setup job and the gate of an adopted workflow run."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import yaml

from control_plane.actions.expressions import expressions_in, references
from control_plane.actions.workflow_file import child, scalar
from control_plane.workflow.adopt.changes import plain
from control_plane.workflow.adopt.jobs import WrittenJob, nodes_in
from control_plane.workflow.generate.parts import RUNNER

_LATEST_RUNNER = "ubuntu-latest"
_GITHUBS_LABEL = re.compile(r"(ubuntu|windows|macos)-(latest|slim|[\d.]+)(-arm|-intel|-x?large)?", re.IGNORECASE)
_OTHER_SYSTEM = re.compile(r"\bwin|mac|osx", re.IGNORECASE)


def own_runner(jobs: Iterable[WrittenJob]) -> Any:
    """Return the `runs-on` that most jobs have, if the workflow names none of GitHub's runners. Else return None."""
    runners = []
    for job in jobs:
        if any(map(_GITHUBS_LABEL.fullmatch, _possible_labels(job))) and not _is_self_hosted(job):
            return None
        node = child(job.node, "runs-on")
        if node and _suits_another_job(node):
            runners.append(plain(node))
    counts = Counter(map(repr, runners))
    return max(runners, key=lambda runner: counts[repr(runner)], default=None)


def hosted_runner(jobs: Iterable[WrittenJob]) -> str:
    """Return one of GitHub's runners that has a recent Python, spelt as the workflow does where it can be."""
    if any(_LATEST_RUNNER in _possible_labels(job) for job in jobs):
        return _LATEST_RUNNER
    return RUNNER


def _possible_labels(job: WrittenJob) -> list[str]:
    """Return the words in a job's `runs-on`, and in the matrix that may fill it."""
    texts = _texts_in(child(job.node, "runs-on")) + _texts_in(child(job.node, "strategy"))
    return re.findall(r"[\w.-]+", " ".join(texts))


def _is_self_hosted(job: WrittenJob) -> bool:
    return "self-hosted" in _texts_in(child(job.node, "runs-on"))


def _suits_another_job(runner: yaml.Node) -> bool:
    """Tell whether a `runs-on` seems to be Linux, and is not chosen by a matrix, a need or an input."""
    for text in _texts_in(runner):
        contexts = {reference[0] for found in expressions_in(text) for reference in references(found)}
        if _OTHER_SYSTEM.search(text) or not contexts <= {"github", "vars"}:
            return False
    return True


def _texts_in(top: yaml.Node | None) -> list[str]:
    if top is None:
        return []
    return [scalar(node) for _, node in nodes_in(top)]
