"""Holds how a workflow's jobs ended, and works out which of them did each job group's work."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict

from control_plane.errors import InputError, clip, unknown
from control_plane.model.base import Model
from control_plane.model.plan import JobGroupDecision, Plan

NO_PLAN = "there is no plan: the setup job failed, is not in `needs`, or lost its `plan` output to a secret mask"


class JobResult(Model):
    """One job in `toJSON(needs)`."""

    model_config = ConfigDict(extra="ignore")

    result: str | None  # GitHub gives more results than it documents, such as `abandoned`.
    outputs: dict[str, Any] | None = None

    @property
    def failed(self) -> bool:
        return self.result not in ("success", "skipped")

    @property
    def shown(self) -> str:
        return clip(self.result or "no result", 40)

    def output(self, name: str) -> str:
        """Return one of the job's outputs as text, which is empty if it has no such output."""
        value = (self.outputs or {}).get(name)
        if value is None:
            return ""
        if isinstance(value, str):
            return value.strip()
        return json.dumps(value)


@dataclass(frozen=True, kw_only=True)
class Share:
    """A job that does a group's work on one platform or, if none is named, on all."""

    job: str
    platform: str = ""


@dataclass(frozen=True, kw_only=True)
class _Duty:
    """Work that a job answers for. Empty text stands for all groups, or for all platforms."""

    group: str = ""
    platform: str = ""


def shares(plan: Plan, needs: Mapping[str, JobResult], mappings: Sequence[str]) -> dict[str, list[Share]]:
    """Return the jobs that do each group's work. `mappings` are the values of --map.

    A mapped job is listed even if `needs` lacks it, so that a forgotten one cannot pass unseen. A job for one
    platform is left out of the groups that have no work there.
    """
    mapped = _read_mappings(plan, mappings)
    found: dict[str, list[Share]] = {group: [] for group in plan.jobs}
    for job in dict.fromkeys([*needs, *mapped]):
        for duty in _duties(plan, job, mapped.get(job, [])):
            for group in _groups_with_work(plan, duty):
                found[group].append(Share(job=job, platform=duty.platform))
    return found


def jobs_of(shares: Iterable[Share]) -> list[str]:
    """Return the jobs that have these shares, each once."""
    return list(dict.fromkeys(share.job for share in shares))


def platforms_of(decision: JobGroupDecision) -> list[str]:
    """Return the platforms on which a group has work. A stored plan may have them only in its rows."""
    if decision.platforms:
        return decision.platforms
    in_rows = [str(row["platform"]) for row in decision.matrix if row.get("platform")]
    return list(dict.fromkeys(in_rows))


def known_groups(plan: Plan, lists: Sequence[str], option: str) -> list[str]:
    """Return the groups that an option's values list, and refuse any that the plan lacks."""
    groups = _words(" ".join(lists))
    for group in groups:
        if group not in plan.jobs:
            raise InputError(f"{option}: {unknown('job group', group, plan.jobs)}")
    return groups


def _duties(plan: Plan, job: str, mapped: list[_Duty]) -> list[_Duty]:
    """Return what a job answers for: what it is mapped to, or its platforms in the plan, or the group of its name."""
    own_platforms = [platform for platform, name in plan.platform_jobs.items() if name == job]
    if not own_platforms:
        return mapped or [_Duty(group=job)]
    duties = []
    for duty in mapped or [_Duty()]:
        if duty.platform:
            duties.append(duty)
        else:
            duties += [_Duty(group=duty.group, platform=platform) for platform in own_platforms]
    return duties


def _groups_with_work(plan: Plan, duty: _Duty) -> list[str]:
    """Return the groups of the plan that have work which falls under a duty."""
    groups = [duty.group] if duty.group else list(plan.platform_groups or plan.jobs)
    return [group for group in groups if group in plan.jobs and _has_work(plan.jobs[group], duty)]


def _has_work(decision: JobGroupDecision, duty: _Duty) -> bool:
    platforms = platforms_of(decision)
    if platforms:
        return not duty.platform or duty.platform in platforms
    return bool(duty.group) or decision.action == "prebuilt"  # Files may be copied on any platform.


def _read_mappings(plan: Plan, mappings: Sequence[str]) -> dict[str, list[_Duty]]:
    """Read the values of --map, each JOB=GROUP,GROUP@PLATFORM,@PLATFORM, as the duties of each job."""
    mapped: dict[str, list[_Duty]] = {}
    for mapping in mappings:
        job, _, listed = mapping.partition("=")
        entries = _words(listed)
        lacks_a_platform = any(entry.find("@") == len(entry) - 1 for entry in entries)
        if not job.strip() or not entries or lacks_a_platform:
            raise InputError(f"--map {mapping!r}: write JOB=GROUP or JOB=GROUP,GROUP; add @PLATFORM for one platform")
        duties = mapped.setdefault(job.strip(), [])
        for entry in entries:
            group, _, platform = entry.partition("@")
            known_groups(plan, [group], "--map")
            duties.append(_Duty(group=group, platform=platform))
    return mapped


def _words(listed: str) -> list[str]:
    return listed.replace(",", " ").split()
