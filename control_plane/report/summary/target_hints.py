"""Finds what a run lacks for each target, and the label that supplies it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from control_plane.model.catalog import TARGETS
from control_plane.model.given import label_slot
from control_plane.planning.planner import Evaluation
from control_plane.report.document import without_repeats
from control_plane.report.what_if.edits import Edit, toggle_labels
from control_plane.report.what_if.mentions import mentions
from control_plane.report.what_if.search import Finding, Search
from control_plane.report.what_if.trials import Trials

MAX_LABELS_FOR_A_FACT = 24


@dataclass(frozen=True, kw_only=True)
class Gap:
    """A target that is not selected on a platform or, with `fact`, one for which that reported fact is empty."""

    platform: str
    target: str
    fact: str = ""


def gaps_of(evaluation: Evaluation) -> Iterator[Gap]:
    """Yield the targets that are not selected, and then the reported facts that are empty."""
    targets = evaluation.outline.targets
    catalog = evaluation.context.settings.catalogs[TARGETS]
    for platform, selected in targets.selected.items():
        for target in catalog.on(platform):
            if target not in selected:
                yield Gap(platform=platform, target=target)
    for choice in targets.choices:
        for fact, value in choice.facts.items():
            if not value:
                yield Gap(platform=choice.platform, target=choice.target, fact=fact)


def labels_for_gaps(start: Evaluation, trials: Trials) -> dict[Gap, str]:
    """Return the label that closes each gap, for the gaps that have one."""
    all_gaps = list(gaps_of(start))
    found: dict[Gap, str] = {}
    for fact in ("", *start.program.selection.report):
        gaps_by_target: dict[str, list[Gap]] = {}
        for gap in all_gaps:
            if gap.fact == fact:
                gaps_by_target.setdefault(gap.target, []).append(gap)
        if not gaps_by_target:
            continue
        search = _GapSearch(start, trials, fact, list(gaps_by_target))
        for target, gaps in gaps_by_target.items():
            found |= search.labels_for(target, gaps)
    return found


class _GapSearch:
    """Searches for labels that close one kind of gap. A label such as `test:*` is tried for all its targets at once."""

    def __init__(self, start: Evaluation, trials: Trials, fact: str, targets: Sequence[str]) -> None:
        self._start = start
        self._trials = trials
        self._gaps_in = cache(lambda evaluation: set(gaps_of(evaluation)))

        self._edits: dict[str, Edit] = {}  # By a label's name, in which a * stands for a target.
        for pattern in without_repeats(_likely_labels(start, fact))[:MAX_LABELS_FOR_A_FACT]:
            labels = {self._label(pattern, target) for target in targets} - {""}
            self._edits[pattern] = toggle_labels(start.facts, sorted(labels), groups=frozenset())

    def labels_for(self, target: str, gaps: list[Gap]) -> dict[Gap, str]:
        """Return the first label that closes any of a target's gaps, for each gap that it closes."""
        labels_by_edit: dict[str, str] = {}
        edits = []
        for pattern, edit in self._edits.items():
            label = self._label(pattern, target)
            if label:
                labels_by_edit.setdefault(edit.words, label)
                edits.append(edit)

        def question(evaluation: Evaluation) -> Finding:
            if self._closed(evaluation, gaps):
                return Finding("a gap is closed")
            return Finding("no gap is closed")

        outcome = Search(self._start, question, max_edits=1).first_way(self._trials, lambda _: edits)
        if outcome is None:
            return {}
        label = labels_by_edit[outcome.edits[0].words]
        return dict.fromkeys(self._closed(outcome.evaluation, gaps), label)

    def _label(self, pattern: str, target: str) -> str:
        """Return a pattern's label for one target, or empty text if the run has that target's label already."""
        if "*" not in pattern:
            return pattern
        label = pattern.replace("*", target.lower())
        if label in self._start.facts.labels:
            return ""
        return label

    def _closed(self, evaluation: Evaluation, gaps: list[Gap]) -> list[Gap]:
        """Return the gaps that a run does not have. One that loses the target altogether has closed nothing."""
        remaining = self._gaps_in(evaluation)
        closed = []
        for gap in gaps:
            lacks_target = Gap(platform=gap.platform, target=gap.target) in remaining
            if not lacks_target and gap not in remaining:
                closed.append(gap)
        return closed


def _likely_labels(evaluation: Evaluation, fact: str) -> list[str]:
    if fact:
        return _labels_that_set_fact(evaluation, fact)
    return _labels_that_select(evaluation)


def _known_labels(evaluation: Evaluation) -> list[str]:
    """Return those of the run's labels that the pack knows. Removing one of them may close a gap."""
    unknown = evaluation.context.settings.labels.unknown
    return [label for label in evaluation.facts.labels if label not in unknown]


def _labels_that_select(evaluation: Evaluation) -> list[str]:
    """Return the labels that might select a target, likeliest first."""
    program = evaluation.program
    adding = [name for name, label in program.labels.items() if label.adds_target]
    rules = [*program.selection.add, *(program.selection.default or ())]
    return [*adding[:1], *_known_labels(evaluation), *mentions(program, rules).labels]


def _labels_that_set_fact(evaluation: Evaluation, name: str) -> list[str]:
    """Return the labels that might give a target one of the reported facts, likeliest first."""
    program = evaluation.program
    fact = program.facts[program.selection.report[name]]
    read_by_fact = []
    for label_name, label in reversed(list(program.labels.items())):
        if label.adds_target and label_slot(label.fact, for_platform=True) in fact.reads:
            read_by_fact.append(label_name)

    exceptions = [entry.rule.unless for entry in fact.table if entry.rule]
    rules_with_a_value = [entry.rule for entry in fact.table if entry.value]
    lifting = mentions(program, exceptions, through_facts=False).labels
    giving = mentions(program, rules_with_a_value, through_facts=False).labels
    return [*read_by_fact, *_known_labels(evaluation), *lifting, *giving]
