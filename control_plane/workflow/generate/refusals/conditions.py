"""Finds tests in a job's expressions that give one answer whatever the value, because of its type.

To GitHub, the boolean true does not equal the text 'true', and the text 'false' is true.
"""

from collections.abc import Collection, Iterator

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Comparison,
    Expression,
    Logical,
    Not,
    Reference,
    Text,
    reference_of,
    walk,
)
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.jobs.job_variables import row_variables
from control_plane.workflow.generate.refusals.problem import Problem
from control_plane.workflow.generate.written import job_expressions, step_condition, written_steps
from control_plane.workflow.possible_values import UNKNOWN, Possible, PossibleValues

_BOOLEAN_WORDS = ("true", "false")


class Values:
    """Knows what a job's references to its row, and to the workflow's boolean inputs, can hold."""

    def __init__(self, program: Program, job: Job, boolean_inputs: Collection[str]) -> None:
        """`boolean_inputs` holds their names in lower case."""
        self._row = PossibleValues(program, job)
        self._keys = {key.lower(): key for key in job.cells}
        self._variables = {name.lower(): key for name, key in row_variables(program, job).items()}
        self._boolean_inputs = boolean_inputs

    def of(self, reference: Reference) -> Possible:
        """Return what a reference can hold, or nothing if that is not known."""
        match reference:
            case ("matrix", key) if key in self._keys:
                return self._row.of_key(self._keys[key])
            case ("env", name) if name in self._variables:
                cells = self._row.of_key(self._variables[name])
                return [text(value) for value in cells if value is not UNKNOWN]
            case ("inputs", name) if name in self._boolean_inputs:
                return [True, False]
            case ("github", "event", "inputs", name) if name in self._boolean_inputs:
                return list(_BOOLEAN_WORDS)
        return []


def mistyped_tests(job: Job, values: Values) -> Iterator[Problem]:
    """Yield a problem for each such test, with the spelling that works."""
    tested_for_truth: list[Expression] = []
    for step in written_steps(job):
        tested_for_truth += step_condition(step)
    for expression in job_expressions(job):
        for part in walk(expression):
            tested_for_truth += _operands_tested_for_truth(part)
            if isinstance(part, Comparison) and part.operator in ("==", "!="):
                yield from _mistyped_comparison(part.left, part.operator, part.right, values)
                yield from _mistyped_comparison(part.right, part.operator, part.left, values)
    for tested in tested_for_truth:
        yield from _text_tested_for_truth(tested, values)


def _operands_tested_for_truth(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Not(operand=operand):
            return (operand,)
        case Logical(operator="&&", operands=operands):
            return operands[:-1]
        case Call(function="case", arguments=arguments):
            return arguments[:-1:2]
    return ()


def _text_tested_for_truth(tested: Expression, values: Values) -> Iterator[Problem]:
    # The last operand of && or || is tested only where their own value is.
    while isinstance(tested, Logical):
        tested = tested.operands[-1]
    name = ".".join(reference_of(tested))
    possible = values.of(reference_of(tested))
    if "false" in possible:
        working = _working_test(name, "==", "true", possible)
        yield Problem(f"{name} can be the text 'false', which GitHub takes as true. Write {working}.")


def _mistyped_comparison(side: Expression, operator: str, other: Expression, values: Values) -> Iterator[Problem]:
    """Check a comparison of a reference, which is `side`, with the literal `other`."""
    name = ".".join(reference_of(side))
    possible = values.of(reference_of(side))
    if isinstance(other, Text) and other.value.lower() in _BOOLEAN_WORDS:
        word = other.value.lower()
        meant = word == "true"
        if any(value is meant for value in possible):
            working = _working_test(name, operator, word, possible)
            yield Problem(f"{name} is a boolean, which never equals the text '{word}'. Write {working}.")
    elif isinstance(other, Boolean) and text(other.value) in possible:
        word = text(other.value)
        working = _working_test(name, operator, word, possible)
        yield Problem(f"{name} is text, which never equals the boolean {word}. Write {working}.")


def _working_test(name: str, operator: str, word: str, possible: Possible) -> str:
    """Spell a test that works for all the possible values."""
    are_booleans = [isinstance(value, bool) for value in possible]
    if all(are_booleans):
        return f"{name} {operator} {word}"
    if any(are_booleans):
        return f"format('{{0}}', {name}) {operator} '{word}'"
    return f"{name} {operator} '{word}'"
