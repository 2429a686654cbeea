"""Judges earlier runs: which stages can each provide, and which of them saves most?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Baseline, Facts
from control_plane.model.phases import ReuseSettings, Targets
from control_plane.model.reasons import Reason, because
from control_plane.model.values import as_list
from control_plane.planning.optimize.stale import Stages, Stale, without_stale

ASSUMED = "assumed"  # In place of a run id, for a dry run that supposes a perfect baseline.


def baseline_name(run_id: str) -> str:
    """Name a baseline in a sentence."""
    if run_id == ASSUMED:
        return "an assumed baseline"
    return f"run {run_id}"


@dataclass(frozen=True, kw_only=True)
class Supply:
    """What one baseline can provide, and why it cannot provide the other stages."""

    run_id: str = ""
    stages: Stages = field(default_factory=dict)
    refused: Mapping[str, Reason] = field(default_factory=dict)
    notes: tuple[Reason, ...] = ()
    repository: str = ""  # Set if the run is the caller's own.


@dataclass(frozen=True, kw_only=True)
class BaselineSearch:
    """What a run would like from a baseline. Those who look for one ask it which runs are worth a closer look."""

    settings: ReuseSettings
    catalog: Catalog
    targets: Targets
    wanted: Stages  # Those that the change itself leaves alone, each after the stages that it needs.
    stale_after: Callable[[Facts, Sequence[str]], Stale]
    caller: str = ""  # Set if the run builds another repository's sources in place of a submodule.
    folder: str = ""  # That submodule.

    def choose(self, facts: Facts) -> Supply:
        """Return what the best baseline provides, with a note on each run. Of equally good runs, the newest wins."""
        if facts.baseline_error:
            return Supply(notes=(because(reasons.BASELINE_ERROR, facts.baseline_error),))
        if facts.assume_baseline:
            return Supply(run_id=ASSUMED, stages=self.wanted, notes=(because(reasons.BASELINE_ASSUMED),))
        if facts.baselines is None:
            return Supply(notes=(because(reasons.NONE_LOOKED_UP),))
        if not facts.baselines:
            return Supply(notes=(because(reasons.NO_COMPLETED_RUN),))

        newest_first = sorted(facts.baselines, key=lambda baseline: baseline.age_hours)
        supplies = [self.supply(baseline, facts) for baseline in newest_first]
        best = max(supplies, key=lambda supply: self.saving(supply.stages))
        notes = []
        for supply in supplies:
            if not supply.stages:
                first_refusal = next(iter(supply.refused.values()))
                notes.append(because(reasons.PASSED_OVER, supply.run_id, first_refusal))
            elif supply is not best:
                notes.append(because(reasons.PASSED_OVER, supply.run_id, because(reasons.SAVES_NO_MORE, best.run_id)))
        if not best.stages:
            return Supply(notes=(because(reasons.ALL_PASSED_OVER), *notes))
        return replace(best, notes=(because(reasons.PROVIDES, best.run_id, len(best.stages)), *notes))

    def saving(self, stages: Stages) -> int:
        """Count the build jobs that these stages take."""
        jobs = 0
        for stage, platforms in stages.items():
            if self.catalog.value(stage, "per_target"):
                jobs += sum(max(len(self.targets.selected[platform]), 1) for platform in platforms)
            else:
                jobs += len(platforms)
        return jobs

    def objection(self, baseline: Baseline) -> Reason | None:
        """Say why a run cannot serve at all, from what the list of runs says about it."""
        settings = self.settings
        if baseline.event != "push":
            return because(reasons.NOT_A_PUSH, clip(baseline.event, 40))
        if baseline.repository.lower() != settings.repository.lower() and not self._is_callers(baseline):
            built = clip(baseline.repository, 80) or "another repository"
            return because(reasons.OTHER_REPOSITORY, built, settings.repository)
        if baseline.variant != settings.variant:
            return because(reasons.OTHER_VARIANT, baseline.variant, settings.variant)
        if baseline.age_hours > settings.max_age_hours:
            return because(reasons.TOO_OLD, baseline.age_hours, settings.max_age_hours)
        if not baseline.ancestor:
            return because(reasons.NOT_AN_ANCESTOR, settings.commit_history)
        if baseline.objection:
            return because(reasons.OBJECTION, clip(baseline.objection, 300))
        return None

    def stale_since(self, baseline: Baseline, facts: Facts) -> Stale:
        """Return the stages that are affected by what differs between the baseline's sources and this run's."""
        paths = baseline.changed_paths or []
        if not self.caller:
            return self.stale_after(facts, paths)

        # This run does not build the pinned commit, so a move of the pin says nothing. The caller's paths do.
        paths = [path for path in paths if path != self.folder]
        if baseline.caller_paths is None:
            paths.append(self.folder)
        else:
            paths += [f"{self.folder}/{path}" for path in baseline.caller_paths]
        return self.stale_after(facts, paths)

    def depends_on_caller(self, facts: Facts) -> bool:
        """Tell whether any wanted stage is built from the caller's sources."""
        if not self.caller:
            return False
        return without_stale(self.wanted, self.stale_after(facts, [self.folder])) != self.wanted

    def still_current(self, baseline: Baseline, facts: Facts) -> Stages:
        """Return the wanted stages that nothing has affected since the baseline's commit."""
        if baseline.changed_paths is None:
            return {}
        return without_stale(self.wanted, self.stale_since(baseline, facts))

    def supply(self, baseline: Baseline, facts: Facts) -> Supply:
        """Return the wanted stages that one run can provide, and a reason for each of the others."""
        objection = self.objection(baseline)
        if objection is None and baseline.changed_paths is None:
            objection = because(reasons.PATHS_NOT_LISTED)
        if objection:
            return Supply(run_id=baseline.run_id, refused=dict.fromkeys(self.wanted, objection))

        stale = self.stale_since(baseline, facts)
        current = without_stale(self.wanted, stale)
        stages = {}
        refused = {}
        unusable: set[str] = set()
        for stage in self.wanted:
            if stage in stale:
                refused[stage] = because(reasons.SINCE_BASELINE, baseline.run_id, stale[stage].reason)
            if stage not in current:
                continue
            problem = self._why_unusable(baseline, stage, current[stage], unusable)
            if problem:
                refused[stage] = problem
                unusable.add(stage)
            else:
                stages[stage] = current[stage]
        repository = baseline.repository if self._is_callers(baseline) else ""
        return Supply(run_id=baseline.run_id, stages=stages, refused=refused, repository=repository)

    def _is_callers(self, baseline: Baseline) -> bool:
        return bool(self.caller) and baseline.repository.lower() == self.caller.lower()

    def _why_unusable(
        self, baseline: Baseline, stage: str, platforms: tuple[str, ...], unusable: set[str]
    ) -> Reason | None:
        """Say why a stage that is still current cannot be copied. `unusable` has the earlier stages that cannot."""
        if stage in baseline.failed_stages:
            return because(reasons.STAGE_FAILED, stage, baseline.run_id)
        if baseline.stored is None:
            return because(reasons.FILES_NOT_LISTED)
        for platform in platforms:
            stored_targets = baseline.stored.get(platform, {}).get(stage)
            if stored_targets is None:
                return _lack_of_files(baseline, stage, platform, ())
            absent = tuple(target for target in self.targets.selected[platform] if target not in stored_targets)
            if absent:
                return _lack_of_files(baseline, stage, platform, absent)
        for need in as_list(self.catalog.value(stage, "needs")):
            if need in unusable:
                return because(reasons.NEED_REBUILT, need)
        return None


def _lack_of_files(baseline: Baseline, stage: str, platform: str, targets: tuple[str, ...]) -> Reason:
    reason = because(reasons.LACKS_FILES, baseline.run_id, platform, stage)
    if targets:
        reason = because(reasons.FOR_TARGETS, reason, targets)
    example = baseline.missing.get(platform, {}).get(stage)
    if example:
        reason = because(reasons.SUCH_AS, reason, clip(example))
    return reason
