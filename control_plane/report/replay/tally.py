"""Adds up many plans.

It must keep up with thousands a second, so it never assembles a plan. The planner gives most runs the very same
decision and cost objects as earlier ones, so those are counted by their identity first, and added up once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from control_plane.errors import InputError
from control_plane.model.facts import Facts
from control_plane.model.phases import Change, Decision, Row
from control_plane.model.states import Action
from control_plane.planning.estimate import Costs, Total, add_up, by_runner, total_of
from control_plane.planning.planner import Evaluation
from control_plane.report.reasons import plainly

_MAX_PENDING = 1000
_RULE_FILE = "rules.toml"


@dataclass(kw_only=True)
class GroupTotals:
    """What one job group did in all the plans."""

    actions: Counter[Action] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    planned: Total = field(default_factory=Total)
    everything: Total = field(default_factory=Total)  # Its cost if every change had affected everything.


@dataclass(kw_only=True)
class PathTotals:
    """The share that one changed path has in the cost of all the plans."""

    changes: int = 0
    changes_as_only_cause: int = 0
    jobs: float = 0.0
    minutes: float = 0.0


@dataclass(kw_only=True)
class Totals:
    """What many plans add up to."""

    plans: int = 0
    plans_with_jobs: int = 0
    groups: dict[str, GroupTotals] = field(default_factory=lambda: defaultdict(GroupTotals))
    paths: dict[str, PathTotals] = field(default_factory=lambda: defaultdict(PathTotals))
    runners: dict[str, Total] = field(default_factory=lambda: defaultdict(Total))
    stage_actions: Counter[Action] = field(default_factory=Counter)
    reusable_stages: int = 0
    stages_without_savings: int = 0  # Those that would be built with neither reuse nor pruning.
    assumes_baseline: bool = False


@dataclass(kw_only=True)
class _SharedDecision:
    """A job group's decision and costs, and how many runs had them."""

    group: str
    decision: Decision
    costs: Costs
    total: Total
    runs: int = 0


@dataclass(kw_only=True)
class _SharedOutline:
    """One of the runs that want the same work at the same costs, and how many of them there were."""

    example: Evaluation
    runs: int = 0


@dataclass(frozen=True, kw_only=True)
class _WidestRun:
    """What each group costs in a run whose change affects everything."""

    example: Evaluation
    totals: Mapping[str, Total]


class Tally:
    """Adds up plans. `evaluate` plans the few further runs that show what running everything would cost."""

    def __init__(self, evaluate: Callable[[Facts], Evaluation]) -> None:
        self._evaluate = evaluate
        self._totals = Totals()
        # The values of these keep alive the objects whose ids are in the keys, so that no id is used again.
        self._pending_decisions: dict[Hashable, _SharedDecision] = {}
        self._pending_outlines: dict[Hashable, _SharedOutline] = {}
        self._widest_runs: dict[Hashable, _WidestRun] = {}
        self._row_totals: dict[Hashable, Total] = {}  # Its ids are those of pending costs.

    def add(self, evaluation: Evaluation) -> None:
        """Count one plan."""
        jobs = 0
        minutes = 0.0
        for group, decision in evaluation.reused.jobs.items():
            total = self._count_decision(group, decision, evaluation.costs)
            jobs += total.jobs
            minutes += total.minutes
        self._count_outline(evaluation)

        totals = self._totals
        totals.plans += 1
        totals.assumes_baseline |= evaluation.facts.assume_baseline
        totals.stage_actions.update([stage.action for stage in evaluation.reused.stages.values()])
        totals.reusable_stages += len(evaluation.reused.reusable)
        if jobs:
            totals.plans_with_jobs += 1
            self._share_among_paths(evaluation.change, jobs, minutes)
        if len(self._pending_decisions) > _MAX_PENDING:
            self._add_up_pending()

    def totals(self) -> Totals:
        """Return the totals of all the plans so far."""
        self._add_up_pending()
        return self._totals

    def _count_decision(self, group: str, decision: Decision, costs: Costs) -> Total:
        """Count one more run with this decision, and return what it costs."""
        key = (group, id(decision), id(costs))
        shared = self._pending_decisions.get(key)
        if shared is None:
            total = self._total_of(decision.rows, costs)
            shared = _SharedDecision(group=group, decision=decision, costs=costs, total=total)
            self._pending_decisions[key] = shared
        shared.runs += 1
        return shared.total

    def _count_outline(self, evaluation: Evaluation) -> None:
        key = (id(evaluation.outline), id(evaluation.costs))
        if key not in self._pending_outlines:
            self._pending_outlines[key] = _SharedOutline(example=evaluation)
        self._pending_outlines[key].runs += 1

    def _total_of(self, rows: tuple[Row, ...], costs: Costs) -> Total:
        key = (id(costs), rows)
        if key not in self._row_totals:
            self._row_totals[key] = total_of(rows, costs)
        return self._row_totals[key]

    def _share_among_paths(self, change: Change, jobs: int, minutes: float) -> None:
        causes = _widening_paths(change)
        for path in causes:
            share = self._totals.paths[path]
            share.changes += 1
            if len(causes) == 1:
                share.changes_as_only_cause += 1
            share.jobs += jobs / len(causes)
            share.minutes += minutes / len(causes)

    def _add_up_pending(self) -> None:
        decisions_by_rows: dict[Hashable, list[_SharedDecision]] = {}
        for shared in self._pending_decisions.values():
            decision = shared.decision
            group_totals = self._totals.groups[shared.group]
            group_totals.actions[decision.action] += shared.runs
            group_totals.reasons[f"{decision.action}: {plainly(decision.reason)}"] += shared.runs
            if decision.rows:
                decisions_by_rows.setdefault((id(shared.costs), decision.rows), []).append(shared)

        for alike in decisions_by_rows.values():
            self._add_rows(alike[0], runs=sum(shared.runs for shared in alike))
        for outline in self._pending_outlines.values():
            self._add_cost_of_everything(outline.example, outline.runs)
        self._pending_decisions.clear()
        self._pending_outlines.clear()
        self._row_totals.clear()

    def _add_rows(self, shared: _SharedDecision, runs: int) -> None:
        group_totals = self._totals.groups[shared.group]
        group_totals.planned = add_up([group_totals.planned, shared.total.times(runs)])
        runners = self._totals.runners
        for label, total in by_runner(shared.decision.rows, shared.costs).items():
            runners[label] = add_up([runners[label], total.times(runs)])

    def _add_cost_of_everything(self, evaluation: Evaluation, runs: int) -> None:
        """Add what some runs would cost with neither reuse nor pruning, if their change affected everything."""
        widest = self._widest_totals(evaluation)
        stages: set[str] = set()
        for group, decision in evaluation.outline.jobs.items():
            stages.update(row.stage for row in decision.rows if row.stage)
            own = self._total_of(decision.rows, evaluation.costs)
            most = max(own, widest.get(group, Total()), key=lambda total: (total.minutes, total.jobs))
            group_totals = self._totals.groups[group]
            group_totals.everything = add_up([group_totals.everything, most.times(runs)])
        self._totals.stages_without_savings += runs * len(stages)

    def _widest_totals(self, evaluation: Evaluation) -> Mapping[str, Total]:
        key = (id(evaluation.context.settings), bool(evaluation.change.submodule), evaluation.facts.draft)
        if key not in self._widest_runs:
            self._widest_runs[key] = _WidestRun(example=evaluation, totals=self._plan_widest(evaluation))
        return self._widest_runs[key].totals

    def _plan_widest(self, evaluation: Evaluation) -> dict[str, Total]:
        """Return what each group would cost for the same labels and inputs, if the change affected everything."""
        # Unknown paths affect everything, but would hide that a submodule moved. A change to the rules does not.
        paths = None
        if evaluation.change.submodule and not evaluation.context.settings.caller:
            paths = [evaluation.change.submodule, _RULE_FILE]
        facts = evaluation.facts.changing(
            changed_paths=paths, pack_paths=[_RULE_FILE], added_paths=None, deleted_paths=None
        )
        try:
            widest = self._evaluate(facts)
        except InputError:
            return {}
        return {group: total_of(decision.rows, widest.costs) for group, decision in widest.outline.jobs.items()}


def _widening_paths(change: Change) -> set[str]:
    """Return the changed paths that make a run as wide as it is, and so share its cost."""
    if change.control:
        return {change.control}
    if change.all_members and change.manifests:
        return set(change.manifests)
    if change.unowned:
        return set(change.unowned)
    paths = {*change.touched.values(), *change.sources.values()}
    if change.members:
        paths.update(change.manifests)
    if not paths and change.relevant:
        return {change.relevant}
    return paths
