"""Tells what the steps of a job check out."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from control_plane.actions.expressions import Reference, pieces, reference_of, references, references_inside
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.workflow.generate.written import written_steps

Values = Mapping[Reference, str]  # The text that each of some references stands for, such as ("env", "head").

_PULL_REQUEST = ("github", "event", "pull_request")
_BASE = (*_PULL_REQUEST, "base")
_EVENTS_COMMIT = {("github", "sha"), ("github", "ref"), ("github", "ref_name")}
_PULL_REQUESTS_BRANCH = {("github", "head_ref"), (*_PULL_REQUEST, "head", "ref")}
_PULL_REQUESTS_COMMIT = {
    ("github", "event", "number"),
    (*_PULL_REQUEST, "number"),
    (*_PULL_REQUEST, "head", "sha"),
    (*_PULL_REQUEST, "merge_commit_sha"),
}
_OTHER_BRANCHES = {
    ("github", "base_ref"),
    ("github", "event", "repository", "default_branch"),
    (*_BASE, "ref"),
    (*_BASE, "sha"),
}


@dataclass(frozen=True, kw_only=True)
class Checkout:
    """A step that uses actions/checkout. The defaults are those of the step that the generator adds."""

    repository: str = ""
    ref: str = ""
    folder: str = "."

    @property
    def fills_workspace(self) -> bool:
        return self.folder == "."

    def is_of(self, project: str) -> bool:
        """Tell whether it takes the project's repository, or the pull request's fork of it."""
        if self.repository.lower() in ("", project.lower()):
            return True
        return _read_by(self.repository) == {("github", "repository")} or names_pull_request(self.repository)

    @property
    def follows_the_run(self) -> bool:
        """Whether its `ref` is the event's commit or the pull request's, as it is when there is none."""
        return not self.ref or names_pull_request(self.ref) or bool(_read_by(self.ref) & _EVENTS_COMMIT)

    @property
    def names_pull_requests_commit(self) -> bool:
        """Whether it asks for the pull request's own code. Without its fork, a branch's name may mean another's."""
        read = _read_by(self.ref)
        if read & _PULL_REQUESTS_COMMIT:
            return True
        return bool(read & _PULL_REQUESTS_BRANCH) and names_pull_request(self.repository)

    @property
    def names_events_commit(self) -> bool:
        return _read_by(self.ref) == {("github", "sha")}

    @property
    def is_fixed(self) -> bool:
        """Whether it gives the same commit whatever the pull request changes."""
        return bool(self.ref) and _read_by(self.ref) <= _OTHER_BRANCHES


def needs_projects_checkout(job: Job, project: str) -> bool:
    """Tell whether no step takes the place of the project's checkout. One that adds a folder beside it does not."""
    for checkout in written_checkouts(job):
        if checkout.fills_workspace or (checkout.is_of(project) and checkout.follows_the_run):
            return False
    return True


def written_checkouts(job: Job, row: Values | None = None) -> list[Checkout]:
    """Return the checkouts in a job group's own `steps`. `row` holds what is known of its matrix."""
    known = dict(row or {})
    known |= values_of("env", job.steps.get("env", {}), known)
    return checkouts_in(written_steps(job), known)


def checkouts_in(steps: Iterable[Mapping[str, Any]], known: Values) -> list[Checkout]:
    """Return the checkouts among these steps, with the known values filled in."""
    found = []
    for step in steps:
        if not step.get("uses", "").lower().startswith("actions/checkout@"):
            continue
        in_view = {**known, **values_of("env", step.get("env", {}), known)}
        inputs = {name.lower(): _filled(text(value), in_view) for name, value in step.get("with", {}).items()}
        folder = _filled(inputs.get("path", ""), {("github", "workspace"): "."})
        found.append(
            Checkout(
                repository=inputs.get("repository", ""),
                ref=inputs.get("ref", ""),
                folder=posixpath.normpath(folder),
            )
        )
    return found


def values_of(context: str, table: Mapping[str, Any], known: Values) -> dict[Reference, str]:
    """Return what the references to a table of `env` or `inputs` stand for."""
    return {(context, name.lower()): _filled(text(value), known) for name, value in table.items()}


def names_pull_request(value: str) -> bool:
    """Tell whether a text reads the pull request of the event, other than its base."""
    for reference in _read_by(value):
        if reference in _PULL_REQUESTS_BRANCH | _PULL_REQUESTS_COMMIT:
            return True
        if reference[:3] == _PULL_REQUEST and reference[:4] != _BASE:
            return True
    return False


def _filled(value: str, known: Values) -> str:
    """Put the known values in place of references to them.

    A longer expression cannot be worked out. It stays, and the values that it reads are put after it.
    """
    parts = []
    for piece in pieces(value):
        if not piece.expression:
            parts.append(piece.source)
        elif reference_of(piece.expression) in known:
            parts.append(known[reference_of(piece.expression)])
        else:
            parts.append(piece.source)
            parts += [known.get(reference, "") for reference in references(piece.expression)]
    return "".join(parts)


def _read_by(value: str) -> set[Reference]:
    return set(references_inside(value))
