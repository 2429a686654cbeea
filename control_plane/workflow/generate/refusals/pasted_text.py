"""Finds where GitHub would paste text that the pack does not control into something that runs as code.

It follows values through `env` and the row. A pack that pastes the event's own text into a script has failed to load.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from control_plane.actions.expressions import ANY_KEY, Reference, expressions_inside, pieces
from control_plane.actions.pasting import Variables, is_event_text, is_script_input, pasted, pasted_through
from control_plane.model.given import CHANGED_FILES
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.job_variables import row_variables
from control_plane.workflow.generate.parts import WorkflowSpec, cell, default_shell
from control_plane.workflow.generate.refusals.problem import Problem
from control_plane.workflow.generate.written import written_steps
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues

_FACTS_THAT_STRANGERS_WORD = frozenset(("head_ref", CHANGED_FILES))
_SERVICE_COMMAND_KEYS = ("options", "entrypoint", "command")
_DOCKER_COMMAND_INPUTS = ("args", "entrypoint")


class _Use(Enum):
    """What becomes of a text in the run."""

    SCRIPT = auto()
    COMMAND_LINE = auto()  # It is cut into a command's arguments.
    OTHER_INPUT = auto()  # Only the action knows.


@dataclass(frozen=True, kw_only=True)
class _Paste:
    """One `${{ }}`, and one of the values that can end up in its place."""

    written: str
    source: Reference
    use: _Use
    place: str  # As a message names it.


def pasted_text(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem for each such paste into a script or a command line."""
    for paste in _pastes(program, job):
        if paste.use is _Use.OTHER_INPUT:
            continue
        is_strangers = _is_strangers_text(program, job, paste.source)
        if is_strangers or (paste.use is _Use.SCRIPT and _may_be_anyones_text(program, job, paste.source)):
            yield Problem(
                f"GitHub would paste {paste.written} into {paste.place}, where its text could run as code. "
                'Read it from a variable, as in "$NAME", which `env` can set.',
                is_sure=is_strangers,
            )


def pasting_warnings(spec: WorkflowSpec) -> list[str]:
    """Return a warning for each input that hands a stranger's text to an action, which may run it or may not."""
    warnings = []
    for group in spec.groups:
        job = spec.job_with_shared_keys(group)
        for paste in _pastes(spec.program, job):
            if paste.use is _Use.OTHER_INPUT and _is_strangers_text(spec.program, job, paste.source):
                warnings.append(
                    f"{job.at}: Whoever opens a pull request chooses {paste.written}, which goes into {paste.place}. "
                    "If the action runs that input as a command, hand the text over in `env`."
                )
    return list(dict.fromkeys(warnings))


def _pastes(program: Program, job: Job) -> Iterator[_Paste]:
    container = job.steps.get("container")
    if not isinstance(container, dict):
        container = {}
    yield from _pastes_into(container.get("options", ""), _Use.COMMAND_LINE, "the container's options", [])
    for name, service in job.steps.get("services", {}).items():
        for key in _SERVICE_COMMAND_KEYS:
            if isinstance(service, dict) and key in service:
                yield from _pastes_into(service[key], _Use.COMMAND_LINE, f"services.{name}.{key}", [])
    yield from _pastes_into(default_shell(job), _Use.COMMAND_LINE, "the default shell", [])

    of_row = {name: cell(key) for name, key in row_variables(program, job).items()}
    of_container = container["env"] if isinstance(container.get("env"), dict) else {}
    for step in written_steps(job):
        variables = [step.get("env", {}), job.steps.get("env", {}), of_container, of_row]
        yield from _pastes_into(step.get("run", ""), _Use.SCRIPT, "the script", variables)
        action = step.get("uses", "").partition(" #")[0]
        for name, value in step.get("with", {}).items():
            place = f"the input `{name}` of {action}"
            if is_script_input(name):
                yield from _pastes_into(value, _Use.SCRIPT, place, variables)
            elif action.startswith("docker://") and name.lower() in _DOCKER_COMMAND_INPUTS:
                yield from _pastes_into(value, _Use.COMMAND_LINE, place, variables)
            elif not action.lower().startswith("actions/"):  # GitHub's own actions run no other input.
                yield from _pastes_into(value, _Use.OTHER_INPUT, place, variables)


def _pastes_into(value: Any, use: _Use, place: str, variables: Variables) -> Iterator[_Paste]:
    for piece in pieces(str(value)):
        if piece.expression:
            for source in sorted(pasted_through(piece.expression, variables)):
                yield _Paste(written=piece.source, source=source, use=use, place=place)


def _is_strangers_text(program: Program, job: Job, source: Reference) -> bool:
    """Tell whether someone with no rights in the repository can choose the value."""
    if is_event_text(source) and source[:3] != ("github", "event", "inputs"):
        return True
    for key in _row_keys(job, source):
        reads = program.facts[job.cells[key]].reads
        if reads & _FACTS_THAT_STRANGERS_WORD and _is_open_ended(program, job, key):
            return True
    return False


def _may_be_anyones_text(program: Program, job: Job, source: Reference) -> bool:
    """Tell whether the value comes from the run, and is not one of a list that the pack gives."""
    context = source[0]
    if context in ("inputs", "needs"):
        return True
    if context == "env" or (context == "steps" and "outputs" in source):  # An earlier step set it.
        return _holds_event_text(job)
    return any(_is_open_ended(program, job, key) for key in _row_keys(job, source))


def _holds_event_text(job: Job) -> bool:
    sources: set[Reference] = set()
    for expression in expressions_inside(job.steps):
        sources.update(pasted(expression))
    return any(map(is_event_text, sources))


def _is_open_ended(program: Program, job: Job, key: str) -> bool:
    return UNKNOWN in PossibleValues(program, job).of_key(key)


def _row_keys(job: Job, source: Reference) -> list[str]:
    """Return the row keys that a reference reads."""
    match source:
        case ("matrix",):
            return list(job.cells)
        case ("matrix", wanted, *_):
            return [key for key in job.cells if wanted in (ANY_KEY, key.lower())]
    return []
