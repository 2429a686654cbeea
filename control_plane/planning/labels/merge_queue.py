"""Decides which labels count in a merge queue, where one pull request must not take a check from the others."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from control_plane.errors import InputError, clip
from control_plane.model import reasons
from control_plane.model.catalog import choices_of
from control_plane.model.expressions import Test, inner_parts
from control_plane.model.facts import Facts
from control_plane.model.given import label_slot
from control_plane.model.phases import Decision, Finished, Warnings
from control_plane.model.program import Label, Program, spellings
from control_plane.model.reasons import because
from control_plane.model.value_types import SettingType
from control_plane.model.values import Value, text
from control_plane.planning.labels.asked_for import row_id

Batch = tuple[str, ...]  # Labels that are tried together.


@dataclass(frozen=True, kw_only=True)
class TrialWork:
    """What a run would do with some labels, before any stage is copied."""

    rows: Mapping[Hashable, Mapping[str, Value]]  # The cells of each row, by its id.
    groups: frozenset[str]
    outputs: Mapping[str, str]

    def exceeds(self, other: "TrialWork") -> bool:
        """Tell whether this has further rows, and all of the other's, each doing at least what it does there."""
        if not self.rows.keys() > other.rows.keys():
            return False
        for name, other_cells in other.rows.items():
            for key, other_cell in other_cells.items():
                if not _includes(self.rows[name][key], other_cell):
                    return False
        return True


def trial_work(jobs: Mapping[str, Decision], finished: Finished) -> TrialWork:
    """Put a plan's rows and outputs in the form in which two plans can be compared."""
    rows = {}
    for decision in jobs.values():
        for row in decision.rows:
            rows[row_id(row)] = finished.cells[row]
    groups = frozenset(group for group, decision in jobs.items() if decision.rows)
    return TrialWork(rows=rows, groups=groups, outputs=finished.outputs)


def _includes(cell: Value, other: Value) -> bool:
    """Tell whether a cell is the other, or a longer list. An empty list may well mean "all"."""
    return cell is other or _items(cell) >= _items(other)


def _items(cell: Value) -> set[str]:
    return set(text(cell).replace(";", ",").split(","))


@dataclass(frozen=True, kw_only=True)
class QueueLabels:
    """What the labels of a merge queue's pull requests may do."""

    counted: tuple[str, ...]
    switched_on: Mapping[str, str]  # Each group that runs for a label which does not count, with that label.
    warnings: Warnings  # How the run differs from what its labels would give on a pull request.


def judge_queue_labels(program: Program, facts: Facts, work_with: Callable[[Batch], TrialWork]) -> QueueLabels:
    """Count the labels that only add work. If the labels are unknown, any of the pack's may be there."""
    batches: list[Batch] = [(label,) for label in facts.labels]
    if facts.labels_unknown:
        batches += _batches_of_every_label(program)

    judge = _Judge(work_with)
    # A label that does nothing by itself may add work beside another, but must not get in the way of one that does.
    waiting = judge.try_each(batches, takes_inert_labels=False)
    if facts.labels_unknown:
        waiting = _with_inert_requests_together(program, waiting, judge.inert)
    passed_over = judge.try_each(waiting, takes_inert_labels=True)

    switched_on = {group: label for group, label in judge.switched_on.items() if group not in judge.work.groups}
    return QueueLabels(counted=judge.counted, switched_on=switched_on, warnings=_warnings(facts, passed_over))


class _Judge:
    """Plans the run with more and more labels, and keeps those that take nothing away."""

    def __init__(self, work_with: Callable[[Batch], TrialWork]) -> None:
        self._work_with = work_with
        self.counted: Batch = ()
        self.work = work_with(())
        self.switched_on: dict[str, str] = {}
        self.inert: set[Batch] = set()  # Those that were seen to change nothing.

    def try_each(self, batches: Iterable[Batch], *, takes_inert_labels: bool) -> list[Batch]:
        """Count each batch that adds work, and return the others."""
        refused = []
        for batch in batches:
            refused += self._try(batch, takes_inert_labels)
        return refused

    def _try(self, batch: Batch, takes_inert_labels: bool) -> list[Batch]:
        """Count the batch, or as much of it as adds work. Return the parts that do not count."""
        labels = tuple(dict.fromkeys([*self.counted, *batch]))
        try:
            trial = self._work_with(labels)
        except InputError:
            return self._try_halves(batch, takes_inert_labels)

        if trial.exceeds(self.work) or (takes_inert_labels and trial == self.work):
            self.counted = labels
            self.work = trial
            return []
        if trial == self.work:
            self.inert.add(batch)
        if trial.rows.keys() == self.work.rows.keys():
            return [batch]
        if len(batch) == 1:
            for group in sorted(trial.groups - self.work.groups):
                self.switched_on.setdefault(group, batch[0])
        return self._try_halves(batch, takes_inert_labels)

    def _try_halves(self, batch: Batch, takes_inert_labels: bool) -> list[Batch]:
        if len(batch) == 1:
            return [batch]
        middle = len(batch) // 2
        return self.try_each([batch[:middle], batch[middle:]], takes_inert_labels=takes_inert_labels)


def _with_inert_requests_together(program: Program, batches: Iterable[Batch], inert: set[Batch]) -> list[Batch]:
    """Make one batch of the labels that are there to ask for work, and that changed nothing by themselves."""
    asking = {}
    for name, label in program.labels.items():
        if label.adds_target or (label.opt_in and not name.endswith("*")):
            asking[name] = label
    requests = set(spellings(asking, program.catalogs))
    together: Batch = ()
    others = []
    for batch in batches:
        if batch in inert and requests.issuperset(batch):
            together += batch
        else:
            others.append(batch)
    if not together:
        return others
    return [together, *others]


def _batches_of_every_label(program: Program) -> list[Batch]:
    """Return every label of the pack. A `*` can stand for many values, so those that are alike go in one batch."""
    tests = _tests_in([*program.facts.values(), *program.jobs.values(), program.selection, program.skips])
    batches: list[Batch] = []
    # Each further target makes every later trial slower, so the labels that add one come last.
    for name in sorted(program.labels, key=lambda name: program.labels[name].adds_target):
        label = program.labels[name]
        if not name.endswith("*"):
            batches.append((name,))
            continue
        singled_out = _words_tested_for(program, label, tests)
        alike = []
        for value in choices_of(label.setting, program.catalogs):
            spelling = name.removesuffix("*") + value.lower()
            # A fact of the type text holds one value, so each would hide the others.
            if label.setting.type is SettingType.TEXT or value in singled_out or spelling in singled_out:
                batches.append((spelling,))
            else:
                alike.append(spelling)
        if alike:
            batches.append(tuple(alike))
    return batches


def _tests_in(parts: Iterable[object]) -> list[Test]:
    """Return every test that these compiled pieces hold, at any depth."""
    tests = []
    waiting = list(parts)
    while waiting:
        part = waiting.pop()
        if isinstance(part, Test):
            tests.append(part)
        else:
            waiting += inner_parts(part)
    return tests


def _words_tested_for(program: Program, label: Label, tests: Iterable[Test]) -> set[object]:
    """Return what the rules look for in the facts that a label can change."""
    slots = {"labels", label_slot(label.fact), label_slot(label.fact, for_platform=True)}
    words: set[object] = set()
    for test in tests:
        if program.facts[test.slot].reads.isdisjoint(slots):
            continue
        if isinstance(test.wanted, tuple):
            words.update(test.wanted)
        else:
            words.add(test.wanted)
    return words


def _warnings(facts: Facts, passed_over: Sequence[Batch]) -> Warnings:
    if facts.labels_unknown:
        return (because(reasons.ANY_QUEUE_LABEL),)
    return tuple(because(reasons.QUEUE_LABEL_PASSED_OVER, clip(batch[0], 80)) for batch in passed_over)
