"""Runs the checks for a workflow that GitHub would run with a wrong result."""

from collections.abc import Iterator

from control_plane.actions.parallel_steps import single_steps
from control_plane.errors import InputError
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.leg_names import MAX_NUMBERED_GROUP, needs_number
from control_plane.workflow.generate.jobs.pipelines import may_have_a_pipeline, sets_pipefail, surely_hides_a_failure
from control_plane.workflow.generate.jobs.runners import System, systems
from control_plane.workflow.generate.parts import WorkflowSpec, default_shell
from control_plane.workflow.generate.refusals.commits import wrong_commits
from control_plane.workflow.generate.refusals.concurrency import legs_that_cancel_each_other
from control_plane.workflow.generate.refusals.conditions import Values, mistyped_tests
from control_plane.workflow.generate.refusals.dangling import dangling_references
from control_plane.workflow.generate.refusals.names import taken_name_of_gate, taken_names
from control_plane.workflow.generate.refusals.never_works import (
    secret_outputs,
    undeclared_inputs,
    undeclared_inputs_of_runner,
    unfit_runners,
)
from control_plane.workflow.generate.refusals.pasted_text import pasted_text
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.refusals.renamed_variables import renamed_variables
from control_plane.workflow.generate.triggers import declared_inputs


def refuse_pitfalls(spec: WorkflowSpec, callees: Callees, *, doubtful_too: bool) -> None:
    """Raise an InputError that lists the sure problems and, if asked, the doubtful ones."""
    problems = [*wrong_commits(spec, callees), *taken_name_of_gate(spec), *undeclared_inputs_of_runner(spec)]
    boolean_inputs = {name.lower() for name, given in declared_inputs(spec) if given.get("type") == "boolean"}
    for group in spec.groups:
        at = spec.program.jobs[group].at
        for problem in _problems_of_group(spec, group, boolean_inputs, callees):
            problems.append(Problem(f"{at}: {problem.message}", problem.is_sure))

    messages = [problem.message for problem in problems if problem.is_sure or doubtful_too]
    if messages:
        raise InputError(*dict.fromkeys(messages))


def _problems_of_group(spec: WorkflowSpec, group: str, boolean_inputs: set[str], callees: Callees) -> Iterator[Problem]:
    program = spec.program
    job = spec.job_with_shared_keys(group)
    yield from mistyped_tests(job, Values(program, job, boolean_inputs))
    yield from dangling_references(spec, group, callees)
    yield from undeclared_inputs(program, job)
    yield from unfit_runners(program, job)
    yield from secret_outputs(job)
    yield from taken_names(spec, group)
    yield from legs_that_cancel_each_other(program, job)
    yield from pasted_text(program, job)
    yield from renamed_variables(program, job)
    yield from _pipelines_without_a_shell(program, job)
    if "name" not in job.steps and len(group) > MAX_NUMBERED_GROUP and job.cells and needs_number(program, group):
        yield doubt(
            f"GitHub would list all its legs under one name. Name it with at most {MAX_NUMBERED_GROUP} characters."
        )


def _pipelines_without_a_shell(program: Program, job: Job) -> Iterator[Problem]:
    """Find the pipelines that the generator cannot protect, because no one shell suits all the group's runners."""
    if "container" in job.steps or default_shell(job):
        return
    for step in single_steps(job.steps.get("steps", ())):
        script = step.get("run", "")
        if "shell" in step or not may_have_a_pipeline(script) or sets_pipefail(script):
            continue
        runs_under = systems(program, job)
        if runs_under in ({System.UNIX}, {System.WINDOWS}):  # PowerShell, the default on Windows, needs no help.
            continue
        surely_runs_in_bash = System.UNIX in runs_under and "if" not in step
        yield Problem(
            "A step has a pipeline and no `shell`, and the default one on Linux and macOS passes if only its last "
            'command does. Give that step shell = "bash", or the shell that it is written for.',
            is_sure=surely_runs_in_bash and surely_hides_a_failure(script),
        )
