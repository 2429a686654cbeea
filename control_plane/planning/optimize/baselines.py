"""Judges earlier runs: which stages can each provide, and which of them saves most?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Facts
from control_plane.model.phases import ReuseSettings, Targets
from control_plane.model.reasons import Reason, because
from control_plane.model.values import as_list

if TYPE_CHECKING:
    from control_plane.model.facts import Baseline

ASSUMED = "assumed"

Stages = Mapping[str, tuple[str, ...]]  # Each with its platforms.
Stale = Mapping[str, tuple[tuple[str, ...], Reason]]  # Each stage that some paths affect, where, and why.


def baseline_name(run_id: str) -> str:
    return "an assumed baseline" if run_id == ASSUMED else f"run {run_id}"


@dataclass(frozen=True, kw_only=True)
class Supply:
    """What one baseline can provide, and why it cannot provide the other stages."""

    run_id: str = ""
    stages: Stages = field(default_factory=dict)
    refused: Mapping[str, Reason] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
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
        if facts.baseline_error:
            return Supply(notes=(f"no baseline: {facts.baseline_error}",))
        if facts.assume_baseline:
            return Supply(run_id=ASSUMED, stages=self.wanted, notes=("a complete baseline at the base is assumed",))
        if not facts.baselines:
            found = "none was looked up" if facts.baselines is None else "the workflow has no completed run"
            return Supply(notes=(f"no baseline: {found}",))
        supplies = [self.supply(run, facts) for run in sorted(facts.baselines, key=lambda run: run.age_hours)]
        best = max(supplies, key=lambda supply: self.saving(supply.stages))
        notes = []
        for supply in supplies:
            if not supply.stages:
                notes.append(f"run {supply.run_id} passed over: {next(iter(supply.refused.values()))}")
            elif supply is not best:
                notes.append(f"run {supply.run_id} passed over: it saves no more than run {best.run_id}")
        if not best.stages:
            return Supply(notes=("no baseline: every run was passed over", *notes))
        return replace(best, notes=(f"run {best.run_id} provides {len(best.stages)} stages", *notes))

    def saving(self, stages: Stages) -> int:
        """The number of build jobs that these stages take."""
        return sum(
            max(len(self.targets.selected[platform]), 1) if self.catalog.value(name, "per_target") else 1
            for name, platforms in stages.items()
            for platform in platforms
        )

    def objection(self, baseline: "Baseline") -> str:
        """Why a run cannot serve at all, from what the list of runs says about it."""
        settings = self.settings
        if baseline.event != "push":
            return f"it is a {clip(baseline.event, 40)} run, not a push"
        if baseline.repository.lower() != settings.repository.lower() and not self._is_callers(baseline):
            return f"it built {clip(baseline.repository, 80) or 'another repository'}, not {settings.repository}"
        if baseline.variant != settings.variant:
            return f"it built the {baseline.variant} variant, not {settings.variant}"
        if baseline.age_hours > settings.max_age_hours:
            return f"it is {baseline.age_hours:.0f} hours old, and the limit is {settings.max_age_hours}"
        if not baseline.ancestor:
            return f"its commit is not among the last {settings.commit_history} up to the diff's base"
        return clip(baseline.objection, 300)

    def _is_callers(self, baseline: "Baseline") -> bool:
        return bool(self.caller) and baseline.repository.lower() == self.caller.lower()

    def stale_since(self, baseline: "Baseline", facts: Facts) -> Stale:
        """The stages that are affected by what differs between the baseline's sources and this run's."""
        paths = baseline.changed_paths or []
        if self.caller:
            # This run does not build the pinned commit, so a move of the pin says nothing. The caller's paths do.
            own = (
                [self.folder]
                if baseline.caller_paths is None
                else [f"{self.folder}/{p}" for p in baseline.caller_paths]
            )
            paths = [*(path for path in paths if path != self.folder), *own]
        return self.stale_after(facts, paths)

    def depends_on_caller(self, facts: Facts) -> bool:
        """Whether any wanted stage is built from the caller's sources."""
        return bool(self.caller) and self._current(self.stale_after(facts, [self.folder])) != self.wanted

    def still_current(self, baseline: "Baseline", facts: Facts) -> Stages:
        """The wanted stages that nothing has affected since the baseline's commit."""
        return {} if baseline.changed_paths is None else self._current(self.stale_since(baseline, facts))

    def _current(self, stale: Stale) -> Stages:
        left = {name: tuple(p for p in own if p not in stale.get(name, [()])[0]) for name, own in self.wanted.items()}
        return {name: platforms for name, platforms in left.items() if platforms}

    def supply(self, baseline: "Baseline", facts: Facts) -> Supply:
        objection = self.objection(baseline)
        if objection or baseline.changed_paths is None:
            cause = because(objection or "the paths changed since its commit cannot be listed in full")
            return Supply(run_id=baseline.run_id, refused=dict.fromkeys(self.wanted, cause))
        stale = self.stale_since(baseline, facts)
        current, stages, refused, broken = self._current(stale), {}, {}, set[str]()
        for name in self.wanted:
            if name in stale:
                refused[name] = because(reasons.SINCE_BASELINE, baseline.run_id, stale[name][1])
            if name not in current:
                continue
            if problem := self._unusable(baseline, name, current[name], broken):
                refused[name] = because(problem)
                broken.add(name)
            else:
                stages[name] = current[name]
        return Supply(
            run_id=baseline.run_id,
            stages=stages,
            refused=refused,
            repository=baseline.repository * self._is_callers(baseline),
        )

    def _unusable(self, baseline: "Baseline", name: str, platforms: tuple[str, ...], broken: set[str]) -> str:
        if name in baseline.failed_stages:
            return f"{name} failed in run {baseline.run_id}"
        if baseline.stored is None:
            return "it could save no more than a newer run, so its files were not listed"
        for platform in platforms:
            file = baseline.missing.get(platform, {}).get(name)
            example = f", such as {clip(file)}" if file else ""
            if (present := baseline.stored.get(platform, {}).get(name)) is None:
                return f"run {baseline.run_id} lacks {platform} files of {name}{example}"
            if absent := [target for target in self.targets.selected[platform] if target not in present]:
                return f"run {baseline.run_id} lacks {platform} files of {name} for {', '.join(absent)}{example}"
        rebuilt = next((need for need in as_list(self.catalog.value(name, "needs")) if need in broken), "")
        return rebuilt and f"needs {rebuilt}, which is rebuilt"
