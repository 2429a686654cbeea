"""Finds the parts of a job's matrix that come from the plan, and the keys that they give it."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import (
    Call,
    Expression,
    Text,
)
from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.shapes import Shape
from control_plane.checks.workflows.follow.workflow import Workflow
from control_plane.checks.workflows.follow.written import lone_expression

WHOLE_MATRIX = ""


@dataclass(frozen=True, kw_only=True)
class PlannedRows:
    """Rows of the plan, at one key of a matrix or as the WHOLE_MATRIX."""

    key: str
    shape: Shape
    node: yaml.Node


def planned_rows(resolver: Resolver, workflow: Workflow, job: str) -> Iterator[PlannedRows]:
    matrix = child(workflow.jobs[job], "strategy", "matrix")
    parts = {WHOLE_MATRIX: matrix} if isinstance(matrix, yaml.ScalarNode) else entries(matrix)
    for key, node in parts.items():
        expression = lone_expression(scalar(node))
        included = _included_by_format(expression)
        shape = resolver.follow(included or expression, workflow, job)
        if shape and shape.rows is not None:
            yield PlannedRows(key="include" if included else key, shape=shape, node=node)


def _included_by_format(expression: Expression | None) -> Expression | None:
    """Return ROWS from `fromJSON(format('{{"include": {0}}}', ROWS))`."""
    match expression:
        case Call(function="fromjson", arguments=(Call(function="format", arguments=(Text(value=text), rows)),)):
            if "".join(text.split()) == '{{"include":{0}}}':
                return rows
    return None


def matrix_keys(resolver: Resolver, workflow: Workflow, job: str) -> dict[str, list[str] | None] | None:
    """Return each key that may follow `matrix.`, with the keys inside its value.

    None, in either place, means that the keys are not known.
    """
    matrix = child(workflow.jobs[job], "strategy", "matrix")
    planned = {rows.key: rows.shape.rows or [] for rows in planned_rows(resolver, workflow, job)}
    includes_unknown_rows = scalar(matrix, "include") and "include" not in planned
    if not planned or includes_unknown_rows:
        return None

    keys = {}
    for key in entries(matrix):
        if key not in ("include", "exclude"):
            keys[key] = planned.get(key)
    included = planned.get("include", []) + planned.get(WHOLE_MATRIX, [])
    for row in items(matrix, "include"):
        included += entries(row)
    return keys | dict.fromkeys(included)
