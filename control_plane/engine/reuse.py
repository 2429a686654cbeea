"""Decides which stages are copied from an earlier run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from control_plane.engine.facts import Baseline, Facts
from control_plane.engine.run import Run
from control_plane.engine.values import as_list, expand, fill, text
from control_plane.errors import InputError, clip, unknown

MODES = ("apply", "report", "manual", "off")
ASSUMED = "assumed"


def baseline_name(run_id: str) -> str:
    return "an assumed baseline" if run_id == ASSUMED else f"run {run_id}"


class ReuseSettings(NamedTuple):
    """The pack's `reuse` section, worked out for one run."""

    mode: str = "off"
    why: str = "the rules reuse no stage"
    at: str = "stages"
    stages: Sequence[str] = ()
    run_id: str = ""
    repository: str = ""
    branch: str = ""
    workflow: str = ""
    variant: str = ""
    workflow_variant: str = ""
    max_age_hours: int = 0
    commit_history: int = 0

    @property
    def automatic(self) -> bool:
        return self.mode in ("apply", "report") and not self.run_id


def reuse_settings(run: Run) -> ReuseSettings:
    if (reuse := run.rules.reuse) is None:
        return ReuseSettings()
    scope = run.scope
    mode, entry = scope.evaluate(reuse.mode)
    if mode not in MODES:
        raise InputError(f"reuse.mode: {unknown('mode', text(mode), MODES)}")
    stages, run_id = as_list(expand(reuse.stages, scope)), fill(reuse.run_id, scope)
    if mode == "off":
        if stages:
            run.trace.warn(f"the prebuilt stages are ignored and built anew: {scope.reason(entry)}")
        stages, run_id = [], ""
    elif stages and not (run_id.isascii() and run_id.isdigit()):
        source = reuse.run_id.strip("{}").upper() or "reuse.run_id"
        raise InputError(f"prebuilt stages need a run to copy from; set {source} to its numeric id")
    limits = [fill(limit, scope) for limit in (reuse.max_age_hours, reuse.commit_history)]
    if not all(limit.isascii() and limit.isdigit() for limit in limits):
        raise InputError("reuse.max_age_hours and reuse.commit_history must be whole numbers")
    return ReuseSettings(
        mode=text(mode),
        why=scope.reason(entry),
        at=entry.at or "reuse.mode",
        stages=stages,
        run_id=run_id,
        repository=fill(reuse.repository, scope),
        branch=fill(reuse.branch, scope),
        workflow=fill(reuse.workflow, scope),
        variant=fill(reuse.variant, scope),
        workflow_variant=fill(reuse.workflow_variant, scope),
        max_age_hours=int(limits[0]),
        commit_history=int(limits[1]),
    )


@dataclass
class Offer:
    """The best baseline, what it provides, and why the other stages and runs are not used."""

    run_id: str = ""
    stages: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class BaselineJudge:
    def __init__(
        self,
        run: Run,
        settings: ReuseSettings,
        wanted: Sequence[str],
        affected_by: Callable[[Facts, list[str]], Mapping[str, str]],
    ) -> None:
        """`wanted` are the stages that the change itself leaves alone, in dependency order."""
        self.run, self.settings, self.wanted, self._affected_by = run, settings, wanted, affected_by

    def choose(self, facts: Facts) -> Offer:
        if facts.baseline_error:
            return Offer(notes=[f"no baseline: {facts.baseline_error}"])
        if facts.assume_baseline:
            return Offer(ASSUMED, list(self.wanted), notes=["a complete baseline at the base is assumed"])
        if not facts.baselines:
            found = "none was looked up" if facts.baselines is None else "the workflow has no completed run"
            return Offer(notes=[f"no baseline: {found}"])
        newest_first = sorted(facts.baselines, key=lambda baseline: baseline.age_hours)
        offers = [self.offer(baseline, facts) for baseline in newest_first]
        best = max(offers, key=lambda offer: self.saving(offer.stages))
        notes = []
        for offer in offers:
            if not offer.stages:
                notes.append(f"run {offer.run_id} passed over: {next(iter(offer.refused.values()))}")
            elif offer is not best:
                notes.append(f"run {offer.run_id} passed over: it saves no more than run {best.run_id}")
        if not best.stages:
            return Offer(notes=["no baseline: every run was passed over", *notes])
        best.notes = [f"run {best.run_id} provides {len(best.stages)} stages", *notes]
        return best

    def saving(self, stages: Sequence[str]) -> int:
        """The number of build jobs that these stages take."""
        return sum(
            max(len(targets), 1) if self.run.stages[name].per_target else 1
            for name in stages
            for targets in self.demand(name).values()
        )

    def demand(self, name: str) -> dict[str, list[str]]:
        """The targets that this run builds on each platform that has the stage."""
        own = self.run.stages[name].platforms
        return {
            platform: [text(target["target"]) for target in scope.targets]
            for platform, scope in self.run.active_platforms().items()
            if not own or platform in own
        }

    def objection(self, baseline: Baseline) -> str:
        """Why a run cannot serve at all, from what the list of runs says about it."""
        settings = self.settings
        if baseline.event != "push":
            return f"it is a {clip(baseline.event, 40)} run, not a push"
        if baseline.repository.lower() != settings.repository.lower():
            return f"it built {clip(baseline.repository, 80) or 'another repository'}, not {settings.repository}"
        if baseline.variant != settings.variant:
            return f"it built the {baseline.variant} variant, not {settings.variant}"
        if baseline.age_hours > settings.max_age_hours:
            return f"it is {baseline.age_hours:.0f} hours old, and the limit is {settings.max_age_hours}"
        if not baseline.ancestor:
            return f"its commit is not among the last {settings.commit_history} up to the diff's base"
        return ""

    def still_current(self, baseline: Baseline, facts: Facts) -> list[str]:
        """The wanted stages that nothing has affected since the baseline's commit."""
        stale = self.wanted if baseline.changed_paths is None else self._affected_by(facts, baseline.changed_paths)
        return [name for name in self.wanted if name not in stale]

    def offer(self, baseline: Baseline, facts: Facts) -> Offer:
        offer = Offer(baseline.run_id)
        objection = self.objection(baseline)
        if objection or baseline.changed_paths is None:
            cause = objection or "the paths changed since its commit cannot be listed in full"
            offer.refused = dict.fromkeys(self.wanted, cause)
            return offer
        stale = self._affected_by(facts, baseline.changed_paths)
        for name in self.wanted:
            if name in stale:
                offer.refused[name] = f"since run {baseline.run_id}, {stale[name]}"
            elif problem := self._unusable(baseline, name, offer.refused):
                offer.refused[name] = problem
            else:
                offer.stages.append(name)
        return offer

    def _unusable(self, baseline: Baseline, name: str, refused: Mapping[str, str]) -> str:
        if name in baseline.failed_stages:
            return f"{name} failed in run {baseline.run_id}"
        if baseline.stored is None:
            return "it could save no more than a newer run, so its files were not listed"
        for platform, targets in self.demand(name).items():
            file = baseline.missing.get(platform, {}).get(name)
            example = f", such as {clip(file)}" if file else ""
            if (present := baseline.stored.get(platform, {}).get(name)) is None:
                return f"run {baseline.run_id} lacks {platform} files of {name}{example}"
            if absent := [target for target in targets if target not in present]:
                return f"run {baseline.run_id} lacks {platform} files of {name} for {', '.join(absent)}{example}"
        rebuilt = next((need for need in self.run.stages[name].needs if need in refused), "")
        return rebuilt and f"needs {rebuilt}, which is rebuilt"
