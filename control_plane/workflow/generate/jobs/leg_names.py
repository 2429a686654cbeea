"""Gives each leg of a matrix a name of its own, within what GitHub's list of a run's jobs shows."""

from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.leeway import Either, either
from control_plane.workflow.generate.parts import cell, expression
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues
from control_plane.workflow.rows import all_axes, has_one_row, key_of

MAX_LISTED = 97
MAX_NUMBERED_GROUP = MAX_LISTED - len(" (row99.255:")  # A longer name of a group pushes the number out of view.


def leg_name(program: Program, group: str, stage_number: int | None = None) -> Either:
    """Return "GROUP (ROW NAME)", with the keys of the loops that the row's name leaves out.

    Where the pack does not show that this is enough, the leg's place in its matrix comes first, as in "row3:".
    Each added part is one word, so that nothing takes it for a word of another row's name.
    """
    job = program.jobs[group]
    values = PossibleValues(program, job)
    named = list(job.named_by or list(job.cells)[:3])
    loops = [axis.slot for axis in all_axes(program, job) if _varies(values, axis.slot)]
    added = _added_keys(program, job, loops, named)
    row_name = " ".join(map(cell, named))
    whole = " ".join([row_name, *(f"{key}-{cell(key)}" for key in added)])
    tag = "row" if stage_number is None else f"row{stage_number}."
    numbered = f"{group} ({tag}{expression('strategy.job-index')}: {whole})"
    # A name changes nothing that a job does, so a file may have any of these.
    forms = (f"{group} ({row_name})", f"{group} ({whole})", numbered)

    shown = [*named, *added]
    shows_every_loop = all(key_of(program, job, slot) in shown for slot in loops)
    room = MAX_LISTED - len(f"{group} (") - sum(len(key) + 1 for key in added)
    if has_one_row(job) or not loops or (shows_every_loop and _are_short_words(values, shown, room)):
        return either(forms[1], *forms)
    return either(numbered, *forms)


def _varies(values: PossibleValues, slot: str) -> bool:
    items = values.of_slot(slot)
    return len(items) > 1 or UNKNOWN in items


def _added_keys(program: Program, job: Job, loops: list[str], named: list[str]) -> list[str]:
    """Return a key for each loop that no named key depends on."""
    added: list[str] = []
    for slot in loops:
        readers = [key for key, own in job.cells.items() if slot in program.facts[own].reads]
        readers = [key for key in readers if key not in job.consumed]
        if readers and set(readers).isdisjoint((*named, *added)):
            added.append(key_of(program, job, slot) or readers[0])
    return added


def _are_short_words(values: PossibleValues, keys: list[str], room: int) -> bool:
    """Tell whether each key always holds one word, and the longest words fit together."""
    length = 0
    for key in keys:
        possible = values.of_key(key)
        if UNKNOWN in possible or any(text(value).split() != [text(value)] for value in possible):
            return False
        length += 1 + max((len(text(value)) for value in possible), default=0)
    return length <= room
