"""Finds the rows that run a catalog entry, such as a test, and what they spend on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from control_plane.model.catalog import PLATFORMS
from control_plane.model.phases import Row, Work
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import machine_time
from control_plane.report.document import Block, Heading, Table, count, listed, without_repeats


@dataclass(frozen=True, kw_only=True)
class Use:
    """A row that runs a catalog entry, with the GitHub jobs and the minutes that it spends on it."""

    row: Row
    jobs: int
    minutes: float


def uses(evaluation: Evaluation, catalog: str, name: str) -> list[Use]:
    """Return the rows that start a job for the entry, loop over it, or hold it in a cell."""
    program = evaluation.program
    found = []
    for group, decision in evaluation.reused.jobs.items():
        has_job_per_entry = catalog != PLATFORMS and _starts_jobs_for(program, program.jobs[group], catalog)
        for row in decision.rows:
            if has_job_per_entry:
                work = _work_named_after(evaluation, row, name)
                if work:
                    found.append(_use(row, work))
            elif _holds(evaluation, row, catalog, name):
                found.append(_use(row, evaluation.costs[row].work))
    return found


def entry_verdict(evaluation: Evaluation, catalog: str, name: str) -> str:
    """Say in which job groups a catalog entry runs."""
    groups = without_repeats(use.row.group for use in uses(evaluation, catalog, name))
    if not groups:
        return "does not run"
    return f"runs in {listed(groups, 4)}"


def can_use(program: Program, job: Job, catalog: str) -> bool:
    """Tell whether a job group's rows go through a catalog in any run."""
    if _starts_jobs_for(program, job, catalog):
        return True
    slots = [axis.slot for axis in job.axes]
    slots += job.cells.values()
    if any(program.facts[slot].kind.catalog == catalog for slot in slots):
        return True
    return bool(job.rows_from) and can_use(program, program.jobs[job.rows_from], catalog)


def uses_section(found: list[Use]) -> list[Block]:
    """Tabulate where an entry runs, with one line for each job group and platform."""
    if not found:
        return []
    uses_by_line: dict[tuple[str, str], list[Use]] = {}
    for use in found:
        uses_by_line.setdefault((use.row.group, use.row.platform), []).append(use)

    rows = []
    for (group, platform), alike in uses_by_line.items():
        targets = without_repeats(use.row.target for use in alike if use.row.target)
        place = f"{platform} {listed(targets, 4)}".strip()
        cost = count(sum(use.jobs for use in alike), "job")
        minutes = sum(use.minutes for use in alike)
        if minutes:
            cost += f", {machine_time(minutes)}"
        rows.append([group, place or "-", cost])
    return [Heading("Where it runs"), Table(["job group", "on", "cost"], rows)]


def _use(row: Row, work: Sequence[Work]) -> Use:
    jobs = sum(part.jobs for part in work)
    minutes = sum(part.jobs * (part.minutes or 0) for part in work)
    return Use(row=row, jobs=jobs, minutes=minutes)


def _starts_jobs_for(program: Program, job: Job, catalog: str) -> bool:
    """Tell whether each row of a group starts GitHub jobs for entries of the catalog."""
    loops = [entry.loop for entry in job.starts if entry.loop]
    return any(program.facts[loop.slot].kind.catalog == catalog for loop in loops)


def _work_named_after(evaluation: Evaluation, row: Row, name: str) -> list[Work]:
    """Return those of a row's GitHub jobs that have the entry's name as a word of their own name."""
    return [part for part in evaluation.costs[row].work if name in part.own_name.split()]


def _holds(evaluation: Evaluation, row: Row, catalog: str, name: str) -> bool:
    """Tell whether a row, or the row that it derives from, has the entry in a loop or in a cell."""
    if catalog == PLATFORMS and row.platform == name:
        return True
    program = evaluation.program
    values = dict(row.bound)
    cells = evaluation.finished.cells.get(row, {})
    for key, slot in program.jobs[row.group].cells.items():
        if key in cells:
            values[slot] = cells[key]

    for slot, value in values.items():
        if program.facts[slot].kind.catalog == catalog and name in text(value).split(","):
            return True
    return row.source is not None and _holds(evaluation, row.source, catalog, name)
