"""Step outputs, annotations and the files that the Actions runner reads them from."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from hashlib import sha256
from typing import TYPE_CHECKING

from control_plane.common.escaping import annotation
from control_plane.errors import InputError

if TYPE_CHECKING:
    from control_plane.planning.planner import Evaluation

MAX_OUTPUT_CHARACTERS = 500_000  # GitHub allows a job 1 MB, measured as UTF-16.
OTHER_OUTPUTS = 100  # Room for `idle` and the names.
MAX_ANNOTATIONS = 10
SUMMARY_BYTES = 900_000  # GitHub drops a summary past 1 MiB.


def group_outputs(group: str, action: str, matrix: Sequence[Mapping[str, object]]) -> dict[str, str]:
    return {group: action, f"{group}_matrix": json.dumps(matrix, separators=(",", ":"))}


def plan_outputs(evaluation: "Evaluation") -> dict[str, str]:
    plan = evaluation.plan_data
    outputs = dict(evaluation.outputs)
    for group, decision in plan["jobs"].items():
        outputs |= group_outputs(group, decision["action"], decision["matrix"])
    outputs |= {"plan": json.dumps(plan, separators=(",", ":")), "plan_fingerprint": evaluation.fingerprint}
    check_size(outputs)
    return outputs


def check_size(outputs: Mapping[str, str]) -> None:
    """GitHub's limit is on what a job passes on, not on a step. No job needs a row twice, so each output must fit."""
    name = max(outputs, key=lambda name: len(outputs[name]))
    if (size := len(outputs[name])) > MAX_OUTPUT_CHARACTERS - OTHER_OUTPUTS:
        largest = max((name for name in outputs if name != "plan"), key=lambda name: len(outputs[name]))
        raise InputError(
            f"the output {name} would take {size:,} characters, and GitHub's limit for all of a job's outputs is "
            f"{MAX_OUTPUT_CHARACTERS:,}; {largest} is the largest part, so select fewer targets or versions, or "
            "shorten its URLs"
        )


def annotations(level: str, messages: Sequence[str]) -> str:
    """GitHub shows ten of a level, so the tenth carries the rest."""
    last = MAX_ANNOTATIONS - 1
    shown = [*messages[:last], "; ".join(messages[last:])]
    return "".join(f"{annotation(level, message)}\n" for message in shown if message)


def write_step_files(
    environ: Mapping[str, str], *, summary: str = "", outputs: Mapping[str, str] | None = None
) -> None:
    """Opens both files before it writes either, and writes the outputs last, in one piece."""
    texts = {"GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": "".join(map(_entry, (outputs or {}).items()))}
    variable = ""
    try:
        with ExitStack() as stack:
            files = {}
            for variable, text in texts.items():
                if text and environ.get(variable):
                    files[variable] = stack.enter_context(open(environ[variable], "ab"))
            for variable, file in files.items():
                file.write(texts[variable].encode(errors="replace"))
                file.flush()
    except OSError as error:
        raise InputError(f"cannot write {variable} ({environ[variable]}): {error.strerror}; check the path") from None


def _entry(output: tuple[str, str]) -> str:
    name, value = output
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = sha256(value.encode(errors="replace")).hexdigest()  # A value cannot hold its own hash.
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"
