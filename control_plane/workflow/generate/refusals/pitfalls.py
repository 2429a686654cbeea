"""Refuses a pack whose workflow GitHub would run, but with a wrong result.

A *fault* is sure to give one, and fails `--check` too. A *doubt* may give one. It stops only the writing of a file,
when someone is there to settle it, since the committed file may have been right all along.
"""

import re
from collections.abc import Iterator
from typing import Any

from control_plane.actions.expressions import ANY_KEY, Reference, pieces
from control_plane.actions.pasting import is_event_text, is_script_input, pasted, pasted_through
from control_plane.actions.variables import matters_to_some_jobs, plain_variable, variable_for
from control_plane.errors import InputError
from control_plane.model.given import CHANGED_FILES
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.gate_name import is_main_of_pack
from control_plane.workflow.generate.jobs.checkouts import chooses_its_commit
from control_plane.workflow.generate.jobs.job_variables import row_variables
from control_plane.workflow.generate.jobs.leg_names import MAX_NUMBERED_GROUP, leg_name
from control_plane.workflow.generate.jobs.pipelines import may_hide_a_failure
from control_plane.workflow.generate.jobs.runners import System, systems
from control_plane.workflow.generate.parts import Target, cell
from control_plane.workflow.generate.refusals.conditions import Values, mistyped_tests
from control_plane.workflow.generate.triggers import WITH_INPUTS, declared_triggers
from control_plane.workflow.generate.written import expressions_inside
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_WRITTEN_BY_STRANGERS = frozenset(("head_ref", CHANGED_FILES))


def refuse_pitfalls(target: Target, *, doubtful_too: bool) -> None:
    problems = list(_wrong_commit(target, doubtful_too=doubtful_too))
    boolean_inputs = _boolean_inputs(target)
    for group in target.groups:
        job = target.program.jobs[group]
        found = list(mistyped_tests(job, Values(target.program, job, boolean_inputs)))
        found += _pasted_text(target.program, job, doubtful_too=doubtful_too)
        if doubtful_too:
            found += _doubts(target.program, group, job)
        problems += (f"{job.at}: {problem}" for problem in dict.fromkeys(found))
    if problems:
        raise InputError(*problems)


def _wrong_commit(target: Target, *, doubtful_too: bool) -> Iterator[str]:
    on = declared_triggers(target)
    if "pull_request_target" not in on:
        return
    at = target.program.workflows[target.entry].at.child("on", "pull_request_target")
    if "pull_request" in on:
        yield (
            f"{at}: With pull_request as well, two runs would report the same check, and the one that tests the "
            "default branch could allow the merge. Keep one of the two, or give each a workflow of its own."
        )
        return
    unchosen = [group for group in target.groups if not chooses_its_commit(target.program.jobs[group])]
    if unchosen and (doubtful_too or is_main_of_pack(target)):
        yield (
            f"{at}: Under this event {unchosen[0]} would check out the default branch, so the gate would pass without "
            "testing the pull request. Use pull_request. If a job is not meant to test it, say so with a step that "
            'uses actions/checkout with ref = "${{ github.sha }}", or pass the pull request to the workflow it calls.'
        )


def _boolean_inputs(target: Target) -> set[str]:
    on = declared_triggers(target)
    inputs = (pair for event in WITH_INPUTS for pair in on.get(event, {}).get("inputs", {}).items())
    return {name.lower() for name, given in inputs if given.get("type") == "boolean"}


def _steps(job: Job) -> list[dict[str, Any]]:
    return [{"run": job.steps["run"]}] if "run" in job.steps else job.steps.get("steps", [])


def _pasted_text(program: Program, job: Job, *, doubtful_too: bool) -> Iterator[str]:
    """Follow what scripts read through variables. A pack that pastes the event's own text has failed to load."""
    holds_event_text = any(is_event_text(own) for found in expressions_inside(job.steps) for own in pasted(found))
    of_row = {name: cell(key) for name, key in row_variables(program, job).items()}
    for step in _steps(job):
        variables = [step.get("env", {}), job.steps.get("env", {}), of_row]
        inputs = (value for name, value in step.get("with", {}).items() if is_script_input(name))
        for piece in (piece for script in (step.get("run", ""), *inputs) for piece in pieces(str(script))):
            for source in pasted_through(piece.expression, variables) if piece.expression else ():
                is_left_by_a_step = source[0] == "env" or (source[0] == "steps" and "outputs" in source)
                is_doubtful = _is_open_ended(program, job, source) or (is_left_by_a_step and holds_event_text)
                if _is_strangers_text(program, job, source) or (is_doubtful and doubtful_too):
                    yield (
                        f"GitHub would paste {piece.source} into the script, where its text could run as code. "
                        'Read it from a variable, as in "$NAME", which `env` can set.'
                    )


def _row_keys(job: Job, source: Reference) -> list[str]:
    if source[0] != "matrix":
        return []
    return [key for key in job.cells if source[1:2] in ((), (ANY_KEY,), (key.lower(),))]


def _is_open_ended(program: Program, job: Job, source: Reference) -> bool:
    """Tell whether the value comes from the run, and is not one of a list that the pack gives."""
    values = PossibleValues(program, job)
    return source[0] in ("inputs", "needs") or any(UNKNOWN in values.of_key(key) for key in _row_keys(job, source))


def _is_strangers_text(program: Program, job: Job, source: Reference) -> bool:
    reads = (program.facts[job.cells[key]].reads for key in _row_keys(job, source))
    return any(own & _WRITTEN_BY_STRANGERS for own in reads) and _is_open_ended(program, job, source)


def _doubts(program: Program, group: str, job: Job) -> Iterator[str]:
    yield from _renamed_variables(program, job)
    has_open_shell = "container" not in job.steps and any(map(may_hide_a_failure, job.steps.get("steps", ())))
    # PowerShell, which is the default on Windows, needs no help.
    if has_open_shell and systems(program, job) not in ({System.UNIX}, {System.WINDOWS}):
        yield (
            "A step has a pipeline and no `shell`, and the default one on Linux and macOS passes if only its last "
            'command does. Give that step shell = "bash", or the shell that it is written for.'
        )
    if len(group) > MAX_NUMBERED_GROUP and job.cells and "job-index" in leg_name(program, group).written:
        yield f"GitHub would list all its legs under one name. Name it with at most {MAX_NUMBERED_GROUP} characters."


def _renamed_variables(program: Program, job: Job) -> Iterator[str]:
    """Find where a job reads $OS and means its row's `os`, which is in $ROW_OS."""
    variables = {*row_variables(program, job), *job.steps.get("env", {})}
    for key in job.cells:
        name = plain_variable(key)
        if not matters_to_some_jobs(name) or name in variables or variable_for(key) in str(job.steps):
            continue
        reads_it = re.compile(rf"(\$\{{?|\$env:|%|\benv\.){name}\b")
        if any(reads_it.search(str(step)) for step in _steps(job) if name not in step.get("env", {})):
            yield (
                f"A step reads ${name}, which some systems or tools rely on, so the row key {key} is in "
                f'${variable_for(key)}. Read that, or set env.{name} = "{{{key}}}" to overwrite it all the same.'
            )
