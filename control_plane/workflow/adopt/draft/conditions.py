"""Tells whether a job's own `if` is sure to be false on a pull request."""

from collections.abc import Mapping
from typing import Any

from control_plane.actions.contexts import STATUS_FUNCTIONS
from control_plane.actions.evaluate import CannotTell, PartlyKnown, Scope, Unknown, holds
from control_plane.actions.expressions import (
    Call,
    Comparison,
    Expression,
    Text,
    children,
    reference_of,
    references,
    walk,
)

EVENT = "pull_request"

_REF = ("github", "ref")
_SOME_MERGE = "refs/pull/1/merge"


def pull_request_scope(expression: Expression, contexts: Mapping[str, Any] | None = None) -> Scope:
    """Return what an expression can read in any pull request that is open."""
    github = {"event_name": EVENT}
    if _only_tells_refs_apart(expression):
        github["ref"] = _SOME_MERGE
    statuses: dict[str, bool | Unknown] = dict.fromkeys(STATUS_FUNCTIONS, Unknown("the results of other jobs"))
    known = {"github": PartlyKnown(name="github", known=github), **(contexts or {})}
    return Scope(contexts=known, statuses=statuses | {"always": True})


def truth_of(condition: Expression, contexts: Mapping[str, Any] | None = None) -> bool | None:
    """Return what a condition is in every pull request, or None if that depends on more than the contexts."""
    try:
        return holds(condition, pull_request_scope(condition, contexts))
    except CannotTell:
        return None


def _only_tells_refs_apart(expression: Expression) -> bool:
    """Tell whether `github.ref` is only compared with branches and tags, so that any pull request's stands for all."""
    comparisons = 0
    for part in walk(expression):
        is_equality = isinstance(part, Comparison) and part.operator in ("==", "!=")
        if is_equality or (isinstance(part, Call) and part.function == "startswith"):
            sides = children(part)
            if _REF in map(reference_of, sides) and any(map(_is_branch_or_tag, sides)):
                comparisons += 1
    return comparisons == list(references(expression)).count(_REF)


def _is_branch_or_tag(expression: Expression) -> bool:
    return isinstance(expression, Text) and expression.value.startswith(("refs/heads", "refs/tags"))
