"""What can be said of a job group's rows without planning a run."""

from control_plane.model.expressions import Entry, Ref
from control_plane.model.program import Axis, Job, Program


def fixed_sizes(job: Job) -> list[int | None]:
    """How many items each loop has, or None where that depends on the run."""
    lists = (axis.table[0].value if axis.table == (Entry(value=axis.table[0].value),) else None for axis in job.axes)
    return [len(items) if type(items) is tuple else None for items in lists]


def has_one_row(job: Job) -> bool:
    return not job.rows_from and all(size == 1 for size in fixed_sizes(job))


def all_axes(program: Program, job: Job) -> list[Axis]:
    """Return the group's loops, after those of the group whose rows it goes through."""
    inherited = all_axes(program, program.jobs[job.rows_from]) if job.rows_from else []
    return [*inherited, *job.axes]


def key_of(program: Program, job: Job, slot: str) -> str:
    """The row key that holds a loop's own value, such as the platform or the stage, or empty text."""

    def leads_there(own: str) -> bool:
        table = program.facts[own].table if own in program.facts else ()
        source = table[0].value if table and table == (Entry(value=table[0].value),) else None
        return own == slot or (isinstance(source, Ref) and leads_there(source.slot))

    return next((key for key, own in job.cells.items() if leads_there(own)), "")
