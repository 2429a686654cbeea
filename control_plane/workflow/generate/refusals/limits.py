"""Refuses a pack that GitHub could not run, before anything is written."""

import re
from collections.abc import Iterator, Mapping
from math import prod

from control_plane.actions.expressions import MAX_LENGTH, references_inside
from control_plane.errors import InputError
from control_plane.model.program import Job
from control_plane.pack.compile.steps import WAYS
from control_plane.planning.expand import MAX_ROWS, too_many_rows
from control_plane.workflow.generate.jobs.body import NON_BLOCKING, REPORT_WRITER, reports_by_leg
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.guards import has_ordered_stages, lacking_producers
from control_plane.workflow.generate.jobs.runners import has_unlisted_runners
from control_plane.workflow.generate.parts import WorkflowSpec, call_inputs
from control_plane.workflow.generate.refusals.calls import CallChecker
from control_plane.workflow.generate.written import written_steps
from control_plane.workflow.generate.yaml_text import AllOf, Noted
from control_plane.workflow.rows import fixed_sizes, has_one_row, key_of

MAX_FILE_BYTES = 500_000
MAX_CALLED = 50


def check_groups(spec: WorkflowSpec, callees: Callees) -> None:
    """Raise an InputError that lists why the workflow's job groups could not run, if any could not."""
    problems = []
    calls = CallChecker(spec, callees)
    for group in spec.groups:
        job = spec.program.jobs[group]
        found = [*_row_problems(spec, group), *_report_problems(spec, group)]
        if "uses" in job.steps:
            found += _call_problems(spec, group)
            found += calls.problems(job, spec.reported_outputs[group])
        else:
            found += _runner_problems(spec, job)
        problems += [f"{job.at}: {problem}" for problem in found]

    if not spec.groups:
        problems.append(f"{spec.name} has no job group. List some in its `jobs`.")
    if len(calls.reached) > MAX_CALLED:
        problems.append(f"The jobs call {len(calls.reached)} workflows, and GitHub allows {MAX_CALLED}. Merge some.")
    if problems:
        raise InputError(*problems)


def _row_problems(spec: WorkflowSpec, group: str) -> Iterator[str]:
    program = spec.program
    job = program.jobs[group]
    if not any(way in job.steps for way in WAYS):
        yield f"{group} has no way to run. Give it `run`, `steps` or `uses`, or leave it out of the workflow's `jobs`."
    if not job.cells and not has_one_row(job):
        yield "Its rows have no key, so GitHub could not tell them apart. Add one to `row`."
    fewest_rows = prod(size or 1 for size in fixed_sizes(job))
    if fewest_rows > MAX_ROWS and not job.drops:
        yield too_many_rows(group, str(fewest_rows))
    if has_ordered_stages(program, job) and not key_of(program, job, job.stage):
        yield 'Its rows do not say which stage they build. Add stage = "{stage}" to `row`.'
    if job.steps.get("probe") and not job.consumed:
        yield "It has `probe`, but no row key holds an artifact. Remove `probe`."
    for producer in lacking_producers(spec, group):
        yield f"It needs {producer}, which {spec.name} lacks, so it would never run. Add that to its `jobs`."


def _report_problems(spec: WorkflowSpec, group: str) -> Iterator[str]:
    job = spec.program.jobs[group]
    for output in spec.reported_outputs[group]:
        if not re.fullmatch(r"[A-Za-z_][\w-]*", output, re.ASCII):
            yield f"GitHub cannot have an output called {output!r}. Name it with letters, digits, _ and -."
        if output == "plan":
            yield "The gate would take an output called plan for the run's plan. Give the artifact another `output`."
        if reports_by_leg(spec, group) and output in job.steps.get("outputs", {}):
            yield f"Each row reports the URL in {output} by itself, from its step `report`. Remove outputs.{output}."
    if "outputs" in job.steps and has_ordered_stages(spec.program, job):
        yield "Each of its stages is a job of its own, so it cannot have `outputs`. Set them in a group that needs it."
    step_ids = [step.get("id", "").lower() for step in written_steps(job)]
    if reports_by_leg(spec, group) and REPORT_WRITER in step_ids:
        yield f"The step that hands on its URLs has the id {REPORT_WRITER}. Give your step another."


def _runner_problems(spec: WorkflowSpec, job: Job) -> Iterator[str]:
    if has_unlisted_runners(spec.program, job):
        yield (
            "A label or group in its `runs_on` has a value that only the run knows. Put that value in the row, "
            'and write one list, as in ["self-hosted", "${{ matrix.pool }}"].'
        )


def _call_problems(spec: WorkflowSpec, group: str) -> Iterator[str]:
    job = spec.program.jobs[group]
    if reports_by_leg(spec, group):
        yield (
            "Its rows call a workflow, and would overwrite each other's outputs. Use `run` or `steps`, or give the "
            'artifact output = "" so that consumers take the expected URL.'
        )
    if NON_BLOCKING in job.cells and ("matrix", NON_BLOCKING) not in references_inside(call_inputs(job)):
        yield f"GitHub cannot let a call fail, so the called workflow has to. Pass it {{{NON_BLOCKING}}} in `with`."


def check_conditions(jobs: Mapping[str, Noted]) -> None:
    """Refuse a job whose `if` is longer than an expression may be."""
    for job_id, job in jobs.items():
        condition = job.value.get("if")
        if isinstance(condition, AllOf) and len(" && ".join(condition)) > MAX_LENGTH:
            raise InputError(
                f"The condition of {job_id} would pass GitHub's limit of {MAX_LENGTH:,} characters. "
                "Give that job group fewer producers."
            )


def check_size(text: str) -> None:
    """Refuse a workflow that is larger than a file may be."""
    size = len(text.encode())
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The workflow would take {size:,} bytes, and GitHub allows {MAX_FILE_BYTES:,}. "
            "Turn job groups that are alike into the rows of one."
        )
