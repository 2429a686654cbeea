"""`plan(rules, facts)`: drafts the run, prunes it, reuses stages and writes the result down."""

from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from control_plane.engine.draft import Draft
from control_plane.engine.facts import DIFF_EVENTS, Facts
from control_plane.engine.impact import affected_jobs, dependency_order, stale_stages
from control_plane.engine.inputs import caller
from control_plane.engine.jobs import Verdict
from control_plane.engine.paths import WORKFLOW_FOLDER, Change, PathRules, touching
from control_plane.engine.plan import Plan
from control_plane.engine.reuse import BaselineJudge, Offer, baseline_name
from control_plane.engine.rules import Rules
from control_plane.engine.run import Run
from control_plane.engine.values import RUN_ID

_MAX_DRAFTS = 128
_NOT_IN_DRAFT = {"changed_paths", "changed_submodules", "workflows", "run_id", "warnings"}
_DRAFT_FACTS = set(Facts.model_fields) - _NOT_IN_DRAFT - {"baselines", "baseline_error", "assume_baseline"}


class Outcome(NamedTuple):
    """A plan with the working behind it, for summaries and explanations."""

    facts: Facts
    plan: Plan
    draft: Draft
    change: Change
    verdicts: dict[str, Verdict]
    affected: dict[str, str]
    prebuilt: list[str]
    judge: BaselineJudge | None  # Present if a baseline could save something.

    @property
    def run(self) -> Run:
        return self.draft.run

    @property
    def rules(self) -> Rules:
        return self.draft.run.rules


def plan(rules: Rules, facts: Facts) -> Plan:
    """Decides what a run does. The same rules and facts always give the same plan."""
    return Planner(rules).outcome(facts).plan


class Planner:
    """Plans many runs with one pack. Runs that differ only in their paths or ids share a draft."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.paths = PathRules(rules.paths)
        graph = rules.graph()
        self.graph = {group: graph[group] for group in dependency_order(graph, "job group")}
        self._drafts: dict[object, Draft] = {}

    def outcome(self, facts: Facts) -> Outcome:
        repository = caller(self.rules, facts)
        change = self._change(facts, repository)
        draft = self._draft(facts, change, repository)
        warnings = [*facts.warnings, *draft.run.trace.warnings]

        stale = stale_stages(self.rules, self.graph, draft.run.stages, draft.stage_order, change)
        affected = affected_jobs(self.rules, self.graph, change, stale)
        prunable = _prunable(draft.verdicts, affected) if draft.pruning != "off" else []
        verdicts = dict(draft.verdicts)
        for group in prunable if draft.pruning == "apply" else ():
            verdicts[group] = Verdict("skip", "pruned: the change cannot affect it", draft.pruning_at)

        builders = [group for group, job in self.rules.jobs.items() if job.per == "stage"]
        built = {row.scope["stage"] for group in builders for row in verdicts[group].rows}
        settings, judge = draft.reuse, None
        wanted = [name for name in draft.stage_order if name in built and name not in stale]
        if settings.automatic and wanted:
            judge = BaselineJudge(draft.run, settings, wanted, partial(self._stale, draft))
        choice = judge.choose(facts) if judge else Offer()
        applied = settings.mode == "apply" and bool(choice.stages)
        prebuilt = choice.stages if applied else list(settings.stages)
        if judge and settings.mode == "apply" and facts.baseline_error:
            warnings.append(f"every stage is rebuilt: {facts.baseline_error}")
        if change.known and (risky := [name for name in settings.stages if name in stale]):
            warnings.append(f"{', '.join(risky)}: copied as asked, although {stale[risky[0]]}")

        run_id = choice.run_id if applied else settings.run_id
        origin = baseline_name(run_id)
        idle = next((verdicts[group] for group in builders if verdicts[group].action != "run"), None)
        stages = {}
        for name in draft.run.stages:
            if name not in built:
                reason, at = (idle.reason, idle.at) if idle else ("no platform of this run has it", f"stages.{name}")
                stages[name] = {"action": "skip", "reason": reason, "rule": at}
            elif name in prebuilt:
                reason = f"unaffected; copied from {origin}" if applied else f"copied from {origin}, as asked"
                stages[name] = {"action": "prebuilt", "reason": reason, "rule": settings.at}
            elif name in stale:
                stages[name] = {"action": "run", "reason": stale[name], "rule": "paths.owners"}
            else:
                stages[name] = {"action": "run", "reason": _why_rebuilt(draft, choice, name), "rule": settings.at}
        for group in builders if prebuilt else ():
            verdicts[group] = _without_stages(verdicts[group], prebuilt, origin, settings.at)

        savings = {
            "baseline_run_id": run_id,
            "baseline_repository": settings.repository if run_id else "",
            "reusable_stages": (choice.stages if facts.baselines else wanted) if judge and not applied else [],
            "prunable_jobs": prunable if draft.pruning == "report" else [],
            "notes": choice.notes,
        }
        result = {
            "fingerprint": _fingerprint(draft, verdicts, stages, run_id if prebuilt else ""),
            "jobs": {group: _decision(verdict, facts.run_id) for group, verdict in verdicts.items()},
            "stages": stages,
            "targets": draft.targets,
            "outputs": {name: value.replace(RUN_ID, facts.run_id) for name, value in draft.outputs.items()},
            "savings": savings,
            "warnings": [warning.replace(RUN_ID, facts.run_id) for warning in warnings],
        }
        return Outcome(facts, Plan.model_validate(result), draft, change, verdicts, affected, prebuilt, judge)

    def _change(self, facts: Facts, repository: str) -> Change:
        if repository:
            name = [repository.partition("/")[2].lower()]
            own = touching(facts.changed_paths or (), _controls(facts))
            return self.paths.classify(
                [*name, *own], submodules=name, sources=self._sources(facts), controls=own, ignore=False
            )
        return self.paths.classify(
            facts.changed_paths if facts.event in DIFF_EVENTS else None,
            workflows=facts.workflows,
            submodules=facts.changed_submodules,
            sources=self._sources(facts),
            controls=_controls(facts),
        )

    def _sources(self, facts: Facts) -> dict[str, list[str]]:
        return {name: stage.sources for name, stage in (facts.stages or self.rules.stages).items()}

    def _stale(self, draft: Draft, facts: Facts, paths: list[str]) -> dict[str, str]:
        change = self.paths.classify(
            paths,
            workflows=facts.workflows,
            submodules=[*self.rules.paths.submodules, *(facts.changed_submodules or ())],
            sources=self._sources(facts),
            controls=_controls(facts),
        )
        return stale_stages(self.rules, self.graph, draft.run.stages, draft.stage_order, change)

    def _draft(self, facts: Facts, change: Change, repository: str) -> Draft:
        summary = (change.known, bool(change.relevant), bool(change.submodule), *change.sets)
        key = (facts.model_dump_json(include=_DRAFT_FACTS), summary)
        if key not in self._drafts:
            if len(self._drafts) == _MAX_DRAFTS:
                del self._drafts[next(iter(self._drafts))]
            self._drafts[key] = Draft(Run(self.rules, facts, change, repository), list(self.graph))
        return self._drafts[key]


def _controls(facts: Facts) -> list[str]:
    return [*facts.pack_paths, WORKFLOW_FOLDER + facts.workflow] if facts.workflow else facts.pack_paths


def _prunable(verdicts: dict[str, Verdict], affected: dict[str, str]) -> list[str]:
    """The running groups that are not affected, not asked for, and not needed by one that is."""
    kept: set[str] = set()
    for group, verdict in reversed(verdicts.items()):
        if group in kept or verdict.required or (group in affected and verdict.action == "run"):
            kept.update((group, *verdict.needs))
    return [group for group, verdict in verdicts.items() if verdict.action == "run" and group not in kept]


def _why_rebuilt(draft: Draft, choice: Offer, name: str) -> str:
    if name in choice.refused:
        return choice.refused[name]
    if draft.reuse.run_id:
        return "unaffected, but the baseline was chosen by hand and this stage was not named"
    return f"unaffected, but {choice.notes[0] if draft.reuse.mode == 'apply' else draft.reuse.why}"


def _without_stages(verdict: Verdict, prebuilt: list[str], origin: str, at: str) -> Verdict:
    if rows := [row for row in verdict.rows if row.scope["stage"] not in prebuilt]:
        return replace(verdict, rows=rows)
    return Verdict("prebuilt", f"every stage is copied from {origin}", at) if verdict.rows else verdict


def _decision(verdict: Verdict, run_id: str) -> dict[str, Any]:
    return {
        "action": verdict.action,
        "reason": verdict.reason.replace(RUN_ID, run_id),
        "rule": verdict.at,
        "needs": verdict.needs,
        "matrix": [row.finish(run_id) for row in verdict.rows],
        "supplied": sorted({key for row in verdict.rows for key, by in row.producers.items() if not by}),
        "notes": verdict.notes,
    }


def _fingerprint(draft: Draft, verdicts: dict[str, Verdict], stages: dict[str, dict[str, str]], baseline: str) -> str:
    parts = [baseline, *(f"{name}={stage['action']}" for name, stage in stages.items())]
    parts += (f"{name}={value!r}" for name, value in draft.outputs.items() if not draft.skip)
    for group, verdict in verdicts.items():
        parts += [f"{group}={verdict.action}", *verdict.needs, *sorted(row.identity for row in verdict.rows)]
    return sha256("\n".join(parts).encode()).hexdigest()
