"""Reads the texts that a pack hands to GitHub: their `${{ }}` expressions, and `{key}` for a row's value.

`row` holds the keys of the job group's rows.
"""

import re
from collections.abc import Collection
from typing import Any

from control_plane.actions.expressions import ANY_KEY, ExpressionError, Piece, pieces, references_inside
from control_plane.actions.parallel_steps import PARALLEL
from control_plane.errors import unknown
from control_plane.pack.read.node import Node

_PLACEHOLDER = re.compile(r"\{\{|\}\}|(?<!\$)\{(?P<key>[A-Za-z_][\w.-]*)\}")


def pieces_of(node: Node, text: str) -> list[Piece]:
    """Cut a node's text into plain parts and expressions. Refuse an expression that GitHub cannot read."""
    try:
        return pieces(text)
    except ExpressionError as error:
        node.fail(str(error))


def is_one_expression(node: Node, value: Any) -> bool:
    """Tell whether a node's value is a single `${{ }}`, which may give a number or a boolean."""
    if not isinstance(value, str):
        return False
    found = pieces_of(node, value)
    return len(found) == 1 and found[0].expression is not None


def step_nodes(steps: Node) -> list[Node]:
    """Return the nodes of a list of steps, with those of each `parallel` in its place."""
    found = []
    for step in steps.own_items():
        found += step[PARALLEL].own_items() or [step]
    return found


def row_placeholders(node: Node, row: Collection[str]) -> list[str]:
    """Return the row keys that a node's text has in braces, outside its expressions."""
    names = []
    for piece in pieces_of(node, node.text()):
        if not piece.expression:
            names += _PLACEHOLDER.findall(piece.source)
    return [name for name in names if name in row]


def check_expressions(node: Node, text: str, row: Collection[str]) -> None:
    """Refuse an expression that GitHub cannot read, and a misspelt key of the matrix, which it would read as empty."""
    pieces_of(node, text)
    known = {ANY_KEY, *map(str.lower, row)}
    for reference in references_inside(text):
        match reference:
            case ("matrix", key, *_) if key not in known:
                node.fail(unknown("row key", key, row))


def scalar_of(node: Node) -> Any:
    """Return a node's value, which must be one that GitHub takes for an input or a variable."""
    if type(node.value) not in (str, bool, int):
        node.must_be("text, a boolean or a whole number")
    return node.value


def as_written(node: Node, row: Collection[str]) -> Any:
    """Return a value that goes into the workflow as it is."""
    if node.is_table:
        return {key: as_written(item, row) for key, item in node.table().items()}
    value = scalar_of(node)
    if isinstance(value, str):
        check_expressions(node, value, row)
    return value


def filled(node: Node, row: Collection[str]) -> Any:
    """Return a value in which each `{key}` has become `${{ matrix.key }}`."""
    if node.is_table:
        return {key: filled(item, row) for key, item in node.table().items()}
    if isinstance(node.value, list):
        return [filled(item, row) for item in node.own_items()]
    value = as_written(node, row)
    if not isinstance(value, str):
        return value

    parts = []
    for piece in pieces_of(node, value):
        if piece.expression:
            parts.append(piece.source)
        else:
            parts.append(_PLACEHOLDER.sub(lambda found: _spelt_for_github(node, found, row), piece.source))
    text = "".join(parts)
    check_expressions(node, text, row)  # Doubled braces may have made a new one.
    return text


def _spelt_for_github(node: Node, placeholder: re.Match[str], row: Collection[str]) -> str:
    key = placeholder["key"]
    if not key:
        return placeholder[0][0]  # A doubled brace stands for one.
    if key not in row:
        node.fail(f"{unknown('row key', key, row)} Add it to `row`, or double the braces to keep them.")
    return f"${{{{ matrix.{key} }}}}"
