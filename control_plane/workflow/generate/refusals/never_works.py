"""Finds what GitHub reads without complaint, and what then cannot work in any run."""

import re
from collections.abc import Collection, Iterable, Iterator

from control_plane.actions.expressions import (
    ANY_KEY,
    Reference,
    expressions_in,
    reference_of,
    references,
    references_inside,
)
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.parts import WorkflowSpec
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.triggers import declared_inputs
from control_plane.workflow.generate.written import job_expressions
from control_plane.workflow.possible_values import PossibleValues

_HOSTED_WITHOUT_CONTAINERS = re.compile(r"(windows|macos)-(latest|[0-9]+)(-\w+)?", re.IGNORECASE)


def undeclared_inputs(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem for each input that the job reads and that no workflow of the pack has."""
    declared = {ANY_KEY}
    for workflow in program.workflows.values():
        for filters in workflow.on.values():
            if isinstance(filters, dict) and isinstance(filters.get("inputs"), dict):
                declared.update(map(str.lower, filters["inputs"]))

    for expression in job_expressions(job):
        yield from map(doubt, _reads_of_other_inputs(references(expression), declared))


def undeclared_inputs_of_runner(spec: WorkflowSpec) -> Iterator[Problem]:
    """Yield a problem for each input that the workflow's own `runs_on` reads, and that the workflow lacks."""
    declared = {ANY_KEY, *(name.lower() for name, _ in declared_inputs(spec))}
    read = references_inside(list(spec.declared.runner_labels))
    for message in _reads_of_other_inputs(read, declared):
        yield doubt(f"{spec.declared.at.child('runs_on')}: {message}")


def _reads_of_other_inputs(read: Iterable[Reference], declared: Collection[str]) -> Iterator[str]:
    for reference in read:
        match reference:
            case ("inputs", name, *_) if name not in declared:
                yield (
                    f"It reads inputs.{name}, which is always empty, since the pack's `on` does not declare it. "
                    f"Correct the name, or give the workflow on.workflow_dispatch.inputs.{name} = {{}}."
                )


def secret_outputs(job: Job) -> Iterator[Problem]:
    """Yield a problem for each output that holds a secret. One that only tests a secret is handed on."""
    for name, value in job.steps.get("outputs", {}).items():
        for expression in expressions_in(str(value)):
            read = reference_of(expression)
            if read[:1] == ("secrets",) or read == ("github", "token"):
                yield doubt(
                    f"GitHub drops the output {name}, since it holds a secret. Read that in the job that uses it."
                )


def unfit_runners(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem for each runner that does not exist, or that cannot run the job's containers."""
    if "uses" in job.steps:
        return
    for runner in _known_runners(program, job):
        if "," in runner and not job.runner:
            yield doubt(f"A row's runner {runner!r} is one label, which no runner can have. Write a list of labels.")
        if _HOSTED_WITHOUT_CONTAINERS.fullmatch(runner) and _has_a_fixed_image(job) and not job.drops:
            yield doubt(
                f"It has a container or a service, which GitHub runs only on Linux, and not on {runner}. "
                "Choose a Linux runner, or give the other rows a job group of their own."
            )


def _known_runners(program: Program, job: Job) -> list[str]:
    """Return the runners that the pack spells as one text."""
    if job.runner or job.runner_key not in job.cells:
        return [job.runner]
    possible = PossibleValues(program, job).of_slot(job.cells[job.runner_key])
    return [runner for runner in possible if isinstance(runner, str)]


def _has_a_fixed_image(job: Job) -> bool:
    """Tell whether every row starts a container. An expression may give no image, and then none is started."""
    for container in (job.steps.get("container"), *job.steps.get("services", {}).values()):
        image = container["image"] if isinstance(container, dict) else container
        if isinstance(image, str) and not expressions_in(image):
            return True
    return False
