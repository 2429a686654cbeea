"""Reads what the legs of a matrix reported. They overwrite each other's outputs, so each leaves a file."""

from pathlib import Path

from pydantic import ConfigDict

from control_plane.common.files import read_json
from control_plane.model.base import Model, parse
from control_plane.model.plan import Plan, Row
from control_plane.model.program import Job, Program
from control_plane.model.values import text


class Report(Model):
    """One leg's row, and its outputs."""

    model_config = ConfigDict(extra="ignore")

    row: Row
    outputs: dict[str, str | None] = {}

    def output(self, name: str) -> str:
        """Return one of the leg's outputs, or empty text."""
        return (self.outputs.get(name) or "").strip()


def read_reports(folder: Path, rules: Program, plan: Plan) -> dict[str, list[Report]]:
    """Return, for each group with a file GROUP.*.json, a report for each of its rows in the plan."""
    found = {}
    for group in plan.jobs.keys() & rules.jobs.keys():
        files = sorted(folder.glob(f"{group}.*.json"))
        if files:
            found[group] = _reports_of_rows(rules.jobs[group], plan.jobs[group].matrix, files)
    return found


def _reports_of_rows(job: Job, rows: list[Row], files: list[Path]) -> list[Report]:
    """Return each row's report, which is empty if it left none.

    A file whose row is not among these comes from an earlier attempt of the run, and does not count.
    """
    by_row = {}
    for file in files:
        report = parse(Report, read_json(file, "report"), str(file))
        by_row[_identity(job, report.row)] = report
    return [by_row.get(_identity(job, row), Report(row=row)) for row in rows]


def _identity(job: Job, row: Row) -> frozenset[tuple[str, str]]:
    """Return a row less its URLs, which `chain` may have changed."""
    return frozenset((key, text(cell)) for key, cell in row.items() if key not in job.consumed)
