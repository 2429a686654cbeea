"""Refuses a row whose job GitHub could not start, such as one with no runner."""

from collections.abc import Mapping

from control_plane.errors import InputError, clip
from control_plane.model.program import Job
from control_plane.model.values import Value, text


class UnfitRow(InputError):
    """A row holds a value that its job's key in the workflow does not take."""


def refuse_unfit_row(job: Job, cells: Mapping[str, Value]) -> None:
    """Raise UnfitRow unless the row meets all that its job demands."""
    for demand in job.demands:
        value = cells[demand.row_key]
        if demand.is_met_by(value):
            continue
        name = clip(job.row_name(cells), 100)
        row = f"The row {name!r}" if name else "Its row"
        raise UnfitRow(
            f"{job.at}: {row} has {demand.row_key} = {clip(text(value), 40)!r}, and GitHub needs {demand.takes} for "
            f"`{demand.github_key}`. Give that row such a value, or remove the row with `drop`."
        )
