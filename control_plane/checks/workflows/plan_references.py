"""Finds references to outputs, row keys and actions that the plan never provides."""

from collections.abc import Iterator

from control_plane.actions.expressions import (
    Boolean,
    Comparison,
    Expression,
    Index,
    Logical,
    Text,
    children,
    walk,
)
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.matrices import matrix_keys
from control_plane.checks.workflows.follow.resolver import Unknown
from control_plane.checks.workflows.follow.shapes import Kind
from control_plane.checks.workflows.follow.workflow import without_case
from control_plane.checks.workflows.follow.written import expressions_of, keys_of, spell
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import unknown
from control_plane.model.states import Action


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    for text in checked.workflow.texts():
        for expression in expressions_of(text.template):
            for mistake in _mistakes(checked, text.job, expression):
                yield checked.finding(text.node, mistake)


def _mistakes(checked: CheckedWorkflow, job: str, expression: Expression) -> list[str]:
    """Describe the innermost mistakes in an expression."""
    keys = keys_of(expression)
    if not keys:
        inner = []
        for part in children(expression):
            inner += _mistakes(checked, job, part)
        if inner:
            return inner
    if isinstance(expression, Comparison):
        return _unknown_actions(checked, job, expression)
    if not isinstance(expression, Index):
        return []
    try:
        checked.resolver.resolve(expression, checked.workflow, job)
        if job and keys[:1] == ["matrix"]:
            _check_matrix_keys(checked, job, keys[1:])
    except Unknown as error:
        return [f"{_named(expression)}: {error}"]
    return []


def _named(expression: Expression) -> str:
    """Spell the first plain reference in an expression, which is how a reader finds it in the line."""
    for part in walk(expression):
        if keys_of(part):
            return spell(part)
    return spell(expression)


def _check_matrix_keys(checked: CheckedWorkflow, job: str, keys: list[str]) -> None:
    """Raise Unknown if the job's matrix lacks the first or second of the keys that follow `matrix.`."""
    provided = matrix_keys(checked.resolver, checked.workflow, job)
    if provided is None:
        return
    _check_key(keys[0], list(provided))
    inner_keys = without_case(provided).get(keys[0].lower())
    if inner_keys and len(keys) > 1:
        _check_key(keys[1], inner_keys)


def _check_key(key: str, known: list[str]) -> None:
    if known and key.lower() not in map(str.lower, known):
        raise Unknown(f"the plan never provides this: {unknown('key', key, known)}")


def _unknown_actions(checked: CheckedWorkflow, job: str, comparison: Comparison) -> list[str]:
    """Report a comparison of a group's action with a word that is no action."""
    actions = [str(action) for action in Action]
    for subject, other in ((comparison.left, comparison.right), (comparison.right, comparison.left)):
        shape = checked.resolver.follow(subject, checked.workflow, job)
        if shape is None or shape.kind is not Kind.ACTION or isinstance(subject, Logical):
            continue
        if not isinstance(other, Text | Boolean):
            continue
        word = str(other.value).lower()
        if word and word not in actions:  # Empty text is allowed: it tests whether there is a plan at all.
            return [f"{_named(subject)}: it is compared with an {unknown('action', word, actions)}"]
    return []
