"""The phase that adds what depends on the single change, such as its run id and commit, to rows and outputs."""

import json
from collections.abc import Iterator, Mapping

from control_plane.model.phases import Context, Decision, Finished, Row, Targets
from control_plane.model.program import Output, Program
from control_plane.model.trace import Trace
from control_plane.model.values import Pool, Value, text
from control_plane.planning.expand import cell
from control_plane.planning.policy import raise_notice, raise_notices
from control_plane.planning.scope import Scopes


def finish(
    program: Program,
    targets: Targets,
    jobs: Mapping[str, Decision] | None,
    trace: Trace | None,
    context: Context,
) -> Finished:
    """`jobs` is None for a run that is skipped, which has outputs and nothing else."""
    scopes = Scopes(program, context, targets.selected, trace)
    outputs = {name: output_text(scopes, output, draws=True) for name, output in program.outputs.items()}
    cells: dict[Row, Mapping[str, Value]] = {}
    if jobs is not None:
        raise_notices([notice for notice in program.notices if not notice.is_error], scopes, targets)
        for row in _rows_in_use(jobs):
            job = program.jobs[row.group]
            for notice in job.notices:
                raise_notice(notice, scopes.of_row(row))
            cells[row] = row.cells if len(row.cells) == len(job.cells) else _whole(row, job.cells, scopes)
    return Finished(cells, outputs, scopes.warned())


def _rows_in_use(jobs: Mapping[str, Decision]) -> Iterator[Row]:
    """Those that run, and those of a prebuilt group that they derive from."""
    for decision in jobs.values():
        for row in decision.rows:
            if row.source and not jobs[row.source.group].rows:
                yield row.source
            yield row


def _whole(row: Row, slots: Mapping[str, str], scopes: Scopes) -> dict[str, Value]:
    scope, early = scopes.of_row(row), row.cells
    cells = {key: early[key] if key in early else cell(scope[slot]) for key, slot in slots.items()}
    scopes.budget.spend(sum(len(value) for value in cells.values() if isinstance(value, str)))
    return cells


def output_text(scopes: Scopes, output: Output, *, draws: bool) -> str:
    """An output as text, which for objects is JSON. Unless it `draws`, a pool stands for all its runners."""

    def runner(pool: Pool) -> str:
        return pool.draw(text(scopes.run["run_id"]) + output.platform) if draws else str(pool)

    value = scopes.at(output.platform).table(output.table)
    if any(entry.members is not None for entry in output.table) and value not in (None, ""):
        return json.dumps(value, separators=(",", ":"), default=runner)
    return "" if value is None else runner(value) if isinstance(value, Pool) else text(value)
