"""Works out what a `${{ }}` expression can come to when only some of what it reads is known."""

import json
import re
from collections.abc import Callable
from itertools import islice, product
from typing import Any

# What something can be: texts, booleans, and lists and objects of them. None stands for any value that is not known.
Possible = list[Any]
Lookup = Callable[[str], Possible]

EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")  # A }} inside quotes does not end it.
MAX_COMBINATIONS = 1024
_MAX_DEPTH = 20
_MAX_LENGTH = 4096  # Longer texts count as unknown, so that they cannot double from call to call.
_TOKEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\|\||&&|[=!]=|[()\[\]{},]""")


def split(text: str, separator: str) -> list[str]:
    """Cuts at the separator, outside brackets and quotes. It stops at a bracket that closes nothing."""
    parts: list[str] = []
    depth = start = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0:
            return [*parts, text[start : token.start()]]
        if token[0] == separator and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def fill(template: str, lookup: Lookup) -> Possible:
    """The values of a text with expressions in it. A lone expression keeps its type."""
    parts = EXPRESSION.split(template)
    if len(parts) == 3 and not parts[0].strip() and not parts[2].strip():
        return evaluate(parts[1], lookup)
    choices = [evaluate(part, lookup) if index % 2 else [part] for index, part in enumerate(parts)]
    return _apply(lambda *values: "".join(map(as_text, values)), choices)


def may_hold(condition: str, lookup: Lookup) -> bool:
    """Whether an `if` can let its job or step run."""
    condition = condition.strip().removeprefix("${{").removesuffix("}}")
    return not condition or any(_truth(value) is not False for value in evaluate(condition, lookup))


def evaluate(expression: str, lookup: Lookup, depth: int = 0) -> Possible:
    def inner(text: str) -> Possible:
        return evaluate(text, lookup, depth + 1) if depth < _MAX_DEPTH else [None]

    expression = expression.strip()
    for operator, decisive in (("||", True), ("&&", False)):
        if len(parts := split(expression, operator)) > 1:
            return _first_that_is(decisive, [inner(part) for part in parts])
    for operator, compare in (("==", _equal), ("!=", lambda left, right: not _equal(left, right))):
        if len(parts := split(expression, operator)) == 2:
            return _apply(compare, [inner(part) for part in parts])
    if expression.startswith("!"):
        return [None if (truth := _truth(value)) is None else not truth for value in inner(expression[1:])]
    call = re.fullmatch(r"(?s)(\w*)\((.*)\)", expression)
    if call and call[1].lower() in _FUNCTIONS:
        return _apply(_FUNCTIONS[call[1].lower()], [inner(part) for part in split(call[2], ",")])
    return _literal(expression) or lookup(expression)


def _literal(expression: str) -> Possible:
    if re.fullmatch(r"'(?:[^']|'')*'", expression):
        return [expression[1:-1].replace("''", "'")]
    if expression in ("true", "false"):
        return [expression == "true"]
    return [expression] if expression.isdecimal() else []


def _truth(value: Any) -> bool | None:
    # A YAML scalar has lost its type here, so these two may be text, which is true, or not.
    return None if value is None or value in ("false", "0") else bool(value)


def _first_that_is(decisive: bool, operands: list[Possible]) -> Possible:
    """`||` gives its first operand that is true, `&&` its first that is false, and both else their last."""
    found: Possible = []
    for values in operands[:-1]:
        kept = [value for value in values if _truth(value) in (decisive, None)]
        found += kept if decisive else [False] * bool(kept)
        if all(_truth(value) is decisive for value in values):
            return found
    return found + operands[-1]


def _apply(function: Callable[..., Any], arguments: list[Possible]) -> Possible:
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
    return re.sub(r"\{(\d+)\}|([{}])\2", lambda found: found[2] or as_text(values[int(found[1])]), template)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "": lambda value: value,
    "tojson": lambda value: value,  # It only quotes a value on its way to another workflow.
    "fromjson": from_json,
    "format": _format,
    "contains": _contains,
    "startswith": lambda text, start: as_text(text).lower().startswith(as_text(start).lower()),
    "endswith": lambda text, end: as_text(text).lower().endswith(as_text(end).lower()),
}
