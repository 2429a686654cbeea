"""Finds the job groups that labels ask for, by making their rows again without the labels.

A label can reach a rule through any facts, so what it does cannot be read off the rules.
"""

from collections import ChainMap
from collections.abc import Hashable, Mapping
from dataclasses import replace

from control_plane.errors import InputError
from control_plane.model.given import label_slot
from control_plane.model.phases import Context, Decision, Row, Targets
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.model.values import Chunk, Value, text
from control_plane.planning.expand import expand
from control_plane.planning.select_jobs import select_jobs


def with_asked_for(
    program: Program, context: Context, targets: Targets, jobs: Mapping[str, Decision]
) -> Mapping[str, Decision]:
    """Mark as required each group whose own rules would give it fewer rows, or other values, without the labels."""
    open_groups = []
    for group, decision in jobs.items():
        if decision.rows and not decision.required and program.jobs[group].reads_labels:
            open_groups.append(group)
    if not open_groups or not context.values["labels"]:
        return jobs

    unasked = _work_without_labels(program, context, targets)
    marked = dict(jobs)
    for group in open_groups:
        work = {_work_of(row) for row in jobs[group].rows}
        if not work <= unasked:
            marked[group] = replace(jobs[group], required=True)
    return marked


def row_id(row: Row) -> Hashable:
    """Return what stands for a row in every plan of one run: its group, its place and the items of its loops."""
    items = tuple(text(item) for item in row.bound.values() if isinstance(item, str | Chunk))
    source_id = row.source and row_id(row.source)
    return row.group, row.platform, row.target, items, source_id


def _work_of(row: Row) -> Hashable:
    """Return what is equal for two rows that do the same."""
    return row_id(row), tuple(text(cell) for cell in row.cells.values())


def _work_without_labels(program: Program, context: Context, targets: Targets) -> set[Hashable]:
    """Return the work of the rows that the same targets would have if the run had no label."""
    blanks: dict[str, Value] = {"labels": ()}
    for label in program.labels.values():
        if label.setting.type is SettingType.TEXT:
            blanks[label_slot(label.fact)] = ""
        else:
            blanks[label_slot(label.fact)] = ()
    unlabelled = replace(context, values=ChainMap(blanks, context.values))  # type: ignore[arg-type]
    try:
        candidates = expand(program, unlabelled, targets, None)
        selected = select_jobs(program, unlabelled, targets, candidates, None)
    except InputError:
        return set()  # If there is no plan without the labels, they ask for all of this one.

    work: set[Hashable] = set()
    for decision in selected.jobs.values():
        work.update(map(_work_of, decision.rows))
    return work
