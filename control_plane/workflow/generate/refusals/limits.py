"""Refuses a pack that GitHub could not run, before anything is written."""

import re
from collections.abc import Iterator, Mapping
from math import prod

from control_plane.errors import InputError
from control_plane.model.program import Job
from control_plane.pack.compile.steps import WAYS
from control_plane.planning.expand import MAX_ROWS, too_many_rows
from control_plane.workflow.generate.jobs.body import NON_BLOCKING, REPORT_WRITER, reports_by_leg
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.guards import has_ordered_stages, lacking_producers
from control_plane.workflow.generate.parts import Target, call_inputs
from control_plane.workflow.generate.yaml_text import AllOf, Noted
from control_plane.workflow.rows import fixed_sizes, has_one_row, key_of

MAX_EXPRESSION = 21_000
MAX_FILE_BYTES = 500_000
MAX_CALLED = 50


def check_groups(target: Target, callees: Callees) -> None:
    jobs = {group: target.program.jobs[group] for group in target.groups}
    problems = [f"{job.at}: {problem}" for group, job in jobs.items() for problem in _problems(target, group, job)]
    if not jobs:
        problems.append(f"{target.name} has no job group. List some in its `jobs`.")
    for group, job in jobs.items():
        if "uses" in job.steps:
            problems += (f"{job.at}: {own}" for own in callees.problems(job, target.reported_outputs[group]))
    if len(callees.seen) > MAX_CALLED:
        problems.append(f"The jobs call {len(callees.seen)} workflows, and GitHub allows {MAX_CALLED}. Merge some.")
    if problems:
        raise InputError(*problems)


def _problems(target: Target, group: str, job: Job) -> Iterator[str]:
    program = target.program
    if not job.steps.keys() & {*WAYS}:
        yield f"{group} has no way to run. Give it `run`, `steps` or `uses`, or leave it out of the workflow's `jobs`."
    if not job.cells and not has_one_row(job):
        yield "Its rows have no key, so GitHub could not tell them apart. Add one to `row`."
    if not job.drops and (count := prod(size or 1 for size in fixed_sizes(job))) > MAX_ROWS:
        yield too_many_rows(group, str(count))
    if has_ordered_stages(program, job) and not key_of(program, job, job.stage):
        yield 'Its rows do not say which stage they build. Add stage = "{stage}" to `row`.'
    if job.steps.get("probe") and not job.consumed:
        yield "It has `probe`, but no row key holds an artifact. Remove `probe`."
    for producer in lacking_producers(target, group):
        yield f"It needs {producer}, which {target.name} lacks, so it would never run. Add that to its `jobs`."
    yield from _report_problems(target, group, job)
    yield from _call_problems(target, group, job) if "uses" in job.steps else _runner_problems(target, job)


def _report_problems(target: Target, group: str, job: Job) -> Iterator[str]:
    for output in target.reported_outputs[group]:
        if not re.fullmatch(r"[A-Za-z_][\w-]*", output, re.ASCII):
            yield f"GitHub cannot have an output called {output!r}. Name it with letters, digits, _ and -."
        if output == "plan":
            yield "The gate would take an output called plan for the run's plan. Give the artifact another `output`."
    ids = [step.get("id", "").lower() for step in job.steps.get("steps", ())]
    if reports_by_leg(target, group) and REPORT_WRITER in ids:
        yield f"The step that hands on its URLs has the id {REPORT_WRITER}. Give your step another."


def _runner_problems(target: Target, job: Job) -> Iterator[str]:
    fact = target.program.facts.get(job.cells.get(job.runner_key, ""))
    if fact and not job.runner and any(type(entry.value) is tuple for entry in fact.table):
        yield "A row cannot hold a list of runner labels. Give `runs_on` one label, or a list that names no fact."
    # GitHub turns the whole of a text that holds an expression into one expression.
    commands = (step.get("run", "") for step in job.steps.get("steps", [job.steps]))
    if any("${{" in command and len(command) > MAX_EXPRESSION for command in commands):
        yield f"A command that holds ${{{{ }}}} may have {MAX_EXPRESSION:,} characters. Move the expression to `env`."


def _call_problems(target: Target, group: str, job: Job) -> Iterator[str]:
    if reports_by_leg(target, group):
        yield (
            "Its rows call a workflow, and would overwrite each other's outputs. Use `run` or `steps`, or give the "
            'artifact output = "" so that consumers take the expected URL.'
        )
    if NON_BLOCKING in job.cells and f"matrix.{NON_BLOCKING}" not in str(call_inputs(job)):
        yield f"GitHub cannot let a call fail, so the called workflow has to. Pass it {{{NON_BLOCKING}}} in `with`."


def check_conditions(jobs: Mapping[str, Noted]) -> None:
    for job_id, job in jobs.items():
        if isinstance(guard := job.value.get("if"), AllOf) and len(" && ".join(guard)) > MAX_EXPRESSION:
            raise InputError(
                f"The condition of {job_id} would pass GitHub's limit of {MAX_EXPRESSION:,} characters. "
                "Give that job group fewer producers."
            )


def check_size(text: str) -> None:
    size = len(text.encode())
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The workflow would take {size:,} bytes, and GitHub allows {MAX_FILE_BYTES:,}. "
            "Turn job groups that are alike into the rows of one."
        )
