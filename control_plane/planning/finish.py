"""The phase that adds what depends on the single change, such as its run id and commit, to rows and outputs."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace

from control_plane.model.file_list import all_files
from control_plane.model.given import CHANGED_FILES
from control_plane.model.phases import Context, Decision, Finished, Outline, Row
from control_plane.model.program import Output, Program
from control_plane.model.trace import Trace
from control_plane.model.values import Pool, Value, text
from control_plane.planning.evaluate.notices import raise_notice, raise_notices
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.evaluate.unfit_rows import refuse_unfit_row
from control_plane.planning.expand import cell

# Many rows can repeat one list, and a row can merge many. No variable of a process may pass 128 KiB.
MAX_FILE_LIST_CHARACTERS = 100_000


def finish(program: Program, context: Context, outline: Outline, trace: Trace | None) -> Finished:
    """Finish the rows and outputs. A run that is skipped has outputs and nothing else."""
    finished = _finish(program, context, outline, trace)
    if program.reads_changed_files and _size_of_file_lists(program, finished) > MAX_FILE_LIST_CHARACTERS:
        return _finish(program, _with_all_files(context), outline, trace)
    return finished


def output_text(scopes: Scopes, output: Output, *, draws: bool) -> str:
    """Return an output as text, which for objects is JSON. Unless it `draws`, a pool stands for all its runners."""

    def runner(pool: Pool) -> str:
        if not draws:
            return str(pool)
        return pool.draw(text(scopes.run["run_id"]) + output.platform)

    value = scopes.at(output.platform).table(output.table)
    if value is None or value == "":
        return ""
    if any(entry.members is not None for entry in output.table):
        return json.dumps(value, separators=(",", ":"), default=runner)
    if isinstance(value, Pool):
        return runner(value)
    return text(value)


def _finish(program: Program, context: Context, outline: Outline, trace: Trace | None) -> Finished:
    scopes = Scopes(program, context, outline.targets.selected, trace)
    outputs = {name: output_text(scopes, output, draws=True) for name, output in program.outputs.items()}
    if outline.policy.skip:
        return Finished(cells={}, outputs=outputs, warnings=scopes.warned())

    warnings = [notice for notice in program.notices if not notice.is_error]
    raise_notices(warnings, scopes, outline.targets)
    cells = {}
    for row in _rows_in_use(outline.jobs):
        job = program.jobs[row.group]
        for notice in job.notices:
            raise_notice(notice, scopes.of_row(row))
        cells[row] = _all_cells(row, job.cells, scopes)
        if outline.jobs[row.group].rows:
            refuse_unfit_row(job, cells[row])
    return Finished(cells=cells, outputs=outputs, warnings=scopes.warned())


def _rows_in_use(jobs: Mapping[str, Decision]) -> Iterator[Row]:
    """Yield the rows that run, and those of a prebuilt group that they derive from."""
    for decision in jobs.values():
        for row in decision.rows:
            if row.source and not jobs[row.source.group].rows:
                yield row.source
            yield row


def _all_cells(row: Row, slots: Mapping[str, str], scopes: Scopes) -> Mapping[str, Value]:
    """Return the cells that a row has, and those that it still lacks, in the order of its keys."""
    if len(row.cells) == len(slots):
        return row.cells
    scope = scopes.of_row(row)
    cells = {}
    for key, slot in slots.items():
        if key in row.cells:
            cells[key] = row.cells[key]
        else:
            cells[key] = cell(scope[slot])
    scopes.budget.spend_on_texts(cells.values())
    return cells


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
    short_lists = dict(lists)
    for component, files in lists.items():
        if files:
            short_lists[component] = all_files(files.find_paths())
    values = ChainMap({CHANGED_FILES: short_lists}, context.values)  # type: ignore[arg-type]
    return replace(context, values=values)
