"""Finds the steps and expressions that a pack wrote for a job group."""

from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.actions.expressions import (
    ANY_KEY,
    Expression,
    as_template,
    expressions_in,
    expressions_inside,
    references_inside,
)
from control_plane.actions.parallel_steps import single_steps
from control_plane.model.program import Job


def written_steps(job: Job) -> list[dict[str, Any]]:
    """Return the group's own steps. A `run` counts as one step, and a call has none."""
    if "run" in job.steps:
        return [_id_of_command(job) | {"run": job.steps["run"]}]
    return single_steps(job.steps.get("steps", []))


def _id_of_command(job: Job) -> dict[str, str]:
    """Return the `id` for a group's `run`. It is the only step, so it is the one whose outputs the job reads."""
    for reference in references_inside(read_after_steps(job)):
        match reference:
            case ("steps", step_id, *_) if step_id != ANY_KEY:
                return {"id": step_id}
    return {}


def read_after_steps(job: Job) -> list[Any]:
    """Return the values that GitHub fills in when the steps have ended: the outputs, and the environment's URL."""
    environment = job.steps.get("environment")
    url = environment.get("url") if isinstance(environment, dict) else None
    return [job.steps.get("outputs"), url]


def job_expressions(job: Job) -> Iterator[Expression]:
    """Yield every expression of the group, wherever it stands."""
    yield from expressions_outside_steps(job)
    for step in written_steps(job):
        yield from step_condition(step)
        yield from step_values(step)


def expressions_outside_steps(job: Job) -> Iterator[Expression]:
    """Yield the expressions of the group's runner, variables, call and other keys."""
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
