"""Finds what makes GitHub reject a whole workflow: an expression out of its place, or two names that clash."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from control_plane.actions import places
from control_plane.actions.expressions import as_template, expressions_inside
from control_plane.actions.places import Place
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.job_variables import row_variables
from control_plane.workflow.generate.parts import call_inputs
from control_plane.workflow.generate.refusals.problem import Problem
from control_plane.workflow.generate.written import written_steps

_JOB_PLACES = {
    "env": places.JOB_WITH_SECRETS,
    "secrets": places.JOB_WITH_SECRETS,
    "with": places.JOB,
    "timeout_minutes": places.JOB,
}
_CONTAINER_PLACES = {"env": places.CONTAINER_ENV, "credentials": places.CONTAINER_CREDENTIALS}
_STEP_PLACES = {"if": places.STEP_CONDITION, "shell": places.FIXED, "uses": places.FIXED}


@dataclass(frozen=True, kw_only=True)
class _Part:
    """The value of one key of a job, of its container or of a step."""

    label: str  # As a message names it.
    value: Any
    place: Place


def rejected_parts(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem for each part of the job that GitHub would reject."""
    for part in _parts(job):
        for expression in expressions_inside(part.value):
            for message in part.place.problems(expression):
                yield Problem(f"In {part.label}: {message}")
        if isinstance(part.value, dict):
            yield from _clashes(part.label, part.value)

    # The row's keys join these two tables.
    if "uses" in job.steps:
        yield from _clashes("`with`", call_inputs(job))
    else:
        yield from _clashes("`env`", row_variables(program, job) | job.steps.get("env", {}))


def _parts(job: Job) -> Iterator[_Part]:
    yield _Part(label="`runs_on`", value=job.runner, place=places.JOB)
    for key, place in _JOB_PLACES.items():
        yield _Part(label=f"`{key}`", value=job.steps.get(key), place=place)

    container = job.steps.get("container")
    if isinstance(container, dict):
        for key, value in container.items():
            yield _Part(label=f"`container.{key}`", value=value, place=_CONTAINER_PLACES.get(key, places.JOB))
    else:
        yield _Part(label="`container`", value=container, place=places.JOB)

    for number, step in enumerate(written_steps(job), start=1):
        for key, value in step.items():
            is_condition = key == "if" and isinstance(value, str)
            yield _Part(
                label=f"`{key}` of step {number}",
                value=as_template(value) if is_condition else value,
                place=_STEP_PLACES.get(key, places.STEP),
            )


def _clashes(label: str, names: Iterable[str]) -> Iterator[Problem]:
    first_spellings: dict[str, str] = {}
    for name in names:
        first = first_spellings.setdefault(name.lower(), name)
        if first != name:
            yield Problem(f"In {label}: GitHub takes {first} and {name} for one name. Rename one of them.")
