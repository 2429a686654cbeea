"""Makes a step's outputs and annotations, and writes the files that the Actions runner reads them from."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from control_plane.common.environment import Environment
from control_plane.common.escaping import annotation
from control_plane.errors import InputError, system_error

if TYPE_CHECKING:
    from control_plane.planning.planner import Evaluation

MAX_OUTPUT_CHARACTERS = 500_000  # GitHub allows a job 1 MB, measured as UTF-16.
OTHER_OUTPUTS = 100  # Room for `idle` and the names.
MAX_ANNOTATIONS = 10
SUMMARY_BYTES = 900_000  # GitHub drops a summary past 1 MiB.


def group_outputs(group: str, action: str, matrix: Sequence[Mapping[str, object]]) -> dict[str, str]:
    """Return the two outputs of one job group."""
    return {group: action, f"{group}_matrix": _compact_json(matrix)}


def plan_outputs(evaluation: "Evaluation") -> dict[str, str]:
    """Return all the outputs of a plan. Raise InputError if one is too large for GitHub."""
    plan = evaluation.plan_data
    outputs = dict(evaluation.outputs)
    for group, decision in plan["jobs"].items():
        outputs |= group_outputs(group, decision["action"], decision["matrix"])
    outputs["plan"] = _compact_json(plan)
    outputs["plan_fingerprint"] = evaluation.fingerprint
    check_size(outputs)
    return outputs


def _compact_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))


def check_size(outputs: Mapping[str, str]) -> None:
    """Raise InputError if any one output is too large.

    GitHub limits what a job passes on, and not a step. No job needs a row twice, so the sum does not count.
    """
    longest_first = sorted(outputs, key=lambda name: len(outputs[name]), reverse=True)
    name = longest_first[0]
    size = len(outputs[name])
    if size > MAX_OUTPUT_CHARACTERS - OTHER_OUTPUTS:
        largest = next(part for part in longest_first if part != "plan")  # The plan holds all the others.
        raise InputError(
            f"the output {name} would take {size:,} characters, and GitHub's limit for all of a job's outputs is "
            f"{MAX_OUTPUT_CHARACTERS:,}; {largest} is the largest part, so select fewer targets or versions, or "
            "shorten its URLs"
        )


def annotations(level: str, messages: Sequence[str]) -> str:
    """Return the log lines that annotate a run. GitHub shows ten of a level, so the tenth carries the rest."""
    last = MAX_ANNOTATIONS - 1
    shown = [*messages[:last], "; ".join(messages[last:])]
    return "".join(f"{annotation(level, message)}\n" for message in shown if message)


def write_step_files(
    environment: Environment, *, summary: str = "", outputs: Mapping[str, str] | None = None, log: str = ""
) -> None:
    """Append the summary and the outputs, and print the log. If any of that fails, both files are left as they were."""
    entries = "".join(_entry(name, value) for name, value in (outputs or {}).items())
    with (
        _appended(environment.summary_file, "GITHUB_STEP_SUMMARY", summary),
        _appended(environment.output_file, "GITHUB_OUTPUT", entries),
    ):
        if log:
            print(log, end="", flush=True)


@contextmanager
def _appended(path: str, variable: str, text: str) -> Iterator[None]:
    """Append text to the file that a variable names, and take it out again if that or the block fails."""
    if not text or not path:
        yield
        return
    size_before = os.path.getsize(path) if os.path.isfile(path) else 0
    try:
        _append(path, text, variable)
        yield
    except BaseException:
        with suppress(OSError):
            os.truncate(path, size_before)
        raise


def _append(path: str, text: str, variable: str) -> None:
    try:
        with open(path, "ab") as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise system_error(f"cannot write {variable} ({path})", error) from None


def _entry(name: str, value: str) -> str:
    """Return one output as the runner's file holds it."""
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = sha256(value.encode(errors="replace")).hexdigest()  # A value cannot hold its own hash.
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"
