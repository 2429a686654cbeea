"""What the legs of a matrix reported. They overwrite each other's outputs, so each leaves a file."""

from pathlib import Path

from pydantic import ConfigDict

from control_plane.common.files import read_json
from control_plane.model.base import Model, parse
from control_plane.model.plan import Plan, Row
from control_plane.model.program import Program
from control_plane.model.values import text


class Report(Model):
    """One leg's row, and its outputs."""

    model_config = ConfigDict(extra="ignore")

    row: Row
    outputs: dict[str, str | None] = {}

    def output(self, name: str) -> str:
        return (self.outputs.get(name) or "").strip()


def read_reports(folder: Path, rules: Program, plan: Plan) -> dict[str, list[Report]]:
    """For each group with a file GROUP.*.json, a report for every row of the plan. One that left none is empty.

    A file whose row is not in the plan comes from an earlier attempt of the run, and does not count.
    """
    found = {}
    for group in plan.jobs.keys() & rules.jobs.keys():
        files = sorted(folder.glob(f"{group}.*.json"))
        reports = [parse(Report, read_json(file, "report"), str(file)) for file in files]
        by_row = {_identity(rules, group, report.row): report for report in reports}
        if files:
            found[group] = [
                by_row.get(_identity(rules, group, row), Report(row=row)) for row in plan.jobs[group].matrix
            ]
    return found


def _identity(rules: Program, group: str, row: Row) -> frozenset[tuple[str, str]]:
    """A row less its URLs, which `chain` may have changed."""
    return frozenset((key, text(cell)) for key, cell in row.items() if key not in rules.jobs[group].consumed)
