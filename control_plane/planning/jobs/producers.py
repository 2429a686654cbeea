"""Finds the rows that a row takes its inputs from."""

from collections.abc import Mapping

from control_plane.model.phases import Decision, Row
from control_plane.model.program import Program


def producer_rows(program: Program, jobs: Mapping[str, Decision], row: Row, producer: str) -> tuple[Row, ...]:
    """Return the rows of one of a row's producers that it may depend on."""
    job = program.jobs[row.group]
    if producer in job.output_sources:  # Any leg may be the one that sets an output.
        return jobs[producer].rows
    if row.source and producer == job.rows_from and producer not in job.needs and not job.uses:
        return (row.source,)

    rows = jobs[producer].rows
    on_platform = tuple(other for other in rows if other.platform == row.platform)
    if not row.platform or not on_platform:  # A producer with no row on the platform serves it from another.
        return rows
    return (*on_platform, *(other for other in rows if not other.platform))
