"""What a workflow's jobs really did, by job group."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict

from control_plane.errors import InputError, clip, unknown
from control_plane.model.base import Model
from control_plane.model.plan import JobGroupDecision, Plan

NO_PLAN = "there is no plan: the setup job failed, is not in `needs`, or lost its `plan` output to a secret mask"


class JobResult(Model):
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
        value = (self.outputs or {}).get(name)
        return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)


@dataclass(frozen=True, kw_only=True)
class Share:
    """A job that does a group's work on one platform or, if none is named, on all."""

    job: str
    platform: str = ""


def jobs_by_group(plan: Plan, needs: Mapping[str, JobResult], mappings: Sequence[str]) -> dict[str, list[str]]:
    """The jobs that do each group's work, on whichever platform."""
    return {group: list(dict.fromkeys(s.job for s in own)) for group, own in shares(plan, needs, mappings).items()}


def shares(plan: Plan, needs: Mapping[str, JobResult], mappings: Sequence[str]) -> dict[str, list[Share]]:
    """A job stands for the group of its name, or for its platform in the plan, unless `mappings` say otherwise.

    A mapped job is listed even if `needs` lacks it, so that a forgotten one cannot pass unseen. A job for one
    platform is left out of the groups that have no work there.
    """
    mapped = _read_mappings(plan, mappings)
    found: dict[str, list[Share]] = {group: [] for group in plan.jobs}
    for job in {**needs, **mapped}:
        own = [p for p, name in plan.platform_jobs.items() if name == job]
        for group, given in mapped.get(job) or [("" if own else job, "")]:
            for platform in [given] if given else own or [""]:
                for name in [group] if group else plan.platform_groups or plan.jobs:
                    if name in found and _has_work(plan.jobs[name], platform, is_named=bool(group)):
                        found[name].append(Share(job=job, platform=platform))
    return found


def platforms_of(decision: JobGroupDecision) -> list[str]:
    """A plan of an earlier release has them in its rows only."""
    return decision.platforms or list(dict.fromkeys(str(r["platform"]) for r in decision.matrix if r.get("platform")))


def _has_work(decision: JobGroupDecision, platform: str, *, is_named: bool) -> bool:
    if platforms := platforms_of(decision):
        return not platform or platform in platforms
    return is_named or decision.action == "prebuilt"  # Files may be copied on any platform.


def _read_mappings(plan: Plan, mappings: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """Each job's groups and platforms. Empty text stands for all."""
    mapped: dict[str, list[tuple[str, str]]] = {}
    for mapping in mappings:
        job, _, listed = mapping.partition("=")
        parts = [part.partition("@") for part in listed.replace(",", " ").split()]
        if not job.strip() or not parts or any(at and not platform for _, at, platform in parts):
            raise InputError(f"--map {mapping!r}: write JOB=GROUP or JOB=GROUP,GROUP; add @PLATFORM for one platform")
        known_groups(plan, [group for group, _, _ in parts], "--map")
        mapped.setdefault(job.strip(), []).extend((group, platform) for group, _, platform in parts)
    return mapped


def known_groups(plan: Plan, lists: Sequence[str], option: str) -> list[str]:
    groups = [group for entry in lists for group in entry.replace(",", " ").split()]
    for group in groups:
        if group not in plan.jobs:
            raise InputError(f"{option}: {unknown('job group', group, plan.jobs)}")
    return groups
