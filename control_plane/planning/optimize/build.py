"""Finds the stages that a run would build if it copied none."""

from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.location import ALL_STAGES
from control_plane.model.phases import Candidates, Decision, Dropped
from control_plane.model.program import Program
from control_plane.model.reasons import because
from control_plane.model.states import Action
from control_plane.planning.optimize.stale import Stages


@dataclass(frozen=True, kw_only=True)
class Build:
    """The stages of one run, before any is copied."""

    catalog: Catalog
    builders: tuple[str, ...]  # The groups that build stages.
    stages: Stages  # Those that the builders have rows for, each after the stages that it needs.
    absent: Mapping[str, Decision]  # The others, each with the reason why it has no row.


def build_of(
    program: Program, catalog: Catalog, jobs: Mapping[str, Decision], candidates: Mapping[str, Candidates]
) -> Build:
    """Sort a catalog's stages into those that have rows and those that have none."""
    builders = tuple(group for group, job in program.jobs.items() if job.stage)
    platforms: dict[str, list[str]] = {}
    dropped: dict[str, Dropped] = {}
    for group in builders:
        for row in jobs[group].rows:
            platforms.setdefault(row.stage, []).append(row.platform)
        if group in candidates:
            dropped |= {row.stage: row for row in candidates[group].dropped}
    builders_not_run = [jobs[group] for group in builders if jobs[group].action is not Action.RUN]

    stages = {}
    absent = {}
    for stage in catalog.graph(["needs"]).order():
        if stage in platforms:
            stages[stage] = tuple(dict.fromkeys(platforms[stage]))
        elif builders_not_run:
            absent[stage] = Decision(action=Action.SKIP, reason=builders_not_run[0].reason, at=builders_not_run[0].at)
        elif stage in dropped:
            absent[stage] = Decision(action=Action.SKIP, reason=dropped[stage].reason, at=dropped[stage].at)
        else:
            at = catalog.entries[stage].at or ALL_STAGES
            absent[stage] = Decision(action=Action.SKIP, reason=because(reasons.NOT_ON_PLATFORMS), at=at)
    return Build(catalog=catalog, builders=builders, stages=stages, absent=absent)
