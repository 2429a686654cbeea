"""Works out the names under which GitHub will list each row's jobs. A name is all that ties a real job to a row."""

import glob
from collections.abc import Mapping

from control_plane.actions.expressions import ExpressionError, pieces, reference_of
from control_plane.actions.job_names import CALL_SEPARATOR, MAX_LISTED
from control_plane.model.evidence import JobPattern
from control_plane.model.key_facts import WorkflowJob
from control_plane.model.phases import Row
from control_plane.model.values import Value, text
from control_plane.planning.outputs.final_work import Cells
from control_plane.planning.outputs.results import Results

ANY_TEXT = "*"
_KEPT_OF_A_LONG_NAME = MAX_LISTED - 3  # Reports differ on where GitHub cuts.


def job_patterns(results: Results, cells: Cells) -> dict[Row, list[JobPattern]]:
    """Return the patterns of each row that runs. A row whose jobs are unknown has none."""
    known_groups = results.facts.key_facts.groups if results.facts.key_facts else {}
    patterns: dict[Row, list[JobPattern]] = {}
    for group, decision in results.reused.jobs.items():
        for row in decision.rows:
            if row in results.keys.stated_names:
                patterns[row] = [_stated_pattern(results.keys.stated_names[row], results.costs[row].total.jobs)]
            elif group in known_groups:
                jobs = [job for job in known_groups[group].jobs if job.stage in ("", row.stage)]
                patterns[row] = [pattern_of(job, cells[row], _place_of(row, decision.rows, job)) for job in jobs]
    return patterns


def _stated_pattern(name: str, planned_jobs: int) -> JobPattern:
    """Return the pack's own pattern. `starts` only estimates, so of a row with several jobs the count is unknown."""
    return JobPattern(name=name, count=1 if planned_jobs == 1 else 0)


def _place_of(row: Row, rows: tuple[Row, ...], job: WorkflowJob) -> int:
    """Return the row's `strategy.job-index` in a job."""
    if job.stage:
        return [other for other in rows if other.stage == job.stage].index(row)
    return rows.index(row)


def pattern_of(job: WorkflowJob, cells: Mapping[str, Value], place: int) -> JobPattern:
    """Return the names under which a job is listed for the row that has these cells, and this place in its matrix."""
    known: dict[tuple[str, ...], str] = {}
    if job.takes_rows:
        known = _matrix_texts(cells)
        known["strategy", "job-index"] = str(place)
    parts = _name_parts(job.name, known)

    # To a name with no expression, GitHub adds the values of the matrix.
    if "${{" not in job.name:
        if job.takes_rows:
            values = ", ".join(text(cell) for cell in cells.values() if cell != "")
            parts.append(f" ({values})")
        elif job.has_own_matrix:
            parts += [" (", None]

    name = _as_pattern(parts)
    if job.calls_workflow:
        name += CALL_SEPARATOR + ANY_TEXT
    return JobPattern(name=name, count=job.count)


def name_pattern(template: str, cells: Mapping[str, Value] | None = None) -> str:
    """Return a pattern for a job's `name`. An expression that is not one of these cells stands for any text."""
    return _as_pattern(_name_parts(template, _matrix_texts(cells or {})))


def _matrix_texts(cells: Mapping[str, Value]) -> dict[tuple[str, ...], str]:
    return {("matrix", key.lower()): text(cell) for key, cell in cells.items()}


def _name_parts(template: str, known: Mapping[tuple[str, ...], str]) -> list[str | None]:
    """Return the texts that a name is made of. None stands for one that is only known in the run."""
    try:
        found = pieces(template)
    except ExpressionError:
        return [None]
    parts: list[str | None] = []
    for piece in found:
        if piece.expression:
            parts.append(known.get(reference_of(piece.expression)))
        else:
            parts.append(piece.source)
    return parts


def _as_pattern(parts: list[str | None]) -> str:
    """Join the parts of a name. Where GitHub may cut it, anything can follow."""
    if sum(len(part or "") for part in parts) <= MAX_LISTED:
        return "".join(ANY_TEXT if part is None else glob.escape(part) for part in parts)

    pattern = ""
    room = _KEPT_OF_A_LONG_NAME
    for part in parts:
        if part is None:
            break
        pattern += glob.escape(part[:room])
        room -= len(part[:room])
    return pattern + ANY_TEXT
