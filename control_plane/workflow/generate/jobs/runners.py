"""Tells where a job group's rows run, as far as the pack says."""

import re
from enum import Enum, auto

from control_plane.actions.expressions import expressions_in, reference_of
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.parts import RUNNER, cell
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues


class System(Enum):
    UNIX = auto()
    WINDOWS = auto()
    UNKNOWN = auto()


def runs_on(job: Job) -> str | list[str]:
    if "," in job.runner and "${{" not in job.runner:  # A label cannot hold a comma, so these are several.
        return job.runner.split(",")
    return job.runner or (cell(job.runner_key) if job.runner_key in job.cells else RUNNER)


def systems(program: Program, job: Job) -> set[System]:
    """Return the systems that the group's runners can have, judged by their labels."""
    runner = runs_on(job)
    if isinstance(runner, list):
        return {_system(",".join(runner))}
    keys = {key.lower(): key for key in job.cells}
    read = [reference_of(expression) for expression in expressions_in(runner)]
    if len(read) != 1 or read[0][:1] != ("matrix",) or read[0][-1] not in keys:
        return {_system(runner)}
    labels = PossibleValues(program, job).of_key(keys[read[0][-1]])
    return {System.UNKNOWN if label is UNKNOWN else _system(text(label)) for label in labels if label != ""}


def _system(label: str) -> System:
    if re.search(r"(?i)windows|(?<![a-z])win(?![a-z])", label):
        return System.WINDOWS
    return System.UNIX if re.search(r"(?i)ubuntu|linux|macos|darwin", label) else System.UNKNOWN
