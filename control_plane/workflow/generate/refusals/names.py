"""Finds a job group's `name` under which GitHub could list one of its jobs as if it were the setup job or the gate.

A job that has the gate's name would allow a merge, and one that has another's would take its result for a proof.
"""

import glob
from collections.abc import Iterator
from itertools import product
from math import prod

from control_plane.actions.expressions import Piece, pieces, reference_of
from control_plane.actions.job_names import CALL_SEPARATOR, JobName
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.jobs.guards import chain_id, has_chain, has_ordered_stages
from control_plane.workflow.generate.jobs.leg_names import name_of_job
from control_plane.workflow.generate.leeway import as_written
from control_plane.workflow.generate.parts import GATE, SETUP, WorkflowSpec
from control_plane.workflow.generate.refusals.problem import Problem
from control_plane.workflow.possible_values import MAX_COMBINATIONS, UNKNOWN, PossibleValues

_ANY_TEXT = "*"


def taken_names(spec: WorkflowSpec, group: str) -> Iterator[Problem]:
    """Yield a problem if a job of the group can have the name of one that the generator adds."""
    job = spec.program.jobs[group]
    name = as_written(name_of_job(spec.program, group)) or group
    if "name" not in job.steps:
        if name.lower() == spec.declared.gate.lower():
            yield Problem(f"Its job would be named {name!r}, as the gate is. Give one of them another name.")
        return

    patterns = _patterns(spec.program, job, name)
    # A job is also known by what follows its last slash, as one of a called workflow is.
    patterns += [JobName(pattern).own_part.text for pattern in patterns]
    for taken in _names_of_added_jobs(spec):
        if any(JobName(taken.lower()).fits(pattern.lower()) for pattern in patterns):
            yield Problem(
                f"Its `name` can be {taken!r}, which is that of a job that the workflow adds. "
                "Put some words of its own in it."
            )
            return


def taken_name_of_gate(spec: WorkflowSpec) -> Iterator[Problem]:
    """Yield a problem if the pack gives the gate the name of another job that the generator adds."""
    name = spec.declared.gate
    if name.lower() in map(str.lower, _names_of_helper_jobs(spec)):
        yield Problem(
            f"{spec.declared.at.child('gate')}: The workflow has another job named {name!r}, whose success would allow "
            "a merge. Give the gate another name."
        )


def _names_of_added_jobs(spec: WorkflowSpec) -> Iterator[str]:
    yield from _names_of_helper_jobs(spec)
    if spec.declared.gate:
        yield spec.declared.gate
    else:
        yield from (GATE, f"{spec.stem}{CALL_SEPARATOR}{GATE}")


def _names_of_helper_jobs(spec: WorkflowSpec) -> Iterator[str]:
    yield SETUP
    for group in spec.groups:
        job = spec.program.jobs[group]
        if has_chain(spec.program, job):
            yield chain_id(group)
        if has_ordered_stages(spec.program, job):
            yield group


def _patterns(program: Program, job: Job, name: str) -> list[str]:
    """Return patterns that fit all that a name can become."""
    choices = [_choices(program, job, piece) for piece in pieces(name)]
    if prod(map(len, choices)) > MAX_COMBINATIONS:
        choices = [texts if len(texts) == 1 else [_ANY_TEXT] for texts in choices]
    return ["".join(parts) for parts in product(*choices)]


def _choices(program: Program, job: Job, piece: Piece) -> list[str]:
    if not piece.expression:
        return [glob.escape(piece.source)]
    for key in job.cells:
        if reference_of(piece.expression) == ("matrix", key.lower()):
            possible = PossibleValues(program, job).of_key(key)
            return [_ANY_TEXT if value is UNKNOWN else glob.escape(text(value)) for value in possible]
    return [_ANY_TEXT]
