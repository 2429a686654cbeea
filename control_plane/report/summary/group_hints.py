"""Finds the label that makes a skipped job group run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from control_plane.model import reasons
from control_plane.model.expressions import Rule
from control_plane.model.location import Location
from control_plane.model.phases import Decision
from control_plane.model.states import Action, JobState
from control_plane.planning.planner import Evaluation
from control_plane.report.document import without_repeats
from control_plane.report.what_if.edits import Edit, toggle_labels
from control_plane.report.what_if.mentions import mentions
from control_plane.report.what_if.search import Finding, Search
from control_plane.report.what_if.trials import Trials

MAX_LABELS_FOR_A_CAUSE = 24

# Labels to try, each with the groups whose rules name it. Those are planned too, since they may pull others in.
_Labels = Mapping[str, list[str]]


@dataclass(frozen=True, kw_only=True)
class GroupHints:
    """What labels can do for the skipped job groups."""

    labels: Mapping[str, str] = field(default_factory=dict)  # By the group that each makes run.
    needing_more: frozenset[str] = frozenset()  # The groups that stay off even with the label that asks for them.


@dataclass(frozen=True, kw_only=True)
class _Cause:
    """The job groups that one rule skips, and the labels to try for them."""

    groups: list[str]
    likely_labels: _Labels
    other_labels: _Labels
    lacks_its_label: bool  # The groups are merely off, and a label is among the things that turn them on.


def find_group_hints(start: Evaluation, trials: Trials, skipped: Mapping[str, Decision]) -> GroupHints:
    """Try the likely labels for every skipped group, and then the less likely ones for the groups that remain."""
    groups_by_rule: dict[Location, list[str]] = {}
    for group, decision in skipped.items():
        groups_by_rule.setdefault(decision.at, []).append(group)
    rules = _RuleReader(start)
    causes = [rules.cause(groups) for groups in groups_by_rule.values()]

    likely: dict[str, _Labels] = {}
    for cause in causes:
        likely |= dict.fromkeys(cause.groups, cause.likely_labels)
    likely_edits = _edits(start, likely)
    found = _first_working_labels(start, trials, likely, likely_edits)

    others: dict[str, _Labels] = {}
    for cause in causes:
        remaining = [group for group in cause.groups if group not in found]
        others |= dict.fromkeys(remaining, cause.other_labels)
    found |= _first_working_labels(start, trials, others, _edits(start, others))

    needing_more = set()
    for cause in causes:
        all_were_tried = all(trials.has_tried(start, likely_edits[label]) for label in cause.likely_labels)
        none_helped = found.keys().isdisjoint(cause.groups)
        if cause.lacks_its_label and all_were_tried and none_helped:
            needing_more.update(cause.groups)
    return GroupHints(labels=found, needing_more=frozenset(needing_more))


def _edits(start: Evaluation, labels_by_group: Mapping[str, _Labels]) -> dict[str, Edit]:
    """Return one edit for each label, which plans at once all the groups that the label might help."""
    groups_by_label: dict[str, set[str]] = {}
    for group, labels in labels_by_group.items():
        for label, askers in labels.items():
            groups_by_label.setdefault(label, set()).update([group, *askers])

    edits = {}
    for label, groups in groups_by_label.items():
        edits[label] = toggle_labels(start.facts, [label], groups=frozenset(groups))
    return edits


def _first_working_labels(
    start: Evaluation, trials: Trials, labels_by_group: Mapping[str, _Labels], edits: Mapping[str, Edit]
) -> dict[str, str]:
    found = {}
    for group, labels in labels_by_group.items():
        label = _first_working_label(start, trials, group, [edits[label] for label in labels])
        if label:
            found[group] = label
    return found


def _first_working_label(start: Evaluation, trials: Trials, group: str, edits: list[Edit]) -> str:
    def question(evaluation: Evaluation) -> Finding:
        if evaluation.pruned.jobs[group].action == Action.RUN:
            return Finding("it runs")
        return Finding("it does not run")

    outcome = Search(start, question, goal="it runs", max_edits=1).first_way(trials, lambda _: edits)
    if outcome is None:
        return ""
    return outcome.edits[0].labels[0]


class _RuleReader:
    """Reads from a pack's rules which labels have a say in a skipped group."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._program = evaluation.program
        self._decisions = evaluation.reused.jobs
        self._consumers = self._program.producers().reversed()
        unknown_labels = evaluation.context.settings.labels.unknown
        self._present = [label for label in evaluation.facts.labels if label not in unknown_labels]

        self._owners: dict[Location, list[str]] = {}  # The groups that have a switch at each location.
        self._rules: dict[Location, list[Rule]] = {}
        for group, job in self._program.jobs.items():
            for switch in job.switches:
                self._owners.setdefault(switch.rule.at, []).append(group)
                self._rules.setdefault(switch.rule.at, []).append(switch.rule)

    def cause(self, groups: list[str]) -> _Cause:
        """Describe groups that one rule skips. The first of them needs none of the others."""
        decision = self._decisions[groups[0]]
        asking = self._labels_that_ask(groups, decision)
        in_deciding_rule = mentions(self._program, self._rules.get(decision.at, [])).labels

        absent = [label for label in asking if label not in self._present]
        blamed = [label for label in self._present if label in in_deciding_rule]
        likely = [*absent, *blamed]
        others = [label for label in without_repeats([*in_deciding_rule, *self._present]) if label not in likely]
        return _Cause(
            groups=groups,
            likely_labels={label: asking.get(label, []) for label in likely[:MAX_LABELS_FOR_A_CAUSE]},
            other_labels={label: asking.get(label, []) for label in others[:MAX_LABELS_FOR_A_CAUSE]},
            lacks_its_label=self._is_merely_off(groups[0]) and bool(self._labels_that_turn_on(groups[0])),
        )

    def _labels_that_ask(self, groups: list[str], decision: Decision) -> dict[str, list[str]]:
        """Return the labels that could ask for the groups, each with the first group whose rules name it."""
        asking: dict[str, list[str]] = {}
        if decision.reason.sentence == reasons.PRUNED:
            pruning_rules = [entry.rule for entry in self._program.pruning]
            for label in mentions(self._program, pruning_rules).labels:
                asking[label] = []

        askers = list(groups)
        switches = self._program.jobs[groups[0]].switches
        if any(switch.state == JobState.ON_DEMAND for switch in switches):
            askers += self._consumers.neighbours([groups[0]])  # It comes back with the groups that use it.
        askers += self._owners.get(decision.at, [])
        for asker in without_repeats(askers):
            for label in self._labels_that_turn_on(asker):
                asking.setdefault(label, [asker])
        return asking

    def _labels_that_turn_on(self, group: str) -> list[str]:
        switches = self._program.jobs[group].switches
        rules = [switch.rule for switch in switches if switch.state in (JobState.REQUIRED, JobState.ON)]
        return mentions(self._program, rules).labels

    def _is_merely_off(self, group: str) -> bool:
        at = self._decisions[group].at
        switches = self._program.jobs[group].switches
        return any(switch.rule.at == at and switch.state == JobState.OFF for switch in switches)
