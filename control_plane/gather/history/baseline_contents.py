"""Finds out which stages an earlier run left whole: from its jobs, and from the files in its store."""

import re

from control_plane.adapters.base import Adapter, Lacks
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Job
from control_plane.clients.s3 import list_folder
from control_plane.errors import ServiceError
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.facts import Baseline
from control_plane.model.program import Program
from control_plane.planning.optimize.stores import store_of
from control_plane.planning.planner import Evaluation, Planner


class Contents:
    def __init__(self, api: GitHub, planner: Planner, run: Evaluation, adapter: Adapter) -> None:
        self._api, self._planner, self._facts, self._adapter = api, planner, run.facts, adapter
        self._targets, self._catalogs = run.outline.targets, run.context.settings.catalogs
        self._stages = list(self._catalogs[STAGES].records)
        self._listed: dict[str, list[Job]] = {}

    def add_to(self, baseline: Baseline, conclusion: str | None) -> Baseline:
        stored, missing = {}, {}
        for platform in self._targets.platforms:
            stored[platform], missing[platform] = self._survey(platform, self._store(baseline, platform))
        failed = self._failed_stages(baseline, conclusion) if any(stored.values()) else []
        return baseline.model_copy(update={"stored": stored, "missing": missing, "failed_stages": failed})

    def skipped_a_stage(self, baseline: Baseline) -> bool:
        skipped = (job.name for job in self._jobs(baseline) if job.conclusion == "skipped")
        return any(_mentions(name, stage) for name in skipped for stage in self._stages)

    def _jobs(self, baseline: Baseline) -> list[Job]:
        if baseline.run_id not in self._listed:
            path = f"/repos/{baseline.repository}/actions/runs/{baseline.run_id}/jobs"
            jobs = self._api.pages(Job, path, "jobs", filter="latest")
            self._listed[baseline.run_id] = list(jobs)
        return self._listed[baseline.run_id]

    def _survey(self, platform: str, lacks: Lacks) -> tuple[dict[str, list[str]], dict[str, str]]:
        """The targets that each stage is whole for, and a file that this run would miss of each other stage."""
        stored, missing = {}, {}
        for stage in self._stages:
            gaps = {target: lacks(stage, target) for target in self._catalogs[TARGETS].on(platform) or [""]}
            if not all(gaps.values()):
                stored[stage] = [target for target, file in gaps.items() if target and not file]
            wanted = self._targets.selected[platform]
            if platform in self._catalogs[STAGES].records[stage].platforms and (
                files := [gaps[target] for target in wanted or gaps if gaps[target]]
            ):
                missing[stage] = files[0]
        return stored, missing

    def _failed_stages(self, baseline: Baseline, conclusion: str | None) -> list[str]:
        """A green run is read too, because continue-on-error hides a failed job."""
        names = [job.name for job in self._jobs(baseline) if job.conclusion not in ("success", "skipped")]
        if conclusion != "success" and not names:
            return sorted(self._stages)  # No job accounts for the failure, so any stage may have caused it.
        names = [name for name in names if not self._adapter.builds_nothing(name)]
        return sorted({stage for name in names for stage in _stages_of_job(self._planner.program, self._stages, name)})

    def _store(self, baseline: Baseline, platform: str) -> Lacks:
        # The store is where the rules would have put it for that push.
        push = {"event": "push", "repository": baseline.repository, "sha": baseline.sha, "run_id": baseline.run_id}
        earlier = self._planner.evaluate(self._facts.changing(**push, fork=False, labels=[], changed_paths=None))
        bucket_url, prefix = store_of(earlier, platform)
        if not bucket_url:
            raise ServiceError("the rules give no reuse.bucket_url to look for files in")
        return self._adapter.store(earlier, platform, list_folder(bucket_url, prefix))


def _stages_of_job(program: Program, stages: list[str], name: str) -> list[str]:
    """Those that a job's name holds. One that builds or copies stages without naming any answers for all."""
    if named := [stage for stage in stages if _mentions(name, stage)]:
        return named
    groups = [group for group in program.jobs if _mentions(name, group)]
    builds = bool(groups) and bool(program.jobs[max(groups, key=len)].stage)
    copies = any(_mentions(name.rpartition(" / ")[2], word) for word in ("stage", "stages", "prebuilt"))
    return stages if builds or copies else []


def _mentions(job: str, name: str) -> bool:
    """As whole words, however they are split: dctools-core is in "Linux / Stage - DC Tools Core"."""
    letters = "[^a-z0-9]*".join(re.findall("[a-z0-9]", name.lower()))
    return bool(re.search(f"(?<![a-z0-9]){letters}(?![a-z0-9])", job.lower()))
