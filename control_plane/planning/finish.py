"""The phase that adds what depends on the single change, such as its run id and commit, to rows and outputs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from control_plane.model.file_list import all_files
from control_plane.model.given import CHANGED_FILES
from control_plane.model.phases import Context, Decision, Finished, Row, Targets
from control_plane.model.program import Output, Program
from control_plane.model.trace import Trace
from control_plane.model.values import Pool, Value, text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.expand import cell
from control_plane.planning.policy import raise_notice, raise_notices

# Many rows can repeat one list, and a row can merge many. No variable of a process may pass 128 KiB.
MAX_FILE_LIST_CHARACTERS = 100_000


def finish(
    program: Program,
    targets: Targets,
    jobs: Mapping[str, Decision] | None,
    trace: Trace | None,
    context: Context,
) -> Finished:
    """Finish the rows and outputs. `jobs` is None for a run that is skipped, which has outputs and nothing else."""
    finished = _finish(program, targets, jobs, trace, context)
    if program.reads_changed_files and _size_of_file_lists(program, finished) > MAX_FILE_LIST_CHARACTERS:
        return _finish(program, targets, jobs, trace, _with_all_files(context))
    return finished


def _size_of_file_lists(program: Program, finished: Finished) -> int:
    """Return the most characters that lists of changed files can take up in the rows and outputs."""
    size = sum(map(len, finished.outputs.values()))
    for row, cells in finished.cells.items():
        for key, slot in program.jobs[row.group].cells.items():
            if CHANGED_FILES in program.facts[slot].reads:
                size += len(text(cells[key]))
    return size


def _with_all_files(context: Context) -> Context:
    """Return the context in which each list of changed files that holds any stands for all files."""
    lists = context.values[CHANGED_FILES]
    assert isinstance(lists, dict)
    short_lists = {name: files and all_files(files.find_paths()) for name, files in lists.items()}
    return replace(context, values={**context.values, CHANGED_FILES: short_lists})


def _finish(
    program: Program, targets: Targets, jobs: Mapping[str, Decision] | None, trace: Trace | None, context: Context
) -> Finished:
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
    return Finished(cells=cells, outputs=outputs, warnings=scopes.warned())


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
