"""Reads the pack's settings that a generated workflow would have to obey before any run has planned."""

from collections.abc import Iterable

from control_plane.errors import InputError
from control_plane.model.expressions import Entry, Table
from control_plane.model.given import input_slot
from control_plane.model.location import Location
from control_plane.model.values import text
from control_plane.planning.work_keys import EVENTS_WITH_PROOF
from control_plane.workflow.generate.parts import WorkflowSpec
from control_plane.workflow.possible_values import UNKNOWN, Occasion, Possible, PossibleValues

_BATCH_PUSHES_KEY = Location(keys=("batch_pushes",))
_WAIT_MINUTES_KEY = Location(keys=("reuse", "wait_minutes"))


def batches_pushes(spec: WorkflowSpec) -> bool:
    """Tell whether the workflow's pushes run one at a time. Raise InputError if only a run could tell."""
    values = _possible(spec, spec.program.batch_pushes, "push")
    if _are_all(values, ("", "false")):
        return False
    if _are_all(values, ("true",)):
        return True
    raise InputError(
        f"{_BATCH_PUSHES_KEY}: It may differ between the pushes that start {spec.name}, but GitHub queues a run "
        "before it plans. Make it always true or always false for this workflow."
    )


def refuse_waiting(spec: WorkflowSpec, events: Iterable[str]) -> None:
    """Raise InputError if the pack wants a run of this workflow to wait for a stage."""
    reuse = spec.program.reuse
    if reuse is None:
        return
    for event in events:
        if event not in EVENTS_WITH_PROOF:
            continue
        if not _are_all(_possible(spec, reuse.settings["wait_minutes"], event), ("", "0")):
            raise InputError(
                f"{_WAIT_MINUTES_KEY}: A generated workflow has no job that waits for another run's stages. "
                f"Make it 0 for {spec.name}, or write that workflow by hand with a job that runs `wait`."
            )


def _possible(spec: WorkflowSpec, table: Table, event: str) -> Possible:
    """Return what a value can be for an event that has no form, so that only the pack gives the inputs."""
    program = spec.program
    of_workflow = program.workflows[spec.entry].inputs if spec.entry else {}
    inputs = {}
    for name, setting in program.inputs.items():
        inputs[input_slot(name)] = (*of_workflow.get(name, ()), Entry(value=setting.default))
    occasion = Occasion(event=event, workflow=spec.name, inputs=inputs)
    return PossibleValues(program, occasion=occasion).of_table(table)


def _are_all(values: Possible, words: tuple[str, ...]) -> bool:
    return all(value is not UNKNOWN and text(value) in words for value in values)
