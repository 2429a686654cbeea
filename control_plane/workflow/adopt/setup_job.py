"""Spells the setup job of an adopted workflow, and chooses where it and the gate run."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import yaml

from control_plane.actions.expressions import expressions_in, references
from control_plane.actions.workflow_file import child, entries, events_of, scalar
from control_plane.workflow.adopt.changes import plain
from control_plane.workflow.adopt.jobs import WrittenJob, nodes_in
from control_plane.workflow.generate.parts import CHECKOUT, RUNNER, Yaml, expression, noted_uses, without_empty
from control_plane.workflow.generate.yaml_text import Noted

PLAN_STEP = "plan"

_LATEST_RUNNER = "ubuntu-latest"
_GITHUBS_LABEL = re.compile(r"(ubuntu|windows|macos)-(latest|slim|[\d.]+)(-arm|-intel|-x?large)?", re.IGNORECASE)
_OTHER_SYSTEM = re.compile(r"\bwin|mac|osx", re.IGNORECASE)


def setup_job(document: yaml.Node, *, rules: str, action: str, runner: Any) -> Yaml:
    """Return the setup job. It has no `run` step, so the workflow's `defaults` do not reach it."""
    inputs = {"rules": rules, "force": expression("vars.CONTROL_PLANE_FORCE")}
    job = {
        "runs-on": runner,
        "timeout-minutes": 15,
        "permissions": _permissions(document),
        "outputs": {"plan": expression(f"steps.{PLAN_STEP}.outputs.plan")},
        "steps": [
            {"uses": CHECKOUT.written, "with": {"persist-credentials": False, "fetch-depth": 2}},
            {"id": PLAN_STEP, "uses": noted_uses(action), "with": inputs},
        ],
    }
    return without_empty(job)


def is_called(document: yaml.Node) -> bool:
    return "workflow_call" in events_of(document)


def may_ask_for_contents(document: yaml.Node) -> bool:
    """Tell whether a new job may ask to read the repository. A called job may not ask for more than its caller has."""
    if not is_called(document):
        return True
    for owner in (document, *entries(document, "jobs").values()):
        if scalar(owner, "permissions") or scalar(owner, "permissions", "contents") in ("read", "write"):
            return True
    return False


def _permissions(document: yaml.Node) -> Yaml:
    if not may_ask_for_contents(document):
        return {}
    if is_called(document):
        return {"contents": "read"}
    return {
        "contents": "read",
        "pull-requests": Noted("read", "For labels, and for paths that git cannot give."),
        "actions": Noted("read", "For earlier runs."),
    }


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
    """Tell whether a `runs-on` seems to be Linux, and means the same in a job that has no matrix and no needs."""
    for text in _texts_in(runner):
        contexts = {reference[0] for found in expressions_in(text) for reference in references(found)}
        if _OTHER_SYSTEM.search(text) or not contexts <= {"github", "inputs", "vars"}:
            return False
    return True


def _texts_in(top: yaml.Node | None) -> list[str]:
    if top is None:
        return []
    return [scalar(node) for _, node in nodes_in(top)]
