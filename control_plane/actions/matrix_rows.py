"""Makes the rows of a job's matrix as GitHub does.

None stands for a value that is not known: one with `${{ }}`, or one that is nested too deeply. Where in doubt, a row is
left out. A check may then miss a problem, but never reports one for a row that GitHub would not make.
"""

import re
from collections.abc import Mapping
from itertools import islice, product
from typing import Any

import yaml

from control_plane.actions.workflow_file import entries, items

Row = dict[str, Any]

# What lies past these limits is not checked. They keep YAML's aliases from repeating a value without end.
MAX_COMBINATIONS = 1024
_MAX_NESTING = 3
_MAX_ITEMS = 256  # GitHub's own limit for a matrix.
_MAX_KEYS = 64


def literal(node: yaml.Node | None, depth: int = 0) -> Any:
    """Return a YAML value as GitHub reads it, with scalars as text. A missing one is an empty table."""
    if isinstance(node, yaml.ScalarNode):
        return _literal_scalar(node)
    if depth == _MAX_NESTING:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [literal(item, depth + 1) for item in items(node)[:_MAX_ITEMS]]
    members = islice(entries(node).items(), _MAX_KEYS)
    return {key: literal(value, depth + 1) for key, value in members}


def _literal_scalar(node: yaml.ScalarNode) -> str | None:
    text: str = node.value
    if "${{" in text:
        return None
    is_quoted = bool(node.style)
    if not is_quoted and re.fullmatch(r"\d+\.\d+", text):
        return text.rstrip("0").removesuffix(".")  # It is a number, so 3.10 is 3.1.
    return text


def matrix_rows(lists: Mapping[str, list[Any]]) -> list[Row]:
    """Return the rows of a matrix, given the list under each of its keys."""
    axes = dict(lists)
    included = [entry for entry in axes.pop("include", []) if isinstance(entry, dict)]
    excluded = [entry for entry in axes.pop("exclude", []) if isinstance(entry, dict)]
    if not axes:
        return included
    rows = []
    for values in islice(product(*axes.values()), MAX_COMBINATIONS):
        row = dict(zip(axes, values, strict=True))
        if not any(_may_exclude(entry, row) for entry in excluded):
            rows.append(row)
    return _with_included(rows, included)


def _may_exclude(entry: Any, value: Any) -> bool:
    """Tell whether an entry of `exclude`, or a part of one, matches a value. An unknown entry may match any."""
    if entry is None:
        return True
    if isinstance(entry, dict) and isinstance(value, dict):
        return all(_may_exclude(part, value.get(key)) for key, part in entry.items())
    return bool(entry == value)


def _with_included(rows: list[Row], included: list[Row]) -> list[Row]:
    """Apply `include`: an entry extends each row that it agrees with, and is a row of its own if there is none."""
    extended_rows = [dict(row) for row in rows]
    new_rows = []
    for entry in included:
        is_new = True
        for original, extended in zip(rows, extended_rows, strict=True):
            shared_keys = entry.keys() & original.keys()
            if all(entry[key] == original[key] for key in shared_keys):
                extended.update(entry)
                is_new = False
        if is_new:
            new_rows.append(entry)
    return new_rows + extended_rows
