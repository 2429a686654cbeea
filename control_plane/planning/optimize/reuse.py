"""The phase that decides which stages are built and which are copied from an earlier run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Facts
from control_plane.model.location import ALL_STAGES, Location
from control_plane.model.phases import Candidates, Change, Context, Decision, Reused, ReuseSettings, Targets
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action
from control_plane.planning.optimize.baselines import BaselineSearch, Stages, Stale, Supply, baseline_name
from control_plane.planning.select_jobs import running

# These runs vouch for no change, so whoever starts them may copy any stage.
EVENTS_THAT_COPY_AS_ASKED = ("workflow_dispatch", "schedule")


@dataclass(frozen=True, kw_only=True)
class Build:
    """The stages of one run, before any is copied."""

    catalog: Catalog
    builders: tuple[str, ...]  # The groups that build stages.
    stages: Stages  # Those that the builders have rows for, each after the stages that it needs.
    absent: Mapping[str, Decision]


def build_of(program: Program, catalog: Catalog, jobs: Mapping[str, Decision], rows: Mapping[str, Candidates]) -> Build:
    builders = tuple(group for group, job in program.jobs.items() if job.stage)
    places = {(row.stage, row.platform): None for group in builders for row in jobs[group].rows}
    stages = {name: tuple(p for own, p in places if own == name) for name in catalog.graph(["needs"]).order()}
    idle = next((jobs[group] for group in builders if jobs[group].action != "run"), None)
    dropped = {row.stage: row for group in builders if group in rows for row in rows[group].dropped}
    absent = {}
    for name in (name for name, platforms in stages.items() if not platforms):
        if cause := idle or dropped.get(name):
            absent[name] = Decision(action=Action.SKIP, reason=cause.reason, at=cause.at)
        else:
            absent[name] = Decision(
                action=Action.SKIP,
                reason=because(reasons.NOT_ON_PLATFORMS),
                at=catalog.records[name].at or ALL_STAGES,
            )
    return Build(
        catalog=catalog,
        builders=builders,
        stages={name: platforms for name, platforms in stages.items() if platforms},
        absent=absent,
    )


def baseline_search(
    settings: ReuseSettings,
    build: Build,
    targets: Targets,
    context: Context,
    change: Change,
    stale: Stale,
    stale_after: Callable[[Facts, Sequence[str]], Stale],
) -> BaselineSearch | None:
    """None if there is no baseline to look up, or none could save anything."""
    if settings.automatic:
        stages = build.stages
    elif settings.stages and change.within_caller:  # The run was chosen by hand, and the caller has moved on since.
        stages = {name: platforms for name, platforms in build.stages.items() if name in settings.stages}
    else:
        return None
    wanted = _without_companions(settings, build, _less(stages, stale))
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
    if search and not settings.automatic:
        stale, search = _with_drift(search, stale, facts), None
    supply = search.choose(facts) if search else Supply()
    possible = _without_companions(settings, build, supply.stages)
    applied = settings.mode == "apply" and bool(possible)
    copied, warnings = (possible, []) if applied else _as_asked(settings, build, change, stale, facts.event)
    if search and settings.mode == "apply" and facts.baseline_error:
        warnings.append(f"every stage is rebuilt: {facts.baseline_error}")
    run_id = supply.run_id if applied else settings.run_id
    repository = (applied and supply.repository) or (settings.repository if run_id else "")
    origin = because(reasons.COPIED if applied else reasons.COPIED_AS_ASKED, baseline_name(run_id))

    stages = {}
    for name, record in build.catalog.records.items():
        on = copied.get(name, ())
        if name in build.absent:
            stages[name] = build.absent[name]
        elif set(build.stages[name]) <= set(on):
            stages[name] = Decision(action=Action.PREBUILT, reason=origin, at=settings.at, prebuilt_on=on)
        elif name in stale:
            stages[name] = Decision(
                action=Action.RUN, reason=stale[name][1], at=record.at or ALL_STAGES, prebuilt_on=on
            )
        else:
            stages[name] = Decision(
                action=Action.RUN, reason=_why_rebuilt(settings, supply, name), at=settings.at, prebuilt_on=on
            )
    if copied:
        jobs = {**jobs, **{group: _less_copied(jobs[group], copied, run_id, settings.at) for group in build.builders}}
    could = (possible if facts.baselines else search.wanted) if search and not applied else {}
    reusable = tuple(name for name, platforms in could.items() if platforms == build.stages[name])
    return Reused(
        jobs=jobs,
        stages=stages,
        prebuilt=tuple(copied),
        run_id=run_id,
        repository=repository,
        found=applied,
        reusable=reusable,
        notes=supply.notes,
        warnings=tuple(warnings),
    )


def _with_drift(search: BaselineSearch, stale: Stale, facts: Facts) -> Stale:
    """Adds the stages that the caller has changed since the run that was chosen by hand, or may have."""
    merged = dict(stale)
    if facts.baseline_error:
        unknown = because(reasons.DRIFT_UNKNOWN, search.settings.run_id, facts.baseline_error)
        for name, (platforms, _) in search.stale_after(facts, [search.folder]).items():
            own, cause = merged.get(name, ((), unknown))
            merged[name] = tuple(dict.fromkeys((*own, *platforms))), cause
    for baseline in (run for run in facts.baselines or () if run.run_id == search.settings.run_id):
        for name, (platforms, why) in search.stale_since(baseline, facts).items():
            own, cause = merged.get(name, ((), because(reasons.SINCE_BASELINE, baseline.run_id, why)))
            merged[name] = tuple(dict.fromkeys((*own, *platforms))), cause
    return merged


def _less(stages: Stages, stale: Stale) -> Stages:
    left = {n: tuple(p for p in own if p not in stale[n][0]) if n in stale else own for n, own in stages.items()}
    return {name: platforms for name, platforms in left.items() if platforms}


def _without_companions(settings: ReuseSettings, build: Build, copied: Stages) -> Stages:
    """On a platform that builds any stage, those that the pack lists in `rebuild` are built too."""
    if not settings.rebuild:
        return copied
    busy = tuple({p for name, platforms in build.stages.items() for p in platforms if p not in copied.get(name, ())})
    return _less(copied, dict.fromkeys(settings.rebuild, (busy, because(reasons.BUILT_WITH_OTHERS))))


def _as_asked(
    settings: ReuseSettings, build: Build, change: Change, stale: Stale, event: str
) -> tuple[Stages, list[str]]:
    """Return the stages named by hand that are copied, and warnings about those that the change affects."""
    asked: Stages = {n: build.catalog.records[n].platforms for n in settings.stages if n in build.catalog.records}
    risky = [name for name in asked if name in stale]
    if event in EVENTS_THAT_COPY_AS_ASKED and not change.within_caller:
        warnings = []
        if risky and change.known:
            warnings.append(f"{', '.join(risky)}: copied as asked, although {stale[risky[0]][1]}")
        kept = _without_companions(settings, build, asked)
        alone = [name for name in asked if kept.get(name) != asked[name]]
        if alone:
            warnings.append(
                f"{', '.join(alone)}: copied as asked, although the stages that are built may fail with a copy"
            )
        return asked, warnings
    # Any other list is written once for all changes, so it gives way to what this change may need.
    copied = _without_companions(settings, build, _less(asked, stale))
    lost = [name for name in asked if copied.get(name) != asked[name]]
    causes: dict[object, list[str]] = {}
    for name in lost:
        cause = stale[name][1] if name in stale else reasons.BUILT_WITH_OTHERS
        causes.setdefault(cause, []).append(name)
    return copied, [
        f"{', '.join(own)}: built although listed as prebuilt, because {why}" for why, own in causes.items()
    ]


def _why_rebuilt(settings: ReuseSettings, supply: Supply, name: str) -> Reason:
    if name in supply.refused:
        return supply.refused[name]
    cause: object = settings.why
    if name in settings.rebuild and (settings.mode == "apply" or name in settings.stages):
        cause = reasons.BUILT_WITH_OTHERS
    elif settings.run_id:
        cause = reasons.NOT_NAMED
    elif settings.mode == "apply" and supply.notes:
        cause = supply.notes[0]
    return because(reasons.UNAFFECTED_BUT, cause)


def _less_copied(decision: Decision, copied: Stages, run_id: str, at: Location) -> Decision:
    if rows := [row for row in decision.rows if row.platform not in copied.get(row.stage, ())]:
        return running(decision, rows)
    return (
        Decision(action=Action.PREBUILT, reason=because(reasons.ALL_COPIED, baseline_name(run_id)), at=at)
        if decision.rows
        else decision
    )
