"""Evaluates expressions as GitHub does, on values of which some may be unknown.

Values are those of JSON. An answer is either GitHub's own, or the error CannotTell.
"""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Comparison,
    Context,
    Expression,
    ExpressionError,
    Index,
    Logical,
    Not,
    Number,
    Piece,
    Text,
    parse,
)

_NUMERAL = re.compile(r"[\w.+-]+")
_FORMAT_MARK = re.compile(r"\{\{|\}\}|\{([0-9]{1,3})\}|[{}]")
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"


class CannotTell(Exception):
    """The expression reads an unknown value, or GitHub would fail to evaluate it. The message says which."""


@dataclass(frozen=True)
class Unknown:
    """Stands for a value that is not known."""

    why: str


@dataclass(frozen=True, kw_only=True)
class PartlyKnown:
    """An object of which only some keys are known. Those are in lower case."""

    name: str
    known: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Scope:
    """All that an expression may read."""

    contexts: Mapping[str, Any]
    statuses: Mapping[str, bool | Unknown]  # What `success()` and the other status functions give.


class _Filtered(list[Any]):
    """The result of `.*`. A key that follows is taken from each item."""


def holds(condition: Expression, scope: Scope) -> bool:
    """Tell whether a condition is true. An unknown part does no harm if the other parts settle that."""
    if isinstance(condition, Not):
        return not holds(condition.operand, scope)
    if not isinstance(condition, Logical):
        return _is_true(evaluate(condition, scope))

    deciding = condition.operator == "||"
    doubts = []
    for operand in condition.operands:
        try:
            if holds(operand, scope) == deciding:
                return deciding
        except CannotTell as doubt:
            doubts.append(doubt)
    if doubts:
        raise doubts[0]
    return not deciding


def evaluate(expression: Expression, scope: Scope) -> Any:
    """Return the value of an expression."""
    return _whole(_value_of(expression, scope))


def text_of(piece: Piece, scope: Scope) -> str:
    """Return what one piece of a text with `${{ }}` comes to."""
    if piece.expression is None:
        return piece.source
    return _as_text(evaluate(piece.expression, scope))


def _value_of(expression: Expression, scope: Scope) -> Any:
    """Return a value which may have unknown parts."""
    match expression:
        case Text(value=value) | Number(value=value) | Boolean(value=value):
            return value
        case Context(name=name):
            return _known(scope.contexts.get(name, Unknown(f"there is no context {name}")))
        case Index(owner=owner, key=None):
            return _all_items(_value_of(owner, scope))
        case Index(owner=owner, key=key) if key:
            return _item(_value_of(owner, scope), evaluate(key, scope))
        case Not(operand=operand):
            return not holds(operand, scope)
        case Comparison(operator=operator, left=left, right=right):
            return _compare(operator, evaluate(left, scope), evaluate(right, scope))
        case Logical(operator=operator, operands=operands):
            for operand in operands[:-1]:
                result = evaluate(operand, scope)
                if _is_true(result) == (operator == "||"):
                    return result
            return _value_of(operands[-1], scope)
        case Call(function=function) if function in scope.statuses:
            return _known(scope.statuses[function])
        case Call(function=function, arguments=arguments):
            return _call(function, [evaluate(argument, scope) for argument in arguments])
    return None


def _known(value: Any) -> Any:
    if isinstance(value, Unknown):
        raise CannotTell(value.why)
    return value


def _whole(value: Any) -> Any:
    """Return a value, unless any part of it is unknown."""
    parts = [value]
    for part in parts:
        if isinstance(_known(part), PartlyKnown):
            raise CannotTell(f"not all of {part.name} is known")
        parts += _items_of(part)
    return value


def _items_of(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _all_items(owner: Any) -> _Filtered:
    found = _Filtered()
    for each in owner if isinstance(owner, _Filtered) else [owner]:
        if isinstance(_known(each), PartlyKnown):
            raise CannotTell(f"not all of {each.name} is known")
        found += _items_of(each)
    return found


def _item(owner: Any, key: Any) -> Any:
    if isinstance(owner, _Filtered):
        return _Filtered(item for each in owner for item in _look_up(_known(each), key))
    found = _look_up(owner, key)
    return _known(found[0]) if found else None


def _look_up(owner: Any, key: Any) -> list[Any]:
    """Return the one item that a key names, or no item."""
    if not _is_plain(key):
        return []
    if isinstance(owner, PartlyKnown):
        name = _as_text(key).lower()
        return [owner.known.get(name, Unknown(f"{owner.name}.{name} is not known"))]
    if isinstance(owner, dict):
        return [value for name, value in owner.items() if name.lower() == _as_text(key).lower()][:1]
    if isinstance(owner, list) and 0 <= _as_number(key) < len(owner):
        return [owner[int(_as_number(key))]]
    return []


def _is_plain(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _is_true(value: Any) -> bool:
    if isinstance(value, float) and math.isnan(value):
        return False
    return bool(value) or not _is_plain(value)


def _as_number(value: Any) -> float:
    if not _is_plain(value):
        return math.nan
    if not isinstance(value, str):
        return float(value or 0)
    numeral = value.strip() or "0"
    try:
        parsed = parse(numeral) if _NUMERAL.fullmatch(numeral) else None
    except ExpressionError:
        return math.nan
    return parsed.value if isinstance(parsed, Number) else math.nan


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if not _is_plain(value):
        return "Array" if isinstance(value, list) else "Object"
    if abs(value) < 1e15 and value == int(value):
        return str(int(value))
    if not re.fullmatch(r"-?[0-9.]{1,15}", str(value)):
        raise CannotTell(f"it is not known how GitHub spells the number {value}")
    return str(value)


def _upper(text: str) -> str:
    """Return text as GitHub compares it."""
    return _DOTLESS_I.join(part.upper() for part in text.split(_DOTLESS_I))


def _compare(operator: str, left: Any, right: Any) -> bool:
    if not _is_plain(left) and left is right:
        raise CannotTell("it compares a list or an object with itself")
    if isinstance(left, str) and isinstance(right, str):
        left, right = _upper(left), _upper(right)
    else:
        left, right = _as_number(left), _as_number(right)
    answers = {
        "==": left == right,
        "!=": left != right,
        "<": left < right,
        "<=": left <= right,
        ">": left > right,
        ">=": left >= right,
    }
    return bool(answers[operator])


def _call(function: str, arguments: Sequence[Any]) -> Any:
    match function, arguments:
        case "contains", [list() as items, wanted]:
            return any(_compare("==", item, wanted) for item in items)
        case "contains", [searched, wanted]:
            return _test_texts(str.__contains__, searched, wanted, fold=str.lower)
        case "startswith", [searched, wanted]:
            return _test_texts(str.startswith, searched, wanted, fold=_upper)
        case "endswith", [searched, wanted]:
            return _test_texts(str.endswith, searched, wanted, fold=_upper)
        case "format", [template, *values]:
            return _format(_as_text(template), values)
        case "join", [items]:
            return _join(items, ",")
        case "join", [items, separator]:
            return _join(items, _as_text(separator) if _is_plain(separator) else ",")
        case "tojson", [value]:
            return _to_json(value)
        case "fromjson", [text]:
            return _from_json(_as_text(text))
        case "case", [*pairs, default] if pairs and len(pairs) % 2 == 0:
            return _case(pairs, default)
    raise CannotTell(f"there is no function {function} with these arguments")


def _test_texts(test: Callable[[str, str], bool], searched: Any, wanted: Any, *, fold: Callable[[str], str]) -> bool:
    if not _is_plain(searched) or not _is_plain(wanted):
        return False
    return test(fold(_as_text(searched)), fold(_as_text(wanted)))


def _format(template: str, values: Sequence[Any]) -> str:
    def filled(mark: re.Match[str]) -> str:
        if mark[0] in ("{{", "}}"):
            return mark[0][0]
        if mark[1] is None or int(mark[1]) >= len(values):
            raise CannotTell("`format` is given a text that does not fit its values")
        return _as_text(values[int(mark[1])])

    return _FORMAT_MARK.sub(filled, template)


def _join(items: Any, separator: str) -> str:
    if isinstance(items, list):
        return separator.join(map(_as_text, items))
    return _as_text(items) if _is_plain(items) else ""


def _to_json(value: Any) -> str:
    if isinstance(value, float):
        return _as_text(value)
    return json.dumps(value, indent=2, ensure_ascii=False)


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise CannotTell("`fromJSON` is given a text that is not JSON") from None


def _case(pairs: Sequence[Any], default: Any) -> Any:
    for condition, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not isinstance(condition, bool):
            raise CannotTell("`case` is given a condition that is neither true nor false")
        if condition:
            return value
    return default
