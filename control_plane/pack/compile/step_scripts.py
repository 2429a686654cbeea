"""Refuses a job group's scripts into which GitHub would paste text that the pack does not control."""

from collections.abc import Collection, Mapping
from typing import Any

from control_plane.actions.expressions import Expression
from control_plane.actions.pasting import Variables, is_event_text, is_script_input, pasted, pasted_through
from control_plane.actions.variables import matters_on_windows, plain_variable, variable_for
from control_plane.pack.compile.step_texts import pieces_of, step_nodes
from control_plane.pack.read.node import Node

_CONTEXTS_OF_THE_RUN = ("matrix", "needs", "inputs")  # Their values may come from labels, paths or a form.


def check_scripts(job: Node, read: Mapping[str, Any], row: Collection[str]) -> None:
    """Check the group's `run`, or the scripts of its `steps`. `read` holds the values of the group's keys."""
    of_job = [read.get("env", {})]
    container = read.get("container")
    if isinstance(container, dict) and isinstance(container.get("env"), dict):
        of_job.append(container["env"])

    if "run" in read:
        _check_script(job["run"], of_job, row)
    if "steps" not in read:
        return
    for step in step_nodes(job["steps"]):
        variables = [step.value.get("env", {}), *of_job]
        if step["run"]:
            _check_script(step["run"], variables, row)
        for name, value in step["with"].table().items():
            if is_script_input(name) and isinstance(value.value, str):
                _check_script(value, variables, row, is_surely_code=uses_github_script(step))


def uses_github_script(step: Node) -> bool:
    """Tell whether the step's input `script` is JavaScript that it runs."""
    return step["uses"].text().lower().startswith("actions/github-script@")


def _check_script(script: Node, variables: Variables, row: Collection[str], *, is_surely_code: bool = True) -> None:
    for piece in pieces_of(script, script.value):
        if not piece.expression:
            continue
        has_event_text = any(map(is_event_text, pasted_through(piece.expression, variables)))
        if has_event_text or (is_surely_code and _pastes_the_runs_values(piece.expression, row)):
            script.fail(
                f"GitHub would paste {piece.source} into the script, where its text could run as code. Read it from "
                'a variable, as in "$NAME": each row key is one, in upper case, and `env` can set others.'
            )


def _pastes_the_runs_values(expression: Expression, row: Collection[str]) -> bool:
    """Tell whether the expression passes on a value of the row, of another job or of an input."""
    row_variables = set()
    for key in row:
        row_variables.add(("env", variable_for(key).lower()))
        if matters_on_windows(plain_variable(key)):  # Where Windows cannot be, the job has this name too.
            row_variables.add(("env", plain_variable(key).lower()))
    return any(source[0] in _CONTEXTS_OF_THE_RUN or source in row_variables for source in pasted(expression))
