"""What a workflow's jobs really did, by job group."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ConfigDict

from control_plane.errors import InputError, clip, unknown
from control_plane.model.base import Model
from control_plane.model.plan import Plan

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


def jobs_by_group(plan: Plan, needs: Mapping[str, JobResult], mappings: Sequence[str]) -> dict[str, list[str]]:
    """A job stands for the group of its name, unless one of `mappings` (JOB=GROUP,GROUP) says otherwise.

    A mapped job is listed even if `needs` lacks it, so that a forgotten one cannot pass unseen.
    """
    mapped: dict[str, list[str]] = {}
    for mapping in mappings:
        job, _, groups = mapping.partition("=")
        if not job.strip() or not groups.strip():
            raise InputError(f"--map {mapping!r}: write JOB=GROUP or JOB=GROUP,GROUP")
        mapped.setdefault(job.strip(), []).extend(known_groups(plan, [groups], "--map"))
    return {group: [job for job in {**needs, **mapped} if group in mapped.get(job, [job])] for group in plan.jobs}


def known_groups(plan: Plan, lists: Sequence[str], option: str) -> list[str]:
    groups = [group for entry in lists for group in entry.replace(",", " ").split()]
    for group in groups:
        if group not in plan.jobs:
            raise InputError(f"{option}: {unknown('job group', group, plan.jobs)}")
    return groups
