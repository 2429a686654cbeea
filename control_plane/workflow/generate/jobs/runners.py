"""Tells where a job group's rows run, as far as the pack says."""

import re
from enum import Enum, auto

from control_plane.actions.expressions import expressions_in, reference_of
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.parts import RUNNER, cell
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_WINDOWS_LABEL = re.compile(r"windows|(?<![a-z])win(?![a-z])", re.IGNORECASE)
_UNIX_LABEL = re.compile(r"ubuntu|linux|macos|darwin", re.IGNORECASE)


class System(Enum):
    UNIX = auto()
    WINDOWS = auto()
    UNKNOWN = auto()


def runs_on(job: Job) -> str | list[str]:
    """Return the job's `runs-on`."""
    if "," in job.runner and not expressions_in(job.runner):  # A label cannot hold a comma, so these are several.
        return job.runner.split(",")
    if job.runner:
        return job.runner
    if job.runner_key in job.cells:
        return cell(job.runner_key)
    return RUNNER


def systems(program: Program, job: Job) -> set[System]:
    """Return the systems that the group's runners can have, judged by their labels."""
    runner = runs_on(job)
    if isinstance(runner, list):
        return {_system(",".join(runner))}
    key = _row_key_in(runner, job)
    if not key:
        return {_system(runner)}

    found = set()
    for label in PossibleValues(program, job).of_key(key):
        if label is UNKNOWN:
            found.add(System.UNKNOWN)
        elif label != "":
            found.add(_system(text(label)))
    return found


def _row_key_in(runner: str, job: Job) -> str:
    """Return the row key that the runner's one expression names, or empty text."""
    read = [reference_of(expression) for expression in expressions_in(runner)]
    for key in job.cells:
        if read == [("matrix", key.lower())]:
            return key
    return ""


def _system(label: str) -> System:
    if _WINDOWS_LABEL.search(label):
        return System.WINDOWS
    if _UNIX_LABEL.search(label):
        return System.UNIX
    return System.UNKNOWN
