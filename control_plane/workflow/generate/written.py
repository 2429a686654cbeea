"""Finds the steps and expressions that a pack wrote for a job group."""

from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.actions.expressions import Expression, as_template, expressions_in, expressions_inside
from control_plane.model.program import Job


def written_steps(job: Job) -> list[dict[str, Any]]:
    """Return the group's own steps. A `run` counts as one step, and a call has none."""
    if "run" in job.steps:
        return [{"run": job.steps["run"]}]
    return list(job.steps.get("steps", []))


def job_expressions(job: Job) -> Iterator[Expression]:
    """Yield every expression of the group, wherever it stands."""
    yield from expressions_outside_steps(job)
    for step in written_steps(job):
        yield from step_condition(step)
        yield from step_values(step)


def expressions_outside_steps(job: Job) -> Iterator[Expression]:
    """Yield the expressions of the group's runner, variables, container and call."""
    yield from expressions_in(job.runner)
    for key, value in job.steps.items():
        if key not in ("run", "steps"):
            yield from expressions_inside(value)


def step_condition(step: Mapping[str, Any]) -> list[Expression]:
    """Return the expressions of a step's `if`, which need no `${{ }}`."""
    condition = step.get("if")
    if not isinstance(condition, str):
        return []
    return expressions_in(as_template(condition))


def step_values(step: Mapping[str, Any]) -> Iterator[Expression]:
    """Yield the expressions of a step, less those of its `if`."""
    for key, value in step.items():
        if key != "if":
            yield from expressions_inside(value)
