"""Finds the label that brings back each thing that a pull request's run leaves out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.phases import Decision
from control_plane.model.states import Action
from control_plane.planning.evaluate.ruled_out import ruled_out_groups
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.summary.fixture import with_few_paths
from control_plane.report.summary.group_hints import GroupHints, find_group_hints
from control_plane.report.summary.target_hints import Gap, labels_for_gaps
from control_plane.report.what_if.edits import Edit, toggle_labels
from control_plane.report.what_if.mentions import mentions
from control_plane.report.what_if.search import Finding, Search
from control_plane.report.what_if.trials import Budget, Trials

BUDGET = Budget(plans=24, rows=400)  # Every run's first step waits for these trials.


@dataclass(frozen=True, kw_only=True)
class Hints:
    """Labels that were seen to bring work back. Each is to be added or, if the pull request has it, removed."""

    run: tuple[str, ...] = ()  # Together they make a skipped run go ahead.
    groups: GroupHints = field(default_factory=GroupHints)
    gaps: Mapping[Gap, str] = field(default_factory=dict)


@lru_cache(maxsize=1)  # The summary and the log both ask about the same run.
def find_hints(evaluation: Evaluation) -> Hints:
    """Try the likeliest labels for all that the run leaves out."""
    has_own_labels = evaluation.facts.event in PULL_REQUEST_EVENTS and not evaluation.context.settings.caller
    if not has_own_labels:
        return Hints()

    shared_facts = with_few_paths(evaluation) | {"baselines": None, "key_facts": None, "evidence": None}
    trials = Trials(Planner(evaluation.program), BUDGET, shared_facts)
    if evaluation.outline.policy.skip:
        return Hints(run=_labels_for_skipped_run(evaluation, trials))
    gaps = labels_for_gaps(evaluation, trials)
    groups = find_group_hints(evaluation, trials, missing_groups(evaluation))
    return Hints(groups=groups, gaps=gaps)


def foreign_groups(evaluation: Evaluation) -> frozenset[str]:
    """Return the job groups that belong to other events or workflows, and so are of no interest to the reader."""
    outline = evaluation.outline
    return ruled_out_groups(evaluation.program, evaluation.facts, evaluation.context, outline.targets, outline.jobs)


def missing_groups(evaluation: Evaluation) -> dict[str, Decision]:
    """Return the skipped job groups that such a run could have, each with its decision."""
    foreign = foreign_groups(evaluation)
    missing = {}
    for group, decision in evaluation.reused.jobs.items():
        if decision.action == Action.SKIP and group not in foreign:
            missing[group] = decision
    return missing


def _labels_for_skipped_run(start: Evaluation, trials: Trials) -> tuple[str, ...]:
    """Return the labels that make the run go ahead. Several rules may skip it, and each may need a label."""
    program = start.program

    def question(evaluation: Evaluation) -> Finding:
        skip = evaluation.outline.policy.skip
        if skip:
            return Finding("it is skipped", skip.at)
        return Finding("it runs")

    def edits_of(evaluation: Evaluation) -> list[Edit]:
        decision = evaluation.outline.policy.skip
        rules = [skip.rule for skip in program.skips if decision and skip.rule.at == decision.at]
        already_toggled = set(start.facts.labels) ^ set(evaluation.facts.labels)
        edits = []
        for label in mentions(program, rules).labels:
            if label not in already_toggled:
                edits.append(toggle_labels(evaluation.facts, [label], groups=frozenset()))
        return edits

    outcome = Search(start, question, max_edits=len(program.skips)).first_way(trials, edits_of)
    if outcome is None:
        return ()
    return tuple(edit.labels[0] for edit in outcome.edits)
