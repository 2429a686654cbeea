"""Tells where a job group's rows run, as far as the pack says."""

import json
import re
from enum import Enum, auto

from control_plane.actions.expressions import expressions_in, reference_of
from control_plane.actions.runner_labels import GROUP_PREFIX, RunsOnValue, as_runs_on
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.parts import RUNNER, cell, expression
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_WINDOWS_LABEL = re.compile(r"windows|(?<![a-z])win(?![a-z])", re.IGNORECASE)
_UNIX_LABEL = re.compile(r"ubuntu|linux|macos|darwin", re.IGNORECASE)


class System(Enum):
    UNIX = auto()
    WINDOWS = auto()
    UNKNOWN = auto()


def runs_on(program: Program, job: Job) -> RunsOnValue:
    """Return the job's `runs-on`."""
    if job.runner_labels:
        return as_runs_on(job.runner_labels)
    if job.runner and not expressions_in(job.runner):
        return as_runs_on(job.runner.split(","))  # A label cannot hold a comma, so these are several.

    compound = _compound_runners(program, job)
    if not compound:
        return _runner_as_text(job)
    # A row holds only text, and GitHub has no function that splits it. So each text is looked up.
    table = json.dumps(compound, separators=(",", ":"), ensure_ascii=False).replace("'", "\\u0027")
    held = f"matrix.{job.runner_key}"
    return expression(f"fromJSON('{table}')[{held}] || {held}")


def has_unlisted_runners(program: Program, job: Job) -> bool:
    """Tell whether a row may hold several labels, or a group, that the pack does not spell out."""
    if job.runner or job.runner_key not in job.cells:
        return False
    values = PossibleValues(program, job)
    for entry in program.facts[job.cells[job.runner_key]].table:
        is_list = type(entry.value) is tuple or bool(entry.loop and not entry.edits)
        if is_list and UNKNOWN in values.of_table((entry,)):
            return True
    return False


def _compound_runners(program: Program, job: Job) -> dict[str, RunsOnValue]:
    """Return each runner that the rows can hold and that is more than one label, by its text in a row."""
    if job.runner or job.runner_key not in job.cells:
        return {}
    compound = {}
    for value in PossibleValues(program, job).of_slot(job.cells[job.runner_key]):
        is_group = isinstance(value, str) and value.startswith(GROUP_PREFIX)
        if is_group or isinstance(value, tuple):
            runner = as_runs_on(text(value).split(","))
            if runner and runner != text(value):
                compound[text(value)] = runner
    return dict(sorted(compound.items()))


def _runner_as_text(job: Job) -> str:
    if job.runner:
        return job.runner
    if job.runner_key in job.cells:
        return cell(job.runner_key)
    return RUNNER


def systems(program: Program, job: Job) -> set[System]:
    """Return the systems that the group's runners can have, judged by their labels."""
    runner = _runner_as_text(job)
    key = _row_key_in(runner, job)
    if not key:
        return {_system(runner)}

    fixed_labels = [label for label in job.runner_labels if not expressions_in(label)]
    found = set()
    for label in PossibleValues(program, job).of_key(key):
        if label is UNKNOWN:
            found.add(System.UNKNOWN)
        elif label != "":
            found.add(_system(",".join([text(label), *fixed_labels])))
    return found


def _row_key_in(runner: str, job: Job) -> str:
    """Return the row key that the runner's one expression names, or empty text."""
    read = [reference_of(found) for found in expressions_in(runner)]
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
