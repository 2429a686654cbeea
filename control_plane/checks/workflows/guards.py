"""Finds matrices from the plan that no `if` guards. GitHub fails a job whose matrix is empty."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Comparison,
    Expression,
    Index,
    Logical,
    Not,
    Null,
    Number,
    Text,
    as_template,
    reference_of,
    walk,
)
from control_plane.actions.workflow_file import needs_of, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.matrices import WHOLE_MATRIX, planned_rows
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.shapes import Kind, Shape
from control_plane.checks.workflows.follow.workflow import Workflow
from control_plane.checks.workflows.follow.written import lone_expression
from control_plane.checks.workflows.subject import CheckedWorkflow

_MAX_DEPTH = 10
_OVERRIDING_FUNCTIONS = ("always", "cancelled", "failure")  # With these, a job may run after a skipped one.
_FALSE = Boolean(value=False)
_NOTHING = (Null(), Text(value=""))


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    for job in checked.workflow.jobs:
        for rows in planned_rows(checked.resolver, checked.workflow, job):
            shape = rows.shape
            if rows.key == WHOLE_MATRIX:
                yield checked.finding(
                    rows.node, f"{shape.name} is a list of rows, not a matrix; put it under `include:`"
                )
            if shape.never_empty or _Guards(checked.resolver, shape).protect(checked.workflow, job):
                continue
            test = f"{shape.group} == 'run'" if shape.group else "it has rows"
            fix = f"add an `if` that tests {test}"
            yield checked.finding(rows.node, f"the matrix of {job} is unguarded, and an empty one is an error; {fix}")


@dataclass(frozen=True, kw_only=True)
class _Test:
    """A part of a condition, as a comparison. A bare value counts as unequal to null."""

    subject: Expression
    is_equal: bool
    other: Expression


def _requires(condition: Expression | None, is_enough: Callable[[_Test], bool], *, negated: bool = False) -> bool:
    """Tell whether a condition can be true only when a test that `is_enough` accepts is true."""
    match condition:
        case None:
            return False
        case Not(operand=operand):
            return _requires(operand, is_enough, negated=not negated)
        case Logical(operator=operator, operands=operands):
            answers = [_requires(operand, is_enough, negated=negated) for operand in operands]
            needs_every_operand = (operator == "&&") != negated
            return any(answers) if needs_every_operand else all(answers)
        case Comparison(operator="==" | "!=" as operator, left=left, right=right):
            is_equal = (operator == "==") != negated
            forwards = _Test(subject=left, is_equal=is_equal, other=_in_lower_case(right))
            backwards = _Test(subject=right, is_equal=is_equal, other=_in_lower_case(left))
            return is_enough(forwards) or is_enough(backwards)
    return is_enough(_Test(subject=condition, is_equal=negated, other=Null()))


def _in_lower_case(expression: Expression) -> Expression:
    return Text(value=expression.value.lower()) if isinstance(expression, Text) else expression


class _Guards:
    """Looks for what keeps a job from starting when one list has no rows."""

    def __init__(self, resolver: Resolver, rows: Shape) -> None:
        self._resolver = resolver
        self._rows = rows
        self._visited: set[tuple[Workflow, str]] = set()
        self._protected: set[tuple[Workflow, str]] = set()

    def protect(self, workflow: Workflow, job: str, depth: int = 0) -> bool:
        """Tell whether a job is skipped whenever the list has no rows."""
        if job and depth <= _MAX_DEPTH and (workflow, job) not in self._visited:
            self._visited.add((workflow, job))
            if self._has_guard(workflow, job, depth):
                self._protected.add((workflow, job))
        return (workflow, job) in self._protected

    def _has_guard(self, workflow: Workflow, job: str, depth: int) -> bool:
        """Look for a guard in the job's own `if`, then in the jobs that it needs, then in all that call it."""
        condition = lone_expression(as_template(scalar(workflow.jobs[job], "if")))
        if _requires(condition, lambda test: self._proves_rows(test, workflow, job)):
            return True
        for needed in needs_of(workflow.jobs[job]):
            if is_skipped_with(needed, condition) and self.protect(workflow, workflow.job_id(needed), depth + 1):
                return True
        if not workflow.callers:
            return False
        return all(self.protect(caller.workflow, caller.job, depth + 1) for caller in workflow.callers)

    def _proves_rows(self, test: _Test, workflow: Workflow, job: str) -> bool:
        """Tell whether the list must have rows if a test is true."""
        indexed_list = _list_of_first_item(test.subject)
        shape = self._resolver.follow(indexed_list or test.subject, workflow, job)
        if shape is None or shape.proves.isdisjoint(self._rows.filled_by):
            return False
        is_set = not test.is_equal and test.other in _NOTHING
        if indexed_list:
            equals_a_value = test.is_equal and test.other not in (*_NOTHING, _FALSE)
            return is_set or equals_a_value
        if shape.rows is not None:
            return not test.is_equal and test.other == Text(value="[]")
        if shape.kind is Kind.BOOLEAN:
            is_true = test.other == Boolean(value=test.is_equal)  # Either `== true` or `!= false`.
            return is_set or is_true
        # Any other text, even 'skip' or 'false', is true in an expression.
        word = "run" if shape.kind is Kind.ACTION else "true"
        return test.is_equal and test.other == Text(value=word)


def _list_of_first_item(expression: Expression) -> Expression | None:
    """Return LIST from `LIST[0]` or `LIST[0].key`."""
    while isinstance(expression, Index):
        if expression.key == Number(value=0):
            return expression.owner
        expression = expression.owner
    return None


def is_skipped_with(needed: str, condition: Expression | None) -> bool:
    """Tell whether a job with this condition is skipped whenever the job that it needs is."""
    if condition is None:
        return True
    functions = {part.function for part in walk(condition) if isinstance(part, Call)}
    if functions.isdisjoint(_OVERRIDING_FUNCTIONS):
        return True

    def asks_for_success(test: _Test) -> bool:
        is_result = reference_of(test.subject) == ("needs", needed.lower(), "result")
        return is_result and test.is_equal and test.other == Text(value="success")

    return _requires(condition, asks_for_success)
