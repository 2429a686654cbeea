"""Finds the stages that a run would build if it copied none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.location import ALL_STAGES
from control_plane.model.phases import Candidates, Decision, Dropped, ReuseSettings, Row
from control_plane.model.program import Program
from control_plane.model.reasons import because
from control_plane.model.states import Action
from control_plane.planning.optimize.stale import Stages, Staleness, without_stale


@dataclass(frozen=True, kw_only=True)
class Build:
    """The stages of one run, before any is copied."""

    catalog: Catalog
    builders: tuple[str, ...]  # The groups that build stages.
    stages: Stages  # Those that the builders have rows for, each after the stages that it needs.
    rows: Mapping[tuple[str, str], tuple[Row, ...]]  # By stage and platform, in the same order.
    absent: Mapping[str, Decision]  # The others, each with the reason why it has no row.


BuildOf = Callable[[Program, Catalog, Mapping[str, Decision], Mapping[str, Candidates]], Build]


def build_of(
    program: Program, catalog: Catalog, jobs: Mapping[str, Decision], candidates: Mapping[str, Candidates]
) -> Build:
    """Sort a catalog's stages into those that have rows and those that have none."""
    builders = tuple(group for group, job in program.jobs.items() if job.stage)
    rows_by_stage: dict[str, dict[str, list[Row]]] = {}  # And then by platform.
    dropped: dict[str, Dropped] = {}
    for group in builders:
        for row in jobs[group].rows:
            rows_by_stage.setdefault(row.stage, {}).setdefault(row.platform, []).append(row)
        if group in candidates:
            dropped |= {row.stage: row for row in candidates[group].dropped}
    builders_not_run = [jobs[group] for group in builders if jobs[group].action is not Action.RUN]

    stages = {}
    rows: dict[tuple[str, str], tuple[Row, ...]] = {}
    absent = {}
    for stage in catalog.graph(["needs"]).order():
        if stage in rows_by_stage:
            stages[stage] = tuple(rows_by_stage[stage])
            rows |= {(stage, platform): tuple(own) for platform, own in rows_by_stage[stage].items()}
        elif builders_not_run:
            absent[stage] = Decision(action=Action.SKIP, reason=builders_not_run[0].reason, at=builders_not_run[0].at)
        elif stage in dropped:
            absent[stage] = Decision(action=Action.SKIP, reason=dropped[stage].reason, at=dropped[stage].at)
        else:
            at = catalog.entries[stage].at or ALL_STAGES
            absent[stage] = Decision(action=Action.SKIP, reason=because(reasons.NOT_ON_PLATFORMS), at=at)
    return Build(catalog=catalog, builders=builders, stages=stages, rows=rows, absent=absent)


def without_companions(settings: ReuseSettings, build: Build, copied: Stages) -> Stages:
    """Leave out the stages that the pack lists in `rebuild`, on each platform that builds any stage."""
    if not settings.rebuild or not copied:
        return copied
    building: set[str] = set()
    for stage, platforms in build.stages.items():
        building |= set(platforms).difference(copied.get(stage, ()))
    staleness = Staleness(platforms=tuple(building), reason=because(reasons.BUILT_WITH_OTHERS))
    return without_stale(copied, dict.fromkeys(settings.rebuild, staleness))
