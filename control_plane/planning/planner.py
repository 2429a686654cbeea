"""`plan(rules, facts)`: calls the phases in order."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from control_plane.errors import InputError
from control_plane.model.catalog import STAGES
from control_plane.model.expressions import PLATFORM, RUN, TARGET
from control_plane.model.facts import MERGE_QUEUE, Facts
from control_plane.model.nodes import Node
from control_plane.model.phases import Change, Context, Finished, Impact, Row, Selected, Settings
from control_plane.model.plan import Plan
from control_plane.model.program import Program
from control_plane.model.reasons import Reason
from control_plane.model.trace import Trace, Where
from control_plane.model.values import Value
from control_plane.planning import assemble
from control_plane.planning.classify import Classifier
from control_plane.planning.context import context as read_context
from control_plane.planning.estimate import RunTotal, estimate, run_total
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.expand import expand
from control_plane.planning.finish import finish
from control_plane.planning.impact import impact, starts_of, why_rebuilt
from control_plane.planning.labels.asked_for import with_asked_for
from control_plane.planning.labels.merge_queue import TrialWork, judge_queue_labels, trial_work
from control_plane.planning.memory import Memory
from control_plane.planning.optimize.baselines import Stale
from control_plane.planning.optimize.prune import prune
from control_plane.planning.optimize.reuse import baseline_search, build_of, reuse
from control_plane.planning.paths.impact_graph import impact_graphs
from control_plane.planning.policy import read_policy
from control_plane.planning.results import Outline, Results
from control_plane.planning.select_jobs import select_jobs
from control_plane.planning.select_targets import report_targets, select_targets
from control_plane.planning.settings import Request, read_settings, request_of


def plan(rules: Program, facts: Facts) -> Plan:
    """Decides what a run does. The same rules and facts always give the same plan."""
    return Planner(rules).evaluate(facts).plan


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluation(Results):
    """A run's results. The plan and the outputs are assembled from them when first asked for."""

    memory: Memory
    phases: tuple[int, ...]  # The numbers in `memory` of the results that this run shares with others.

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate(self.plan_data)

    @cached_property
    def plan_data(self) -> dict[str, Any]:
        return assemble.assemble(self, self.cells, self.cost, self.fingerprint, self.notes)

    @cached_property
    def fingerprint(self) -> str:
        context, finished = self._for_any_run
        work, key = (
            partial(assemble.fingerprint, self, self.identities, finished),
            (self._work, *self.identities.values(), *finished.outputs.values()),
        )
        return self.memory.recall_reading("fingerprint", key, context, tuple(context.values), work)[1]

    @cached_property
    def notes(self) -> list[str]:
        """The pack's outputs that are for people to read."""
        work, key = (
            partial(assemble.pack_notes, self, self.cells),
            (self._work, self.facts.run_id, *self.identities.values()),
        )
        return self.memory.recall_reading("notes", key, self.context, tuple(self.context.values), work)[1]

    @cached_property
    def cost(self) -> RunTotal:
        work = partial(run_total, self.reused.jobs, self.context.settings.catalogs[STAGES], self.costs)
        return self.memory.recall("cost", self._work, work)[1]

    @property
    def warnings(self) -> list[str]:
        return assemble.warnings_of(self)

    @cached_property
    def outputs(self) -> dict[str, str]:
        """All that the pack defines."""
        return {**self.finished.outputs, **assemble.step_outputs(self, self.cells)}

    def fact(self, slot: str, where: Where) -> Value:
        """One fact of the run, a platform or a target, for a view that does not need a whole trace."""
        scopes = Scopes(self.program, self.context, self.outline.targets.selected)
        return scopes.at(where.platform, where.target)[slot]

    @cached_property
    def identities(self) -> dict[Row, str]:
        return assemble.identities(self, self._for_any_run[1])

    @cached_property
    def _work(self) -> Hashable:
        """Equal for runs with the same rows, stages and baseline."""
        reused = self.reused
        groups = tuple((job.action, job.rows, job.lacks_rows) for job in reused.jobs.values())
        stages = tuple((stage.action, stage.prebuilt_on) for stage in reused.stages.values())
        return self.phases, groups, stages, reused.prebuilt, reused.run_id, reused.repository, reused.found

    @cached_property
    def _for_any_run(self) -> tuple[Context, Finished]:
        return assemble.for_any_run(self)

    @cached_property
    def cells(self) -> assemble.Cells:
        return assemble.with_runners(self, self.identities)


class Planner:
    """Plans many runs with one pack. A phase is not repeated for runs that agree on all that it reads."""

    def __init__(self, program: Program) -> None:
        self.program, self.classifier, self._memory = program, Classifier(program), Memory()

    def for_groups(self, groups: Iterable[str]) -> "Planner":
        """Return a quicker planner, which decides the targets but only these job groups and their producers."""
        needed = self.program.producers().closure(groups)
        jobs = {group: job for group, job in self.program.jobs.items() if group in needed}
        planner = Planner(replace(self.program, jobs=jobs, outputs={}))
        planner.classifier = self.classifier  # What a changed path means depends on every group that uses it.
        return planner

    def evaluate(self, facts: Facts, trace: Trace | None = None) -> Evaluation:
        """With a trace, every rule is tried afresh and written down in it."""
        request = request_of(self.program, facts)
        if facts.event == MERGE_QUEUE and (facts.labels or facts.labels_unknown):
            return self._evaluate_queue(facts, request, trace)
        return self._evaluate(facts, request, trace)

    def _evaluate_queue(self, facts: Facts, request: Request, trace: Trace | None) -> Evaluation:
        """Plan with the labels that only add work. If the labels are unknown, any of the pack's may be there."""

        def work_with(tried: tuple[str, ...]) -> TrialWork:
            return self._trial(facts, replace(request, labels=tried))

        judge = partial(judge_queue_labels, self.program, facts, work_with)
        # A run is planned again once it has baselines, which say nothing about its labels.
        _, judged = self._memory.recall("queue", (), judge, facts.changing(baselines=None, baseline_error=""))
        request = replace(
            request,
            labels=judged.counted,
            switched_on=tuple(judged.switched_on.items()),
            warnings=judged.warnings,
        )
        return self._evaluate(facts, request, trace)

    def _trial(self, facts: Facts, request: Request) -> TrialWork:
        """Run the phases that say which rows some labels give."""
        program = self.program
        known, settings = self._settings(request)
        change = self.classifier.classify(facts, settings)
        _, found = self._impact(known, settings, change)
        context = read_context(program, facts, settings, change, found)
        targets = select_targets(program, context, None)
        policy = read_policy(program, context, targets, None)
        if policy.skip:
            return trial_work({}, finish(program, targets, None, None, context))
        jobs = select_jobs(program, context, targets, expand(program, context, targets, None), None).jobs
        finished = finish(program, targets, jobs, None, context)
        if policy.pruning == "apply":
            jobs = prune(program, policy, with_asked_for(program, context, targets, jobs), found.jobs).jobs
        return trial_work(jobs, finished)

    def _evaluate(self, facts: Facts, request: Request, trace: Trace | None) -> Evaluation:
        program, reads = self.program, self.program.reads
        memory = Memory() if trace else self._memory

        known, settings = self._settings(request)
        change = self.classifier.classify(facts, settings)
        starts, found = self._impact(known, settings, change)
        context = read_context(program, facts, settings, change, found)

        outlined, outline = memory.recall_reading(
            "outline", known, context, reads.outline, partial(_outline, program, trace)
        )
        targets, policy, jobs = outline.targets, outline.policy, outline.jobs
        finishing = partial(finish, program, targets, None if policy.skip else jobs, trace)
        filled, finished = memory.recall_reading("finish", outlined, context, reads.finish, finishing)
        priced, costs = memory.recall_reading(
            "estimate", outlined, context, reads.estimate, partial(estimate, program, targets, jobs, trace)
        )

        kept, pruned = memory.recall(
            "prune", (outlined, *found.jobs.items()), partial(prune, program, policy, jobs, found.jobs)
        )
        stages = settings.catalogs[STAGES]
        _, build = memory.recall("build", kept, partial(build_of, program, stages, pruned.jobs, outline.candidates))
        stale = _stale(starts, found)
        search = baseline_search(policy.reuse, build, targets, context, change, stale, self.stale_after)
        reused = reuse(policy.reuse, build, pruned.jobs, change, stale, search, facts)

        if trace:
            _note_every_fact(program, context, outline, trace)
        return Evaluation(
            program=program,
            facts=facts,
            context=context,
            change=change,
            starts=starts,
            impact=found,
            outline=outline,
            finished=finished,
            pruned=pruned,
            search=search,
            reused=reused,
            costs=costs,
            trace=trace,
            memory=memory,
            phases=(filled, priced, kept),
        )

    def _settings(self, request: Request) -> tuple[int, Settings]:
        key = (request.event, request.labels, request.workflow, *request.inputs.items())
        return self._memory.recall("settings", key, lambda: read_settings(self.program, request), request)

    def _impact(self, known: int, settings: Settings, change: Change) -> tuple[dict[Node, Reason], Impact]:
        _, graphs = self._memory.recall("graphs", known, lambda: impact_graphs(self.program, settings.catalogs))
        starts = starts_of(self.program, settings, change)
        arguments = tuple(starts), not change.known or bool(change.control)
        _, found = self._memory.recall("impact", (known, arguments), lambda: impact(settings, graphs, *arguments))
        return starts, found

    def stale_after(self, facts: Facts, paths: Sequence[str]) -> Stale:
        """The stages that some paths since a baseline affect."""
        known, settings = self._settings(request_of(self.program, facts))
        return _stale(*self._impact(known, settings, self.classifier.since_baseline(paths, facts, settings)))


def _outline(program: Program, trace: Trace | None, context: Context) -> Outline:
    targets = select_targets(program, context, trace)
    policy = read_policy(program, context, targets, trace)
    if policy.skip:
        return Outline(
            targets=targets,
            policy=policy,
            candidates={},
            jobs=dict.fromkeys(program.jobs, policy.skip),
            warnings=targets.warnings + policy.warnings,
        )
    targets = report_targets(program, context, targets, trace)
    candidates = expand(program, context, targets, trace)
    selected: Selected = select_jobs(program, context, targets, candidates, trace)
    jobs = selected.jobs if policy.pruning == "off" else with_asked_for(program, context, targets, selected.jobs)
    return Outline(
        targets=targets,
        policy=policy,
        candidates=candidates,
        jobs=jobs,
        warnings=policy.warnings + targets.warnings + selected.warnings,
    )


def _stale(starts: Mapping[Node, Reason], found: Impact) -> Stale:
    return {stage: (platforms, why_rebuilt(found, starts, stage)) for stage, platforms in found.stages.items()}


def _note_every_fact(program: Program, context: Context, outline: Outline, trace: Trace) -> None:
    """So that `explain` can answer for a fact that the plan did not need, without counting its rules as reached."""
    reached, scopes = set(trace.applied), Scopes(program, context, outline.targets.selected, trace)
    places = {
        RUN: [("", "")],
        PLATFORM: [(platform, "") for platform in program.platforms],
        TARGET: [(choice.platform, choice.target) for choice in outline.targets.choices],
    }
    for slot in program.names.values() if trace.only is None else trace.only:
        for platform, target in places.get(program.facts[slot].level, ()):
            with suppress(InputError):
                trace.values.setdefault(slot, {})[Where(platform=platform, target=target)] = scopes.at(
                    platform, target
                )[slot]
    trace.applied, trace.applied_anywhere = reached, trace.applied
