"""Tells what can be said of a job group's rows without planning a run."""

from control_plane.model.expressions import Entry, Expression, Ref, Table
from control_plane.model.program import Axis, Job, Program


def fixed_sizes(job: Job) -> list[int | None]:
    """Return how many items each loop has, or None where that depends on the run."""
    sizes: list[int | None] = []
    for axis in job.axes:
        items = _only_value(axis.table)
        sizes.append(len(items) if type(items) is tuple else None)
    return sizes


def has_one_row(job: Job) -> bool:
    """Tell whether the group has exactly one row in every run."""
    return not job.rows_from and all(size == 1 for size in fixed_sizes(job))


def all_axes(program: Program, job: Job) -> list[Axis]:
    """Return the group's loops, after those of the group whose rows it goes through."""
    if not job.rows_from:
        return list(job.axes)
    return [*all_axes(program, program.jobs[job.rows_from]), *job.axes]


def key_of(program: Program, job: Job, loop_slot: str) -> str:
    """Return the row key that holds a loop's own item, such as the platform or the stage, or empty text."""
    for key, slot in job.cells.items():
        if _only_refers_to(program, slot, loop_slot):
            return key
    return ""


def _only_refers_to(program: Program, slot: str, wanted: str) -> bool:
    """Tell whether the slot is the wanted one, or only passes on its value."""
    while slot != wanted:
        fact = program.facts.get(slot)
        value = _only_value(fact.table) if fact else None
        if not isinstance(value, Ref):
            return False
        slot = value.slot
    return True


def _only_value(table: Table) -> Expression | None:
    """Return the table's value if it has just one, with no rule, loop or edit."""
    if len(table) == 1 and table[0] == Entry(value=table[0].value):
        return table[0].value
    return None
