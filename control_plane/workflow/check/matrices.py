"""Matrices that come from the plan: their keys, and the `if` that keeps an empty one from failing."""

import re
from collections.abc import Iterator

import yaml

from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.workflow.check.expressions import split
from control_plane.workflow.check.library import Workflow
from control_plane.workflow.check.shapes import Shape
from control_plane.workflow.check.values import REFERENCE, Resolver, Unknown, needs_of

_MAX_DEPTH = 10


def planned_rows(resolver: Resolver, workflow: Workflow, job: str) -> Iterator[tuple[str, Shape, yaml.Node]]:
    """Each part of a job's matrix that is rows from the plan, with its key in the matrix."""
    matrix = child(workflow.jobs[job], "strategy", "matrix")
    for key, node in ({"": matrix} if isinstance(matrix, yaml.ScalarNode) else entries(matrix)).items():
        if (shape := resolver.whole(scalar(node), workflow, job)) and shape.rows is not None:
            yield key, shape, node


def matrix_keys(resolver: Resolver, workflow: Workflow, job: str) -> dict[str, list[str] | None] | None:
    """What `matrix.` may be followed by, and what may follow that. None if that cannot be known."""
    matrix = child(workflow.jobs[job], "strategy", "matrix")
    planned = {key: shape.rows or [] for key, shape, _ in planned_rows(resolver, workflow, job)}
    if not planned or (scalar(matrix, "include") and "include" not in planned):
        return None
    keys: dict[str, list[str] | None] = {k: planned.get(k) for k in entries(matrix) if k not in ("include", "exclude")}
    included = [key for row in items(matrix, "include") for key in entries(row)]
    return keys | dict.fromkeys([*included, *planned.get("include", ()), *planned.get("", ())])


def is_guarded(resolver: Resolver, workflow: Workflow, job: str, rows: Shape, depth: int = 0) -> bool:
    if depth > _MAX_DEPTH or job not in workflow.jobs:
        return False
    condition = scalar(workflow.jobs[job], "if")
    if _requires_rows(resolver, condition, workflow, job, rows):
        return True
    # A job is skipped along with what it needs, unless its `if` overrides that.
    overrides = re.search(r"(?i)\b(always|cancelled|failure)\(\)", condition)
    for other in needs_of(workflow.jobs[job]):
        waits = not overrides or re.search(rf"needs\.{re.escape(other)}\.result\s*==\s*'success'", condition)
        if waits and is_guarded(resolver, workflow, other, rows, depth + 1):
            return True
    callers = workflow.callers
    return bool(callers) and all(is_guarded(resolver, *caller, rows, depth + 1) for caller in callers)


def _requires_rows(
    resolver: Resolver, condition: str, workflow: Workflow, job: str, rows: Shape, depth: int = 0
) -> bool:
    """Whether every alternative of the condition holds a test that fails when there are no rows."""
    condition = condition.strip().removeprefix("${{").removesuffix("}}").strip()
    for operator, combine in (("||", all), ("&&", any)):
        if len(parts := split(condition, operator)) > 1:
            return combine(_requires_rows(resolver, part, workflow, job, rows, depth + 1) for part in parts)
    if depth > _MAX_DEPTH or re.match(r"!\s*\(", condition):
        return False
    if condition.startswith("(") and condition.endswith(")"):
        return _requires_rows(resolver, condition[1:-1], workflow, job, rows, depth + 1)
    return any(_tests_rows(resolver, reference, workflow, job, rows) for reference in REFERENCE.finditer(condition))


def _tests_rows(resolver: Resolver, reference: re.Match[str], workflow: Workflow, job: str, rows: Shape) -> bool:
    try:
        shape = resolver.resolve(reference, workflow, job)
    except Unknown:
        return False
    if shape is None or shape.proves.isdisjoint(rows.filled_by):
        return False
    before, after = reference.string[: reference.start()], reference.string[reference.end() :]
    if shape.rows is not None:
        return bool(re.match(r"\)*\s*(!=\s*'\[\]'|\[0\])", after))
    if shape.kind == "boolean" or (shape.kind == "flag" and reference[0].lower().startswith("fromjson")):
        return not before.rstrip().endswith("!") and not re.match(r"\s*(!=\s*true|==\s*('|false))", after)
    # Any other text, even 'skip' or 'false', is true in an expression.
    word = "run" if shape.kind == "action" else "true"
    return bool(re.match(rf"\s*==\s*'{word}'", after) or re.search(rf"'{word}'\s*==\s*$", before))
