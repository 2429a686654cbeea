"""Tells which types an expression can give, and which row key it hands on."""

from collections.abc import Iterable, Iterator
from typing import Any

from control_plane.actions.expressions import (
    ANY_KEY,
    Boolean,
    Call,
    Comparison,
    Expression,
    Logical,
    Not,
    Null,
    Number,
    Text,
    reference_of,
    sole_expression,
)
from control_plane.model.demands import Demand, Takes
from control_plane.model.key_paths import KeyPath, dotted

_FUNCTIONS = {
    **dict.fromkeys(("contains", "endswith", "startswith"), Takes.BOOLEAN),
    **dict.fromkeys(("format", "hashfiles", "join", "tojson"), Takes.TEXT),
}


def outcomes(expression: Expression) -> list[Expression]:
    """Return the parts of an expression whose value it is meant to give, as both `b` and `c` in `a && b || c`."""
    match expression:
        case Logical(operator="&&", operands=operands):
            parts = operands[-1:]
        case Logical(operands=operands):
            parts = operands
        case Call(function="case", arguments=arguments):
            parts = (*arguments[1::2], *arguments[-1:])
        case _:
            return [expression]
    return [outcome for part in parts for outcome in outcomes(part)]


def type_of(outcome: Expression) -> Takes | None:
    """Return the type that an outcome has in every run, or None if that cannot be told."""
    match outcome:
        case Text():
            return Takes.TEXT
        case Number():
            return Takes.NUMBER
        case Boolean() | Not() | Comparison():
            return Takes.BOOLEAN
        case Call(function=function):
            return _FUNCTIONS.get(function)
    match reference_of(outcome):
        case ("vars" | "env" | "secrets", _) | ("needs" | "steps", _, "outputs", _) | ("github", "event", "inputs", _):
            return Takes.TEXT
    return None


def can_never_be(takes: Takes, outcome: Expression) -> bool:
    """Tell whether an outcome is of no use to a key of this type, even if its text is turned into that type."""
    if takes is Takes.TEXT:
        return False
    if isinstance(outcome, Null):
        return takes is not Takes.BOOLEAN
    if isinstance(outcome, Text):
        is_false = takes is Takes.BOOLEAN and not outcome.value
        return not is_false and not takes.is_spelt_by(outcome.value)
    if takes is Takes.NAME:
        return False
    if takes is Takes.COLLECTION:
        return type_of(outcome) is not None or _is_a_single_value(outcome)
    return type_of(outcome) not in (None, Takes.TEXT, takes)


def _is_a_single_value(outcome: Expression) -> bool:
    """Tell whether an outcome is a key of a flat context. Rows are flat, and so is `github` but for its event."""
    match reference_of(outcome):
        case ("matrix" | "inputs" | "strategy" | "github", key):
            return key not in ("event", ANY_KEY)
    return False


def demand_at(path: KeyPath, value: Any, takes: Takes, row_keys: Iterable[str]) -> Iterator[Demand]:
    """Yield the demand of one key of a job, if its value is a row's and it does not take just any text."""
    if takes not in (Takes.NAME, Takes.NUMBER, Takes.BOOLEAN) or not isinstance(value, str):
        return
    expression = sole_expression(value)
    if not expression:
        return
    handed_on = _unwrapped(expression)
    is_read_as_false = takes is Takes.BOOLEAN and handed_on is expression
    for key in row_keys:
        if reference_of(handed_on) == ("matrix", key.lower()):
            yield Demand(row_key=key, github_key=dotted(path), takes=takes, may_be_empty=is_read_as_false)


def _unwrapped(expression: Expression) -> Expression:
    """Return what an expression only turns into text, or reads as JSON."""
    match expression:
        case Call(function="fromjson", arguments=(inner,)):
            return _unwrapped(inner)
        case Call(function="format", arguments=(Text(value="{0}"), inner)):
            return _unwrapped(inner)
    return expression
