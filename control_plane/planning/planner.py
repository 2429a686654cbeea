"""`plan(rules, facts)`: calls the phases in order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from control_plane.model.catalog import COMPONENTS, STAGES
from control_plane.model.facts import MERGE_QUEUE, NO_COMMIT, Facts
from control_plane.model.graph import Graph
from control_plane.model.nodes import Node
from control_plane.model.phases import Change, Context, Finished, Impact, Outline, Pruned, Settings
from control_plane.model.plan import Plan
from control_plane.model.program import Program
from control_plane.model.proofs import Keys
from control_plane.model.states import SavingMode
from control_plane.model.trace import Trace
from control_plane.planning.classify import Classifier
from control_plane.planning.context import context as read_context
from control_plane.planning.impact import Starts, starts_of
from control_plane.planning.labels.merge_queue import TrialWork, judge_queue_labels, trial_work
from control_plane.planning.optimize.phase import Optimized, Unproven, optimize
from control_plane.planning.optimize.stale import Stale, stale_stages
from control_plane.planning.run.evaluation import Evaluation
from control_plane.planning.run.phases import Phases
from control_plane.planning.settings import Request, request_of
from control_plane.planning.work_keys import WantedRows, work_keys

__all__ = ["Evaluation", "Planner", "plan"]

# What differs between two runs of the same work, and so is kept out of keys.
_NO_RUN_OR_COMMIT = {"run_id": "0", "sha": NO_COMMIT, "short_sha": NO_COMMIT[:8]}


def plan(rules: Program, facts: Facts) -> Plan:
    """Decide what a run does. The same rules and facts always give the same plan."""
    return Planner(rules).evaluate(facts).plan


@dataclass(frozen=True, kw_only=True)
class _Wanted:
    """The work that the rules want, before any is saved."""

    change: Change
    starts: Starts
    impact: Impact
    stale: Stale
    context: Context
    outline: Outline
    finished: Finished


@dataclass(frozen=True, kw_only=True)
class _LastRun:
    """The run that a planner planned last."""

    facts: Facts
    wanted: _Wanted
    keys: Keys


def _is_same_run(one: Facts, other: Facts) -> bool:
    """Tell whether some facts are a copy of others, to which only keys or evidence were added."""
    theirs = vars(other)
    differing = {name for name, value in vars(one).items() if value is not theirs.get(name)}
    return bool(differing) and differing <= {"key_facts", "evidence"}


class Planner:
    """Plans many runs with one pack. A phase is not repeated for runs that agree on all that it reads."""

    def __init__(self, program: Program, classifier: Classifier | None = None) -> None:
        self.program = program
        self.classifier = classifier or Classifier(program)
        self._phases = Phases()
        self._last_queue: tuple[Facts, Request] | None = None
        self._last_run: _LastRun | None = None

    def evaluate(self, facts: Facts, trace: Trace | None = None) -> Evaluation:
        """Plan one run. With a trace, every rule is tried afresh and written down in it."""
        wanted, keys = self._keyed_work(facts, trace)
        costs = self._phases.estimate(self.program, wanted.context, wanted.outline, trace)
        pruned = self._prune(wanted)
        optimized = self._optimize(wanted, pruned, keys, facts)

        evaluation = Evaluation(
            program=self.program,
            facts=facts,
            context=wanted.context,
            change=wanted.change,
            starts=wanted.starts.reasons,
            impact=wanted.impact,
            outline=wanted.outline,
            finished=wanted.finished,
            costs=costs,
            pruned=pruned,
            keys=keys,
            optimized=optimized,
            trace=trace,
            phases=self._phases,
        )
        if trace:
            evaluation.trace_every_fact(trace)
        return evaluation

    def _keyed_work(self, facts: Facts, trace: Trace | None) -> tuple[_Wanted, Keys]:
        """Return the wanted work and its keys. A run that is planned again with more evidence keeps both."""
        last = self._last_run
        if trace or last is None or not _is_same_run(last.facts, facts):
            wanted = self._wanted_work(facts, self._request(facts), trace)
            keys = self._work_keys(wanted, facts)
        elif last.facts.key_facts is not facts.key_facts:
            wanted = last.wanted
            keys = self._work_keys(wanted, facts)
        else:
            return last.wanted, last.keys
        self._last_run = _LastRun(facts=facts, wanted=wanted, keys=keys)
        return wanted, keys

    def _wanted_work(self, facts: Facts, request: Request, trace: Trace | None) -> _Wanted:
        program = self.program
        phases = self._phases

        settings = phases.read_settings(program, request)
        change = self.classifier.classify(facts, settings)
        starts = starts_of(program, settings, change)
        impact = self._impact(settings, starts)
        context = read_context(program, facts, settings, change, impact)
        targets = phases.select_targets(program, context, trace)
        policy = phases.read_policy(program, context, targets, trace)
        if facts.pr_state != "open":
            policy = phases.after_pull_request(policy, facts.pr_state)
        if policy.skip:
            outline = phases.skipped_outline(program, targets, policy)
        else:
            targets = phases.report_targets(program, context, targets, trace)
            candidates = phases.expand(program, context, targets, trace)
            selected = phases.select_jobs(program, context, targets, candidates, trace)
            outline = phases.outline_of(targets, policy, candidates, selected)
        finished = phases.finish(program, context, outline, trace)
        return _Wanted(
            change=change,
            starts=starts,
            impact=impact,
            stale=stale_stages(impact, starts),
            context=context,
            outline=outline,
            finished=finished,
        )

    def _impact(self, settings: Settings, starts: Starts) -> Impact:
        return self._phases.impact(settings, self._graphs(settings), starts)

    def _graphs(self, settings: Settings) -> dict[str, Graph[Node]]:
        return self._phases.impact_graphs(self.program, settings.catalogs[COMPONENTS], settings.catalogs[STAGES])

    def _work_keys(self, wanted: _Wanted, facts: Facts) -> Keys:
        if facts.key_facts is None:
            return Keys()
        phases = self._phases
        settings = wanted.context.settings
        lasting_context = replace(wanted.context, values={**wanted.context.values, **_NO_RUN_OR_COMMIT})
        rows = WantedRows(
            program=self.program,
            settings=settings,
            change=wanted.change,
            stale=wanted.stale,
            outline=wanted.outline,
            lasting=phases.finish(self.program, lasting_context, wanted.outline, None),
            stated_names=phases.stated_names(self.program, wanted.context, wanted.outline),
            stage_needs=phases.stage_needs(settings.catalogs[STAGES]),
            reach=phases.reach(self.program, settings, self._graphs(settings)),
            regardless=partial(phases.rows_wanted_regardless, self.program, wanted.context, wanted.outline),
        )
        return work_keys(rows, facts, facts.key_facts)

    def _optimize(self, wanted: _Wanted, pruned: Pruned, keys: Keys, facts: Facts) -> Optimized:
        work = Unproven(
            program=self.program,
            settings=wanted.context.settings,
            change=wanted.change,
            outline=wanted.outline,
            jobs=pruned.jobs,
            keys=keys,
            stale=wanted.stale,
            stale_after=partial(self.stale_after, facts),
            build_of=self._phases.build_of,
            judge_run=self._phases.trusted_run,
        )
        return optimize(work, facts)

    def _prune(self, wanted: _Wanted) -> Pruned:
        outline = wanted.outline
        if outline.policy.pruning is SavingMode.OFF:
            return Pruned(jobs=outline.jobs)
        jobs = self._phases.with_asked_for(self.program, wanted.context, outline.targets, outline.jobs)
        return self._phases.prune(self.program, outline.policy, jobs, wanted.impact.jobs)

    def _request(self, facts: Facts) -> Request:
        """Return what the run asks for. In a merge queue, that has only the labels which take no work away."""
        request = request_of(self.program, facts)
        if facts.event != MERGE_QUEUE or not (facts.labels or facts.labels_unknown):
            return request

        # A run is planned again once it has evidence, which says nothing about its labels.
        facts = facts.changing(key_facts=None, evidence=None, baselines=None, baseline_error="")
        if self._last_queue and self._last_queue[0] == facts:
            return self._last_queue[1]

        def work_with(labels: tuple[str, ...]) -> TrialWork:
            wanted = self._wanted_work(facts, replace(request, labels=labels), None)
            jobs = wanted.outline.jobs
            if wanted.outline.policy.pruning is SavingMode.APPLY:
                jobs = self._prune(wanted).jobs
            return trial_work(jobs, wanted.finished)

        judged = judge_queue_labels(self.program, facts, work_with)
        judged_request = replace(
            request, labels=judged.counted, switched_on=judged.switched_on, warnings=judged.warnings
        )
        self._last_queue = (facts, judged_request)
        return judged_request

    def stale_after(self, facts: Facts, paths: Sequence[str]) -> Stale:
        """Return the stages that some paths since a baseline affect."""
        settings = self._phases.read_settings(self.program, request_of(self.program, facts))
        change = self.classifier.since_baseline(paths, facts, settings)
        starts = starts_of(self.program, settings, change)
        return stale_stages(self._impact(settings, starts), starts)

    def for_groups(self, groups: Iterable[str]) -> "Planner":
        """Return a quicker planner, which decides the targets but only these job groups and those before them."""
        needed = self.program.awaited().closure(groups)
        jobs = {group: job for group, job in self.program.jobs.items() if group in needed}
        # The classifier is kept, since what a changed path means depends on every group that uses it.
        return Planner(replace(self.program, jobs=jobs, outputs={}), self.classifier)
