"""The phase that decides which stages are built and which are copied from an earlier run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from control_plane.model import reasons
from control_plane.model.facts import Facts
from control_plane.model.location import ALL_STAGES, Location
from control_plane.model.phases import Change, Context, Decision, Reused, ReuseSettings, Targets, Warnings
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, ReuseMode
from control_plane.planning.optimize.baselines import BaselineSearch, Supply, baseline_name
from control_plane.planning.optimize.build import Build
from control_plane.planning.optimize.stale import Stages, Stale, Staleness, without_stale

# These runs vouch for no change, so whoever starts them may copy any stage.
EVENTS_THAT_COPY_AS_ASKED = ("workflow_dispatch", "schedule")


@dataclass(frozen=True, kw_only=True)
class _Copy:
    """The stages that a run copies, and where from."""

    stages: Stages
    run_id: str
    repository: str
    found: bool = False  # The planner chose the baseline, and no person did.
    warnings: Warnings = ()


def baseline_search(
    settings: ReuseSettings,
    build: Build,
    targets: Targets,
    context: Context,
    change: Change,
    stale: Stale,
    stale_after: Callable[[Facts, Sequence[str]], Stale],
) -> BaselineSearch | None:
    """Return what the run wants of a baseline, or None if there is none to look up or none could save anything."""
    if settings.automatic:
        stages = build.stages
    elif settings.stages and change.within_caller:  # The run was chosen by hand, and the caller has moved on since.
        stages = {stage: platforms for stage, platforms in build.stages.items() if stage in settings.stages}
    else:
        return None
    wanted = _without_companions(settings, build, without_stale(stages, stale))
    if not wanted:
        return None
    search = BaselineSearch(
        settings=settings, catalog=build.catalog, targets=targets, wanted=wanted, stale_after=stale_after
    )
    if change.within_caller:
        return replace(search, caller=context.settings.caller, folder=change.submodule)
    return search


def reuse(
    settings: ReuseSettings,
    build: Build,
    jobs: Mapping[str, Decision],
    change: Change,
    stale: Stale,
    search: BaselineSearch | None,
    facts: Facts,
) -> Reused:
    """Decide each stage, and take the rows of those that are copied out of the groups that build them."""
    supply = Supply()
    wanted: Stages = {}
    if search and settings.automatic:
        supply = search.choose(facts)
        wanted = search.wanted
    elif search:
        stale = _with_callers_changes(search, stale, facts)
    possible = _without_companions(settings, build, supply.stages)

    reusable: tuple[str, ...] = ()
    if possible and settings.mode is ReuseMode.APPLY:
        repository = supply.repository or settings.repository
        copy = _Copy(stages=possible, run_id=supply.run_id, repository=repository, found=True)
    else:
        copy = _copy_as_asked(settings, build, change, stale, facts.event)
        could_copy = possible if facts.baselines else wanted
        reusable = tuple(stage for stage, platforms in could_copy.items() if platforms == build.stages[stage])

    warnings = copy.warnings
    if wanted and settings.mode is ReuseMode.APPLY and facts.baseline_error:
        warnings += (because(reasons.ALL_REBUILT, facts.baseline_error),)

    if copy.stages:
        jobs = {**jobs, **{group: _without_copied(jobs[group], copy, settings.at) for group in build.builders}}
    return Reused(
        jobs=jobs,
        stages={stage: _decide_stage(stage, settings, build, copy, stale, supply) for stage in build.catalog.entries},
        prebuilt=tuple(copy.stages),
        run_id=copy.run_id,
        repository=copy.repository,
        found=copy.found,
        reusable=reusable,
        notes=supply.notes,
        warnings=warnings,
    )


def _decide_stage(
    stage: str, settings: ReuseSettings, build: Build, copy: _Copy, stale: Stale, supply: Supply
) -> Decision:
    if stage in build.absent:
        return build.absent[stage]
    copied_on = copy.stages.get(stage, ())
    if copied_on and set(build.stages[stage]) <= set(copied_on):
        sentence = reasons.COPIED if copy.found else reasons.COPIED_AS_ASKED
        reason = because(sentence, baseline_name(copy.run_id))
        return Decision(action=Action.PREBUILT, reason=reason, at=settings.at, prebuilt_on=copied_on)
    if stage in stale:
        at = build.catalog.entries[stage].at or ALL_STAGES
        return Decision(action=Action.RUN, reason=stale[stage].reason, at=at, prebuilt_on=copied_on)
    reason = _why_built_though_unaffected(stage, settings, supply)
    return Decision(action=Action.RUN, reason=reason, at=settings.at, prebuilt_on=copied_on)


def _why_built_though_unaffected(stage: str, settings: ReuseSettings, supply: Supply) -> Reason:
    if stage in supply.refused:
        return supply.refused[stage]
    applies = settings.mode is ReuseMode.APPLY
    if stage in settings.rebuild and (applies or stage in settings.stages):
        cause = because(reasons.BUILT_WITH_OTHERS)
    elif settings.run_id:
        cause = because(reasons.NOT_NAMED)
    elif applies and supply.notes:
        cause = supply.notes[0]
    else:
        cause = settings.why
    return because(reasons.UNAFFECTED_BUT, cause)


def _without_copied(builder: Decision, copy: _Copy, at: Location) -> Decision:
    """Return a building group's decision without the rows whose stage is copied."""
    if not builder.rows:
        return builder
    rows = [row for row in builder.rows if row.platform not in copy.stages.get(row.stage, ())]
    if rows:
        return builder.with_rows(rows)
    return Decision(action=Action.PREBUILT, reason=because(reasons.ALL_COPIED, baseline_name(copy.run_id)), at=at)


def _with_callers_changes(search: BaselineSearch, stale: Stale, facts: Facts) -> Stale:
    """Add the stages that the caller has changed since the run that was chosen by hand, or may have."""
    run_id = search.settings.run_id
    merged = dict(stale)

    def add(stage: str, platforms: tuple[str, ...], reason: Reason) -> None:
        known = merged.get(stage, Staleness(platforms=(), reason=reason))
        merged[stage] = replace(known, platforms=tuple(dict.fromkeys(known.platforms + platforms)))

    if facts.baseline_error:
        for stage, staleness in search.stale_after(facts, [search.folder]).items():
            add(stage, staleness.platforms, because(reasons.SOURCE_DRIFT_UNKNOWN, run_id, facts.baseline_error))
    for baseline in facts.baselines or ():
        if baseline.run_id == run_id:
            for stage, staleness in search.stale_since(baseline, facts).items():
                add(stage, staleness.platforms, because(reasons.SINCE_BASELINE, run_id, staleness.reason))
    return merged


def _without_companions(settings: ReuseSettings, build: Build, copied: Stages) -> Stages:
    """Leave out the stages that the pack lists in `rebuild`, on each platform that builds any stage."""
    if not settings.rebuild or not copied:
        return copied
    building: set[str] = set()
    for stage, platforms in build.stages.items():
        building |= set(platforms).difference(copied.get(stage, ()))
    staleness = Staleness(platforms=tuple(building), reason=because(reasons.BUILT_WITH_OTHERS))
    return without_stale(copied, dict.fromkeys(settings.rebuild, staleness))


def _copy_as_asked(settings: ReuseSettings, build: Build, change: Change, stale: Stale, event: str) -> _Copy:
    """Copy the stages that were named by hand, with warnings about those that the change affects."""
    entries = build.catalog.entries
    asked = {stage: entries[stage].platforms for stage in settings.stages if stage in entries}
    copied: Stages = asked
    if event in EVENTS_THAT_COPY_AS_ASKED and not change.within_caller:
        warnings = _warn_of_risky_copies(asked, settings, build, change, stale)
    else:
        # Any other list is written once for all changes, so it gives way to what this change may need.
        copied = _without_companions(settings, build, without_stale(asked, stale))
        warnings = _warn_of_refused_copies(asked, copied, stale)
    repository = settings.repository if settings.run_id else ""
    return _Copy(stages=copied, run_id=settings.run_id, repository=repository, warnings=tuple(warnings))


def _warn_of_risky_copies(
    asked: Stages, settings: ReuseSettings, build: Build, change: Change, stale: Stale
) -> list[Reason]:
    warnings = []
    affected = tuple(stage for stage in asked if stage in stale)
    if affected and change.known:
        warnings.append(because(reasons.COPIED_THOUGH_AFFECTED, affected, stale[affected[0]].reason))
    safe = _without_companions(settings, build, asked)
    companions = tuple(stage for stage in asked if safe.get(stage) != asked[stage])
    if companions:
        warnings.append(because(reasons.COPIED_THOUGH_OTHERS_BUILT, companions))
    return warnings


def _warn_of_refused_copies(asked: Stages, copied: Stages, stale: Stale) -> list[Reason]:
    by_cause: dict[Reason, list[str]] = {}
    for stage, platforms in asked.items():
        if copied.get(stage) == platforms:
            continue
        cause = stale[stage].reason if stage in stale else because(reasons.BUILT_WITH_OTHERS)
        by_cause.setdefault(cause, []).append(stage)
    return [because(reasons.BUILT_THOUGH_LISTED, tuple(stages), cause) for cause, stages in by_cause.items()]
