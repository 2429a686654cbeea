"""Compares a committed workflow with the one that the rules give, by what each of them does."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.expressions import Expression, ExpressionError, Logical, Not, as_template, pieces
from control_plane.errors import clip
from control_plane.model.values import text
from control_plane.workflow.generate.leeway import ABSENT, Either, Pin, Wording
from control_plane.workflow.generate.yaml_text import AllOf, Noted

KeyPath = tuple[str, ...]

_UNORDERED_LISTS = ("needs", "types", "runs-on")
_TABLES_OF_USERS_NAMES = ("env", "with", "secrets", "outputs")  # In these, a key such as `if` means nothing special.
# What an unquoted scalar means to GitHub, which reads YAML 1.2.
_KEYWORDS = {"~": "", "null": "", "true": "true", "false": "false"}
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPACE_AT_LINE_END = re.compile(r"(?<![\\ \t])[ \t]+$", re.MULTILINE)  # After a backslash, it changes a command.


@dataclass(frozen=True, kw_only=True)
class Difference:
    line: int
    message: str


def differences(expected: Any, found: yaml.Node, path: KeyPath = ()) -> Iterator[Difference]:
    """Yield each place where the file does something other than the expected document."""
    if isinstance(expected, Noted):
        yield from differences(expected.value, found, path)
    elif isinstance(expected, Either):
        if not any(_is_same(other, found, path) for other in expected.also_right):
            yield from differences(expected.written, found, path)
    elif isinstance(expected, Wording):
        return
    elif expected == ABSENT:
        yield _difference(found, path, "is not in the rules")
    elif isinstance(expected, Mapping) or expected is None:
        yield from _of_table(expected or {}, found, path)
    elif isinstance(expected, list):
        yield from _of_list(expected, found, path)
    else:
        yield from _of_scalar(expected, found, path)


def _is_same(expected: Any, found: yaml.Node, path: KeyPath) -> bool:
    return next(differences(expected, found, path), None) is None


def _of_table(expected: Mapping[str, Any], found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    if not isinstance(found, yaml.MappingNode) and _scalar_text(found) != "":
        yield _difference(found, path, "should be a table")
        return
    seen = set()
    for key_node, value in found.value if isinstance(found, yaml.MappingNode) else ():
        key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
        if key in seen:
            yield _difference(key_node, (*path, key), "is there twice")
        elif key in expected:
            yield from differences(expected[key], value, (*path, key))
        else:
            yield _difference(key_node, (*path, key), "is not in the rules")
        seen.add(key)
    for key, value in expected.items():
        if key not in seen and not _may_be_absent(value):
            yield _difference(found, (*path, key), "is missing")


def _may_be_absent(expected: Any) -> bool:
    if isinstance(expected, Noted):
        return _may_be_absent(expected.value)
    if isinstance(expected, Either):
        return any(map(_may_be_absent, (expected.written, *expected.also_right)))
    return isinstance(expected, Wording) or expected == ABSENT


def _of_list(expected: list[Any], found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    items = found.value if isinstance(found, yaml.SequenceNode) else [found]
    if path[-1] in _UNORDERED_LISTS:
        names = {_scalar_text(item) for item in items}
        if names != set(expected):
            yield _difference(found, path, f"should list {clip(', '.join(expected))}")
    elif len(items) != len(expected):
        yield _difference(found, path, f"has {len(items)} items, where the rules give {len(expected)}")
    else:
        for position, (wanted, item) in enumerate(zip(expected, items, strict=True), start=1):
            yield from differences(wanted, item, (*path, str(position)))


def _of_scalar(expected: Any, found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    actual = _scalar_text(found)
    if isinstance(expected, Pin):
        wanted = expected.written.value
        is_same = actual is not None and _without_version(actual) == _without_version(wanted)
    else:
        wanted = _expected_text(expected)
        is_same = actual is not None and (actual == wanted or _meaning(actual, path) == _meaning(wanted, path))
    if not is_same:
        yield _difference(found, path, f"should be {clip(wanted)!r}")


def _expected_text(value: Any) -> str:
    if isinstance(value, AllOf):
        return " && ".join(value)
    return f"{value:.15g}" if isinstance(value, float) else text(value)


def _without_version(uses: str) -> tuple[str, bool]:
    action, _, version = uses.strip().partition("@")
    return action.lower(), bool(version)


def _scalar_text(node: yaml.Node) -> str | None:
    """Return a scalar as a step would get it, so that an unquoted 3.10 is 3.1. Return None for any other node."""
    if not isinstance(node, yaml.ScalarNode):
        return None
    written: str = node.value
    if node.style:
        return written
    if _DECIMAL.fullmatch(written) and not re.fullmatch(r"-?[1-9][0-9]*", written):
        return _expected_text(float(written))
    return _KEYWORDS.get(written.lower(), written)


def _meaning(value: str, path: KeyPath) -> Hashable:
    """Return something that is equal for texts which GitHub reads alike."""
    is_condition = path[-1] == "if" and path[-2] not in _TABLES_OF_USERS_NAMES
    if path[-1] in ("run", "script"):
        value = _SPACE_AT_LINE_END.sub("", value).rstrip("\n")
    try:
        parts = pieces(as_template(value) if is_condition else value)
    except ExpressionError:
        return value
    if is_condition and len(parts) == 1 and parts[0].expression:
        return _truth_of(parts[0].expression)
    return tuple(part.expression or part.source for part in parts)


def _truth_of(condition: Expression) -> Hashable:
    """Return a condition with no order among the operands of && and ||, since only its truth counts."""
    if isinstance(condition, Logical):
        return condition.operator, frozenset(map(_truth_of, condition.operands))
    if isinstance(condition, Not):
        return "!", _truth_of(condition.operand)
    return condition


def _difference(node: yaml.Node, path: KeyPath, problem: str) -> Difference:
    return Difference(line=node.start_mark.line + 1, message=f"{'.'.join(path) or 'The file'} {problem}.")
