"""Tells what a job group's own steps check out."""

import posixpath

from control_plane.actions.expressions import Reference, expressions_in, references
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.workflow.generate.parts import Yaml, call_inputs

_OWN_COMMIT = (("github", "sha"), ("github", "ref"), ("github", "ref_name"))
_PULL_REQUEST = (("github", "head_ref"), ("github", "event", "number"), ("github", "event", "pull_request"))
_BASE = ("github", "event", "pull_request", "base")


def has_own_checkout(job: Job, repository: str) -> bool:
    """Tell whether a step takes the place of the project's checkout. One that adds a folder beside it does not."""
    for inputs in _checkouts(job):
        fills_workspace = posixpath.normpath(inputs.get("path", "")) in (".", "${{ github.workspace }}")
        if fills_workspace or (_is_own_repository(inputs, repository) and _is_own_commit(inputs)):
            return True
    return False


def chooses_its_commit(job: Job) -> bool:
    """Tell whether the job says which commit it works on, and does not take that of the event."""
    if "uses" in job.steps:
        return any(_names_pull_request(text(value)) for value in call_inputs(job).values())
    return any(inputs.get("ref") for inputs in _checkouts(job))


def _checkouts(job: Job) -> list[Yaml]:
    """Return the inputs of each checkout step, as text."""
    steps = (
        step for step in job.steps.get("steps", ()) if step.get("uses", "").lower().startswith("actions/checkout@")
    )
    return [{name.lower(): text(value) for name, value in step.get("with", {}).items()} for step in steps]


def _is_own_repository(inputs: Yaml, repository: str) -> bool:
    given = inputs.get("repository", "")
    is_named = given.lower() in ("", repository.lower()) or _read_by(given) == [("github", "repository")]
    return is_named or _names_pull_request(given)


def _is_own_commit(inputs: Yaml) -> bool:
    given = inputs.get("ref", "")
    return not given or _names_pull_request(given) or any(own in _OWN_COMMIT for own in _read_by(given))


def _names_pull_request(value: str) -> bool:
    read = (own for own in _read_by(value) if own[: len(_BASE)] != _BASE)
    return any(own[: len(start)] == start for own in read for start in _PULL_REQUEST)


def _read_by(value: str) -> list[Reference]:
    return [reference for expression in expressions_in(value) for reference in references(expression)]
