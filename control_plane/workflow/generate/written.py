"""Finds the expressions that a pack wrote for a job group."""

from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.actions.expressions import Expression, as_template, expressions_in
from control_plane.model.program import Job


def job_expressions(job: Job) -> Iterator[Expression]:
    yield from expressions_inside([job.runner, {key: own for key, own in job.steps.items() if key != "steps"}])
    for step in job.steps.get("steps", ()):
        yield from step_condition(step)
        yield from expressions_inside({key: own for key, own in step.items() if key != "if"})


def step_condition(step: Mapping[str, Any]) -> list[Expression]:
    condition = step.get("if")
    return expressions_in(as_template(condition)) if isinstance(condition, str) else []


def expressions_inside(value: Any) -> Iterator[Expression]:
    """Yield the expressions of every text in a value, however deep."""
    if isinstance(value, str):
        yield from expressions_in(value)
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from expressions_inside(item)
