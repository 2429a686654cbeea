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
from control_plane.workflow.generate.written import job_expressions, step_condition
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
        match reference:
            case ("matrix", key) if key in self._keys:
                return self._row.of_key(self._keys[key])
            case ("env", name) if name in self._variables:
                return [text(value) for value in self._row.of_key(self._variables[name]) if value is not UNKNOWN]
            case ("inputs", name) if name in self._boolean_inputs:
                return [True, False]
            case ("github", "event", "inputs", name) if name in self._boolean_inputs:
                return list(_BOOLEAN_WORDS)
        return []


def mistyped_tests(job: Job, values: Values) -> Iterator[str]:
    """Yield a sentence for each such test, with the spelling that works."""
    truths = [condition for step in job.steps.get("steps", ()) for condition in step_condition(step)]
    for expression in job_expressions(job):
        for part in walk(expression):
            truths += _tested_for_truth(part)
            if isinstance(part, Comparison) and part.operator in ("==", "!="):
                yield from _mistyped_comparison(part.left, part.operator, part.right, values)
                yield from _mistyped_comparison(part.right, part.operator, part.left, values)
    for truth in truths:
        # The last operand of && or || is tested only where their own value is.
        while isinstance(truth, Logical):
            truth = truth.operands[-1]
        name = ".".join(reference_of(truth))
        possible = values.of(reference_of(truth))
        if "false" in possible:
            working = _test(name, "==", "true", possible)
            yield f"{name} can be the text 'false', which GitHub takes as true. Write {working}."


def _tested_for_truth(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Not(operand=operand):
            return (operand,)
        case Logical(operator="&&", operands=operands):
            return operands[:-1]
        case Call(function="case", arguments=arguments):
            return arguments[:-1:2]
    return ()


def _mistyped_comparison(side: Expression, operator: str, other: Expression, values: Values) -> Iterator[str]:
    name = ".".join(reference_of(side))
    possible = values.of(reference_of(side))
    if isinstance(other, Text) and other.value.lower() in _BOOLEAN_WORDS:
        word = other.value.lower()
        if any(value is (word == "true") for value in possible):
            working = _test(name, operator, word, possible)
            yield f"{name} is a boolean, which never equals the text '{word}'. Write {working}."
    elif isinstance(other, Boolean) and text(other.value) in possible:
        word = text(other.value)
        yield f"{name} is text, which never equals the boolean {word}. Write {_test(name, operator, word, possible)}."


def _test(name: str, operator: str, word: str, possible: Possible) -> str:
    """Spell a test that works for all the possible values."""
    are_booleans = [isinstance(value, bool) for value in possible]
    if all(are_booleans):
        return f"{name} {operator} {word}"
    if any(are_booleans):
        return f"format('{{0}}', {name}) {operator} '{word}'"
    return f"{name} {operator} '{word}'"
