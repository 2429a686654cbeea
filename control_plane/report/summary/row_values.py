"""Collects the cells of rows that a pack asks the views to show."""

from dataclasses import dataclass

from control_plane.model.values import text
from control_plane.planning.planner import Evaluation


@dataclass(frozen=True, kw_only=True)
class ConsumedUrl:
    """A URL that rows build from, and the row key that holds it."""

    key: str
    url: str


def featured_urls(evaluation: Evaluation) -> dict[str, dict[ConsumedUrl, list[str]]]:
    """For each featured group that runs, return the names of its rows by the URL that they consume."""
    found: dict[str, dict[ConsumedUrl, list[str]]] = {}
    for group, job in evaluation.program.jobs.items():
        if not job.featured:
            continue
        for row in evaluation.reused.jobs[group].rows:
            cells = evaluation.cells[row]
            for key in row.producers:
                consumed = ConsumedUrl(key=key, url=text(cells[key]))
                rows_by_url = found.setdefault(group, {})
                rows_by_url.setdefault(consumed, []).append(job.row_name(cells))
    return found


def shown_values(evaluation: Evaluation) -> dict[str, dict[str, list[str]]]:
    """For each heading that a running group asks for, return the names of its rows by their value."""
    found: dict[str, dict[str, list[str]]] = {}
    for group, job in evaluation.program.jobs.items():
        for heading, key in job.shown.items():
            for row in evaluation.reused.jobs[group].rows:
                cells = evaluation.cells[row]
                rows_by_value = found.setdefault(heading, {})
                rows_by_value.setdefault(text(cells[key]), []).append(job.row_name(cells))
    return found
