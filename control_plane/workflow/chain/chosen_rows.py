"""Chooses the rows that `chain --row` asks for, and tells what they use. A row goes by its position in the matrix."""

from collections.abc import Iterable, Sequence

from control_plane.common.secrets import hide_secrets
from control_plane.errors import InputError, unknown
from control_plane.model.plan import JobGroupDecision
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.report.document import first

MAX_NAMED_ROWS = 20  # In a message.


def matching_rows(
    job: Job, group: str, decision: JobGroupDecision, wanted_cells: Sequence[tuple[str, str]]
) -> set[int]:
    """Return the rows that have every wanted key and value. Refuse a request that no row meets."""
    rows = decision.matrix
    if not wanted_cells:
        return set(range(len(rows)))
    if not rows:
        raise InputError(f"--row: {group} has no rows, because its action in the plan is {decision.action!r}.")
    wanted_keys = list(dict(wanted_cells))
    for key in wanted_keys:
        if key not in rows[0]:
            names = _listed(map(job.row_name, rows))
            raise InputError(f"--row: {unknown('row key', key, rows[0])} The rows of {group} are {names}.")

    matching = set()
    choices = []
    for position, row in enumerate(rows):
        if all(text(row[key]) == value for key, value in wanted_cells):
            matching.add(position)
        choices.append(" ".join(f"{key}={text(row[key])}" for key in wanted_keys))
    if not matching:
        distinct = _listed(dict.fromkeys(choices))
        raise InputError(hide_secrets(f"--row: no row of {group} matches. Its rows have {distinct}."))
    return matching


def producers_of_rows(rules: Program, job: Job, decision: JobGroupDecision, kept: set[int]) -> list[str]:
    """Return the group's producers, less those that only make artifacts which none of the kept rows uses."""
    makers = set()
    used = {*job.needs, job.rows_from, job.verified_by}
    for key, name in job.consumed.items():
        maker = rules.artifacts[name].producer
        makers.add(maker)
        if key not in decision.supplied and kept & rows_using(rules, job, decision, key):
            used.add(maker)
    unused = makers - used
    return [producer for producer in decision.needs if producer not in unused]


def rows_using(rules: Program, job: Job, decision: JobGroupDecision, key: str) -> set[int]:
    """Return the rows that consume the artifact under a row key."""
    rows = dict(enumerate(decision.matrix))
    holders = {position for position, row in rows.items() if row.get(key)}
    if holders:
        return holders
    # The plan could not spell this URL. So it is for the rows that have none of the URLs that jobs report.
    reported_keys = [other for other, name in job.consumed.items() if rules.artifacts[name].output]
    return {position for position, row in rows.items() if not any(map(row.get, reported_keys))}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(first([f"[{name}]" for name in names], MAX_NAMED_ROWS))
