"""Finds the work that labels ask for, by planning the same run without them.

A label can reach a rule through any facts, so what it does cannot be read off the rules.
"""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from control_plane.errors import InputError, clip
from control_plane.model.facts import Facts
from control_plane.model.given import label_slot
from control_plane.model.phases import Context, Decision, Row, Targets
from control_plane.model.program import Program
from control_plane.model.values import Value, text
from control_plane.planning.expand import expand
from control_plane.planning.results import Results
from control_plane.planning.select_jobs import select_jobs


def with_asked_for(
    program: Program, context: Context, targets: Targets, jobs: Mapping[str, Decision]
) -> Mapping[str, Decision]:
    """Mark as required each group whose own rules would give it fewer rows without the labels."""
    doubtful = [
        group for group, own in jobs.items() if own.rows and not own.required and program.jobs[group].reads_labels
    ]
    if not doubtful or not context.values["labels"]:
        return jobs
    blanks: dict[str, Value] = {"labels": ()}
    for label in program.labels.values():
        blanks[label_slot(label.fact)] = "" if label.setting.type == "text" else ()
    without = replace(context, values=ChainMap(blanks, context.values))  # type: ignore[arg-type]
    unasked: set[Hashable] = set()
    with suppress(InputError):  # If there is no plan without the labels, they ask for all of this one.
        rows = expand(program, without, targets, None)
        decisions = select_jobs(program, without, targets, rows, None).jobs
        unasked = {_name_of(row) for group in doubtful for row in decisions[group].rows}
    marked = dict(jobs)
    for group in doubtful:
        if not unasked.issuperset(map(_name_of, jobs[group].rows)):
            marked[group] = replace(jobs[group], required=True)
    return marked


def _name_of(row: Row) -> Hashable:
    """Return what stands for a row in every plan of one run: its group, its place and the items of its loops."""
    items = tuple(item for item in row.bound.values() if isinstance(item, str))
    return row.group, row.platform, row.target, items, row.source and _name_of(row.source)


@dataclass(frozen=True, kw_only=True)
class _Work:
    """What a plan does, before any stage is copied."""

    rows: Mapping[Hashable, Mapping[str, Value]]
    groups: frozenset[str]
    outputs: Mapping[str, str]

    @classmethod
    def of(cls, results: Results) -> "_Work":
        rows = [row for decision in results.pruned.jobs.values() for row in decision.rows]
        return cls(
            rows={_name_of(row): results.finished.cells[row] for row in rows},
            groups=frozenset(row.group for row in rows),
            outputs=results.finished.outputs,
        )

    def exceeds(self, other: "_Work") -> bool:
        """Tell whether this has further rows, and all of the other's, each doing at least what it does there."""
        if not self.rows.keys() > other.rows.keys():
            return False
        return all(_includes(self.rows[name][key], row[key]) for name, row in other.rows.items() for key in row)


def _includes(cell: Value, other: Value) -> bool:
    """Tell whether a cell is the other, or a longer list. An empty list may well mean "all"."""
    items, other_items = (set(text(own).replace(";", ",").split(",")) for own in (cell, other))
    return items >= other_items


@dataclass(frozen=True, kw_only=True)
class QueueLabels:
    """What the labels of a merge queue's pull requests may do."""

    counted: tuple[str, ...]
    switched_on: Mapping[str, str]  # Each group that runs for a label which does not count, with that label.
    passed_over: tuple[str, ...]

    def warnings(self, facts: Facts) -> tuple[str, ...]:
        """Say how the run differs from what its labels would give on a pull request."""
        if facts.labels_unknown:
            return ("the queued pull requests may have any label, so this run has all that a label can add",)
        rule = "in a merge queue, a label may add jobs, but not remove or alter any"
        return tuple(f"label {clip(label, 80)!r} does not count in full: {rule}" for label in self.passed_over)


def judge_queue_labels(labels: Iterable[str], plan_with: Callable[[tuple[str, ...]], Results]) -> QueueLabels:
    """Count the labels that only add work. One pull request must not take a check from those queued with it."""
    counted: tuple[str, ...] = ()
    work = _Work.of(plan_with(counted))
    switched_on: dict[str, str] = {}
    waiting = list(labels)
    # A label that does nothing by itself may add work beside another, but must not get in the way of one that does.
    for takes_idle_labels in (False, True):
        for label in list(waiting):
            try:
                trial = _Work.of(plan_with((*counted, label)))
            except InputError:
                continue
            if trial.exceeds(work) or (takes_idle_labels and trial == work):
                counted, work = (*counted, label), trial
                waiting.remove(label)
            else:
                switched_on = dict.fromkeys(sorted(trial.groups - work.groups), label) | switched_on
    still_off = {group: label for group, label in switched_on.items() if group not in work.groups}
    return QueueLabels(counted=counted, switched_on=still_off, passed_over=tuple(waiting))
