"""Works out what an expression can come to when only some of what it reads is known."""

import json
from collections.abc import Callable
from itertools import islice, product
from typing import Any

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Comparison,
    Context,
    Expression,
    Index,
    Logical,
    Not,
    Number,
    Text,
    as_template,
    children,
)
from control_plane.checks.workflows.follow.written import fill_format, lone_expression, readable_pieces

# What something can be: texts, booleans, and lists and objects of them. None stands for any value that is not known.
Possible = list[Any]
Lookup = Callable[[Expression], Possible]  # It is asked for each context, and each key of something.

MAX_COMBINATIONS = 1024
_MAX_LENGTH = 4096  # Longer texts count as unknown, so that they cannot double from call to call.


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def from_json(value: Any) -> Any:
    """Parse a text as JSON, or return None if it is not. Return any other value as it is."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return None


def fill(template: str, lookup: Lookup) -> Possible:
    """Return the values of a text with expressions in it. A lone expression keeps its type."""
    expression = lone_expression(template)
    if expression:
        return evaluate(expression, lookup)
    choices = []
    for piece in readable_pieces(template):
        choices.append(evaluate(piece.expression, lookup) if piece.expression else [piece.source])
    return _apply(lambda *values: "".join(map(as_text, values)), choices)


def may_hold(condition: str, lookup: Lookup) -> bool:
    """Tell whether an `if` can let its job or step run."""
    expression = lone_expression(as_template(condition))
    if expression is None:
        return True
    return any(_truth(value) is not False for value in evaluate(expression, lookup))


def evaluate(expression: Expression, lookup: Lookup) -> Possible:
    """Return the values that an expression can have."""
    match expression:
        case Text(value=value) | Boolean(value=value):
            return [value]
        case Number(value=number):
            return [json.dumps(number).removesuffix(".0")]
        case Context() | Index():
            return lookup(expression)

    operands = [evaluate(operand, lookup) for operand in children(expression)]
    match expression:
        case Logical(operator="||"):
            return _or(operands)
        case Logical():
            return _and(operands)
        case Not():
            return _apply(_negation, operands)
        case Comparison(operator=name) | Call(function=name) if name in _FUNCTIONS:
            return _apply(_FUNCTIONS[name], operands)
    return [None]


def _truth(value: Any) -> bool | None:
    """Tell whether a value counts as true, or return None if that is not known."""
    # A YAML scalar has lost its type here, so these two may be text, which is true, or not.
    if value is None or value in ("false", "0"):
        return None
    return bool(value)


def _negation(value: Any) -> bool | None:
    truth = _truth(value)
    return None if truth is None else not truth


def _or(operands: list[Possible]) -> Possible:
    """Evaluate `||`, which gives its first true operand, or else its last."""
    found: Possible = []
    for values in operands[:-1]:
        found += [value for value in values if _truth(value) is not False]
        if all(_truth(value) is True for value in values):
            return found
    return found + operands[-1]


def _and(operands: list[Possible]) -> Possible:
    """Evaluate `&&`, which is false if an early operand is, and else gives its last."""
    found: Possible = []
    for values in operands[:-1]:
        if any(_truth(value) is not True for value in values):
            found.append(False)
        if all(_truth(value) is False for value in values):
            return found
    return found + operands[-1]


def _apply(function: Callable[..., Any], arguments: list[Possible]) -> Possible:
    """Call a function with each combination of its arguments' values, and return the distinct results."""
    found = []
    for values in islice(product(*arguments), MAX_COMBINATIONS):
        try:
            result = None if None in values else function(*values)
        except (TypeError, ValueError, IndexError):  # GitHub would refuse it; actionlint says why.
            result = None
        if isinstance(result, str) and len(result) > _MAX_LENGTH:
            result = None
        if result not in found:
            found.append(result)
    return found


def _equal(left: Any, right: Any) -> bool:
    return as_text(left).lower() == as_text(right).lower()


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(_equal(item, part) for item in whole)
    return as_text(part).lower() in as_text(whole).lower()


def _format(template: Any, *values: Any) -> str:
    return fill_format(template, lambda number: as_text(values[number]))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "tojson": lambda value: value,  # It only quotes a value on its way to another workflow.
    "fromjson": from_json,
    "format": _format,
    "contains": _contains,
    "startswith": lambda text, start: as_text(text).lower().startswith(as_text(start).lower()),
    "endswith": lambda text, end: as_text(text).lower().endswith(as_text(end).lower()),
}
