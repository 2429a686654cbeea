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
    keys = keys_of(expression)
    if not keys:
        inner = [mistake for part in children(expression) for mistake in _mistakes(checked, job, part)]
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
    return spell(next((part for part in walk(expression) if keys_of(part)), expression))


def _check_matrix_keys(checked: CheckedWorkflow, job: str, keys: list[str]) -> None:
    provided = matrix_keys(checked.resolver, checked.workflow, job)
    if provided is None:
        return
    inner_keys = without_case(provided).get(keys[0].lower())
    for key, known in zip(keys, (list(provided), inner_keys), strict=False):
        if known and key.lower() not in map(str.lower, known):
            raise Unknown(f"the plan never provides this: {unknown('key', key, known)}")


def _unknown_actions(checked: CheckedWorkflow, job: str, comparison: Comparison) -> list[str]:
    """Report a group's action that is compared with a word that it never is. Empty text means that there is no plan."""
    for subject, other in ((comparison.left, comparison.right), (comparison.right, comparison.left)):
        shape = checked.resolver.follow(subject, checked.workflow, job)
        if shape is None or shape.kind is not Kind.ACTION or isinstance(subject, Logical):
            continue
        if not isinstance(other, Text | Boolean):
            continue
        word = str(other.value).lower()
        if word and word not in list(Action):
            return [f"{_named(subject)}: it is compared with an {unknown('action', word, [*map(str, Action)])}"]
    return []
