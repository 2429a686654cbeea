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

KeyPath = tuple[str, ...]  # The keys that lead from the top of the file to a value.

_UNORDERED_LISTS = ("needs", "types", "runs-on")
_TABLES_OF_USERS_NAMES = ("env", "with", "secrets", "outputs")  # In these, a key such as `if` means nothing special.
# What an unquoted scalar means to GitHub, which reads YAML 1.2.
_KEYWORDS = {"~": "", "null": "", "true": "true", "false": "false"}
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_PLAIN_INTEGER = re.compile(r"-?[1-9][0-9]*")
_SPACE_AT_LINE_END = re.compile(r"(?<![\\ \t])[ \t]+$", re.MULTILINE)  # After a backslash, it changes a command.


@dataclass(frozen=True, kw_only=True)
class Difference:
    line: int
    message: str


def differences(expected: Any, found: yaml.Node, path: KeyPath = ()) -> Iterator[Difference]:
    """Yield each place where the file does something other than the expected document."""
    if isinstance(expected, Wording):
        return
    if isinstance(expected, Noted):
        yield from differences(expected.value, found, path)
    elif isinstance(expected, Either):
        if not any(_is_same(other, found, path) for other in expected.also_right):
            yield from differences(expected.written, found, path)
    elif isinstance(expected, Pin):
        yield from _compare_pin(expected, found, path)
    elif expected == ABSENT:
        yield _difference(found, path, "is not in the rules")
    elif isinstance(expected, Mapping) or expected is None:
        yield from _compare_table(expected or {}, found, path)
    elif isinstance(expected, list):
        yield from _compare_list(expected, found, path)
    else:
        yield from _compare_scalar(_expected_text(expected), found, path)


def _is_same(expected: Any, found: yaml.Node, path: KeyPath) -> bool:
    return next(differences(expected, found, path), None) is None


def _compare_table(expected: Mapping[str, Any], found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    if isinstance(found, yaml.MappingNode):
        pairs = found.value
    elif _scalar_text(found) == "":  # A key with no value is an empty table.
        pairs = []
    else:
        yield _difference(found, path, "should be a table")
        return

    seen = set()
    for key_node, value in pairs:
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


def _compare_list(expected: list[Any], found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    items = found.value if isinstance(found, yaml.SequenceNode) else [found]
    if _is_unordered(expected, path):
        if set(map(_scalar_text, items)) != set(expected):
            yield _difference(found, path, f"should list {clip(', '.join(expected))}")
    elif len(items) != len(expected):
        yield _difference(found, path, f"has {len(items)} items, where the rules give {len(expected)}")
    else:
        for number, (wanted, item) in enumerate(zip(expected, items, strict=True), start=1):
            yield from differences(wanted, item, (*path, str(number)))


def _is_unordered(expected: list[Any], path: KeyPath) -> bool:
    """Tell whether a list means the same in any order. A trigger's filter does, unless a pattern starts with !."""
    is_filter = len(path) == 3 and path[0] == "on"
    if is_filter:
        return all(isinstance(item, str) and not item.startswith("!") for item in expected)
    return path[-1] in _UNORDERED_LISTS


def _compare_pin(expected: Pin, found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    wanted = expected.written.value
    wanted_action, _, wanted_version = wanted.partition("@")
    uses = (_scalar_text(found) or "").strip()
    action, _, version = uses.partition("@")
    if action.lower() != wanted_action.lower() or bool(version) != bool(wanted_version):
        yield _difference(found, path, f"should be {clip(wanted)!r}")
    elif expected.is_too_old(uses):
        yield _difference(found, path, f"should be at v{expected.oldest_major} or later")


def _compare_scalar(wanted: str, found: yaml.Node, path: KeyPath) -> Iterator[Difference]:
    actual = _scalar_text(found)
    if actual == wanted:
        return
    if actual is None or _meaning(actual, path) != _meaning(wanted, path):
        yield _difference(found, path, f"should be {clip(wanted)!r}")


def _expected_text(value: Any) -> str:
    if isinstance(value, AllOf):
        return " && ".join(value)
    if isinstance(value, float):
        return f"{value:.15g}"
    return text(value)


def _scalar_text(node: yaml.Node) -> str | None:
    """Return a scalar as a step would get it, so that an unquoted 3.10 is 3.1. Return None for any other node."""
    if not isinstance(node, yaml.ScalarNode):
        return None
    written: str = node.value
    if node.style:
        return written
    if _DECIMAL.fullmatch(written) and not _PLAIN_INTEGER.fullmatch(written):
        return _expected_text(float(written))
    return _KEYWORDS.get(written.lower(), written)


def _meaning(value: str, path: KeyPath) -> Hashable:
    """Return something that is equal for texts which GitHub reads alike."""
    is_condition = path[-1] == "if" and path[-2] not in _TABLES_OF_USERS_NAMES
    if is_condition:
        value = as_template(value)
    elif path[-1] in ("run", "script"):
        value = _SPACE_AT_LINE_END.sub("", value).rstrip("\n")
    try:
        parts = pieces(value)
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
    subject = ".".join(path) or "The file"
    return Difference(line=node.start_mark.line + 1, message=f"{subject} {problem}.")
