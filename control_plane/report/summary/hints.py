"""Finds the label that brings back each thing that a run leaves out.

The setup step pays for this, so there is no search. The rules that left a thing out name the few labels worth
trying, and only the phases that decide that thing are run with them. A label that was not seen to work is not offered.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import Rule
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.given import label_slot
from control_plane.model.location import Location
from control_plane.model.phases import Context, Policy, Targets
from control_plane.model.program import Program, Switch
from control_plane.planning.context import context as read_context
from control_plane.planning.evaluate.ruled_out import ruled_out_groups
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.expand import expand
from control_plane.planning.labels.asked_for import with_asked_for
from control_plane.planning.optimize.prune import prune
from control_plane.planning.policy import read_policy
from control_plane.planning.run.results import Results
from control_plane.planning.select_jobs import select_jobs
from control_plane.planning.select_targets import report_targets, select_targets
from control_plane.planning.settings import read_settings, request_of

MAX_TRIALS = 24  # Sets of labels.
MAX_ROWS = 400  # The rows that all the trials together may work out.

Toggles = tuple[str, ...]  # Labels to add or, where the pull request has them, to remove.


@dataclass(frozen=True, kw_only=True)
class Gap:
    """A target that is not selected on a platform or, with `fact`, one for which that reported fact is empty."""

    platform: str
    target: str
    fact: str = ""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the author of a pull request can do about the work that it does not get."""

    run: Toggles  # For a run that is skipped.
    groups: Mapping[str, Toggles]  # Empty for a group that is off, if its own label was tried and is not enough.
    gaps: Mapping[Gap, Toggles]  # Every gap, also those that no label closes.
    never: frozenset[str]  # The job groups that do not apply to this event or workflow at all.


@dataclass(frozen=True, kw_only=True)
class _Trial:
    context: Context
    targets: Targets
    policy: Policy


@lru_cache(maxsize=1)  # Several parts of one view ask about the same run.
def find_hints(results: Results) -> Hints:
    trials = _Trials(results)
    if results.outline.policy.skip:
        return Hints(run=_for_skipped_run(trials), groups={}, gaps={}, never=frozenset())
    never = ruled_out_groups(
        results.program, results.facts, results.context, results.outline.targets, results.outline.jobs
    )
    gaps = _for_gaps(trials)
    causes: dict[Location, list[str]] = {}
    for group, decision in results.reused.jobs.items():
        if decision.action == "skip" and group not in never:
            causes.setdefault(decision.at, []).append(group)
    groups = {group: toggles for alike in causes.values() for group, toggles in _for_groups(trials, alike).items()}
    return Hints(run=(), groups=groups, gaps=gaps, never=never)


class _Trials:
    """Plans a part of the same run with other labels, until its allowance is spent."""

    def __init__(self, results: Results) -> None:
        self.results, self.program, self._rows = results, results.program, 0
        self._made: dict[Toggles, _Trial | None] = {}
        idle = results.context.settings.labels.idle
        self.present = [label for label in results.facts.labels if label not in idle]
        self.producers = self.program.producers()
        self.consumers = self.producers.reversed()
        self.switches_at: dict[Location, list[tuple[str, Switch]]] = {}  # By the rule's place, each with its group.
        for group, job in self.program.jobs.items():
            for switch in job.switches:
                self.switches_at.setdefault(switch.rule.at, []).append((group, switch))

    def may_go_on(self) -> bool:
        """Labels count on a pull request of this repository only."""
        has_labels = self.results.facts.event in PULL_REQUEST_EVENTS and not self.results.context.settings.caller
        return has_labels and len(self._made) < MAX_TRIALS and self._rows < MAX_ROWS

    def start(self, toggles: Toggles) -> _Trial | None:
        """None if these labels are refused or cannot be tried."""
        if toggles in self._made:
            return self._made[toggles]
        results, program, facts = self.results, self.program, self.results.facts
        if not self.may_go_on():
            return None
        request = replace(request_of(program, facts), labels=tuple(sorted({*facts.labels} ^ {*toggles})))
        try:
            context = read_context(program, facts, read_settings(program, request), results.change, results.impact)
            targets = select_targets(program, context, None)
            self._made[toggles] = _Trial(
                context=context, targets=targets, policy=read_policy(program, context, targets, None)
            )
        except InputError:
            self._made[toggles] = None
        return self._made[toggles]

    def running(self, toggles: Toggles, groups: list[str], asker: str) -> list[str]:
        """Those of the groups that would run. Only they, `asker` and their producers are planned."""
        if self._rows >= MAX_ROWS or not (trial := self.start(toggles)) or trial.policy.skip:
            return []
        context, targets, policy = trial.context, trial.targets, trial.policy
        switch = Scopes(self.program, context, targets.selected).run.switch_of(self.program.jobs[groups[0]])
        if switch and switch.state == "forbidden":
            return []
        needed = self.producers.closure([*groups, asker])
        part = replace(self.program, jobs={name: job for name, job in self.program.jobs.items() if name in needed})
        try:
            rows = expand(part, context, targets, None)
            self._rows += sum(len(own.rows) + len(own.dropped) for own in rows.values())
            jobs = select_jobs(part, context, targets, rows, None).jobs
            if policy.pruning == "apply":
                jobs = with_asked_for(part, context, targets, jobs)
        except InputError:
            return []
        kept = prune(part, policy, jobs, self.results.impact.jobs).jobs
        return [group for group in groups if kept[group].action == "run"]

    def gaps(self, toggles: Toggles, *, reported: bool) -> set[Gap] | None:
        if not (trial := self.start(toggles)) or trial.policy.skip:
            return None
        try:
            targets = report_targets(self.program, trial.context, trial.targets, None) if reported else trial.targets
        except InputError:
            return None
        return set(_gaps(trial.context, targets))


def _labels_in(program: Program, rules: Iterable[Rule | None], *, through_facts: bool = True) -> list[str]:
    """The labels that some rules name, and after them those that the facts in these rules name."""
    found: list[object] = []
    tests, seen = [test for rule in rules if rule for test in rule.tests()], set()
    for test in tests:
        fact = program.facts[test.slot]
        if test.slot == "labels":
            found += test.wanted if type(test.wanted) is tuple else [test.wanted]
        elif through_facts and "labels" in fact.reads and test.slot not in seen:
            seen.add(test.slot)
            tests += (inner for entry in fact.table if entry.rule for inner in entry.rule.tests())
    return list(dict.fromkeys(label for label in found if isinstance(label, str)))


def _for_skipped_run(trials: _Trials) -> Toggles:
    """Several rules may skip one run, so each label that lifts one is kept while the next is looked for."""
    toggles: Toggles = ()
    rules = {skip.rule.at: skip.rule for skip in trials.program.skips}
    skip = trials.results.outline.policy.skip
    while skip:
        for label in _labels_in(trials.program, [rules.pop(skip.at, None)]):
            trial = None if label in toggles else trials.start((*toggles, label))
            if trial and (trial.policy.skip is None or trial.policy.skip.at in rules):
                toggles, skip = (*toggles, label), trial.policy.skip
                break
        else:
            return ()
    return toggles


def _for_groups(trials: _Trials, groups: list[str]) -> dict[str, Toggles]:
    """The groups are all skipped by one rule, and the first of them does not need the others."""
    found: dict[str, Toggles] = {}
    for label, asker in _group_labels(trials, groups):
        if waiting := [group for group in groups if group not in found]:
            found |= dict.fromkeys(trials.running((label,), waiting, asker), (label,))
    switches, at = trials.program.jobs[groups[0]].switches, trials.results.reused.jobs[groups[0]].at
    is_off = any(switch.rule.at == at and switch.state == "off" for switch in switches)
    if is_off and not found and trials.may_go_on() and _labels_in(trials.program, _asking(switches)):
        return dict.fromkeys(groups, ())
    return found


def _group_labels(trials: _Trials, groups: list[str]) -> Iterable[tuple[str, str]]:
    """The labels worth trying, likeliest first, each with the group whose rules name it."""
    program = trials.program
    decision = trials.results.reused.jobs[groups[0]]
    # A group that runs on demand comes back with those that use it.
    on_demand = any(switch.state == "on-demand" for switch in program.jobs[groups[0]].switches)
    users = trials.consumers.neighbours(groups[:1]) if on_demand else ()
    deciding = trials.switches_at.get(decision.at, [])
    askers = [*groups, *users, *(group for group, _ in deciding)]
    found: dict[str, str] = {}
    if decision.reason.sentence == reasons.PRUNED:
        found |= dict.fromkeys(_labels_in(program, (entry.rule for entry in program.pruning)), groups[0])
    for asker in askers:
        for label in _labels_in(program, _asking(program.jobs[asker].switches)):
            found.setdefault(label, asker)
    named = _labels_in(program, [switch.rule for _, switch in deciding])
    blamed = [label for label in trials.present if label in named]
    added = [(label, asker) for label, asker in found.items() if label not in trials.present]
    rest = [label for label in (*named, *trials.present) if label not in found]
    return dict.fromkeys([*added, *((label, groups[0]) for label in (*blamed, *rest))])


def _asking(switches: Iterable[Switch]) -> list[Rule]:
    return [switch.rule for switch in switches if switch.state in ("required", "on")]


def _gaps(context: Context, targets: Targets) -> Iterator[Gap]:
    catalog = context.settings.catalogs[TARGETS]
    for platform, selected in targets.selected.items():
        yield from (Gap(platform=platform, target=target) for target in catalog.on(platform) if target not in selected)
    for choice in targets.choices:
        yield from (
            Gap(platform=choice.platform, target=choice.target, fact=fact)
            for fact, value in choice.facts.items()
            if not value
        )


def _for_gaps(trials: _Trials) -> dict[Gap, Toggles]:
    """Labels of one kind, such as ci:test:*, are tried for all their targets at once."""
    results = trials.results
    found: dict[Gap, Toggles] = dict.fromkeys(_gaps(results.context, results.outline.targets), ())
    for fact in ("", *trials.program.selection.report):
        for pattern in _gap_labels(trials, fact):
            helped = {gap.target for gap, toggles in found.items() if toggles and gap.fact == fact}
            waiting = (gap for gap in found if gap.fact == fact and gap.target not in helped)
            labels = {gap: pattern.replace("*", gap.target.lower()) for gap in waiting}
            labels = {gap: label for gap, label in labels.items() if label == pattern or label not in trials.present}
            left = trials.gaps(tuple(sorted({*labels.values()})), reported=bool(fact)) if labels else None
            for gap, label in labels.items():
                if left is not None and not {gap, replace(gap, fact="")} & left:
                    found[gap] = (label,)
    return found


def _gap_labels(trials: _Trials, fact: str) -> list[str]:
    program, selection = trials.program, trials.program.selection
    starred = {name: label.fact for name, label in program.labels.items() if label.adds_target}
    if not fact:
        asking = _labels_in(program, (*selection.add, *(selection.default or ())))
        return [*list(starred)[:1], *trials.present, *(label for label in asking if label not in trials.present)]
    reported = program.facts[selection.report[fact]]
    read = [name for name, own in starred.items() if label_slot(own, for_platform=True) in reported.reads]
    lifting = (replace(rule, when=None) for entry in reported.table if (rule := entry.rule))
    giving = (entry.rule for entry in reported.table if entry.value)
    return [*reversed(read), *trials.present, *_labels_in(program, (*lifting, *giving), through_facts=False)]
