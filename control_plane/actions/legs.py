"""Works out the legs that GitHub makes of a job whose matrix is written out, and what each is called."""

from math import prod
from typing import Any

import yaml

from control_plane.actions.evaluate import CannotTell, Scope, Unknown, text_of
from control_plane.actions.expressions import ExpressionError, Piece, pieces
from control_plane.actions.matrix_rows import MAX_COMBINATIONS, Row, literal, matrix_rows
from control_plane.actions.workflow_file import child, entries, items, scalar

_BOOLEANS = {"true": True, "false": False}


def static_legs(job: yaml.Node) -> list[Row]:
    """Return the values of each of a job's legs, or an empty list if they are not sure before the run."""
    matrix = child(job, "strategy", "matrix")
    if not entries(matrix) or not all(items(node) for node in entries(matrix).values()):
        return []
    lists = {key: [literal(item) for item in items(node)] for key, node in entries(matrix).items()}
    sizes = [len(values) for key, values in lists.items() if key not in ("include", "exclude")]
    if prod(sizes) > MAX_COMBINATIONS or not all(_is_sure(node) for node in entries(matrix).values()):
        return []
    # Beside other keys, an unknown value may decide which legs there are.
    if None in lists.get("include", []) or (sizes and _has_unknown(lists)):
        return []
    return matrix_rows(lists)


def name_of_leg(template: str, leg: Row) -> str:
    """Return a job's `name` with what a leg's values settle filled in. Any other expression stays as it is."""
    scope = Scope(contexts={"matrix": _with_types(leg)}, statuses={})
    try:
        return "".join(_filled(piece, scope) for piece in pieces(template))
    except ExpressionError:
        return template


def _filled(piece: Piece, scope: Scope) -> str:
    try:
        return text_of(piece, scope)
    except CannotTell:
        return piece.source


def _is_sure(node: yaml.Node) -> bool:
    """Tell whether a value has no quoted "true" or "false", which `literal` would take for the boolean."""
    if getattr(node, "style", "") and scalar(node) in _BOOLEANS:
        return False
    return all(map(_is_sure, [*entries(node).values(), *items(node)]))


def _has_unknown(value: Any) -> bool:
    if isinstance(value, dict):
        return _has_unknown(list(value.values()))
    if isinstance(value, list):
        return any(map(_has_unknown, value))
    return value is None


def _with_types(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_types(item) for item in value]
    if value is None:
        return Unknown("it has an expression")
    return _BOOLEANS.get(value, value)
