"""Finds out which stages an earlier run left whole: from its jobs, and from the files in its store."""

from dataclasses import dataclass

from control_plane.actions.job_names import JobName
from control_plane.adapters.base import Adapter, Lacks
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Job
from control_plane.clients.s3 import list_folder
from control_plane.errors import ServiceError
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.facts import Baseline
from control_plane.model.program import Program
from control_plane.planning.outputs.stores import store_of
from control_plane.planning.planner import Evaluation, Planner


@dataclass(frozen=True, kw_only=True)
class _Survey:
    """What a store holds for one platform, by stage."""

    stored: dict[str, list[str]]  # The targets that the stage is whole for.
    missing: dict[str, str]  # One file of the stage that the present run would need, and that is not there.


class Contents:
    """Surveys earlier runs for the platforms and targets that the present run wants."""

    def __init__(self, api: GitHub, planner: Planner, run: Evaluation, adapter: Adapter) -> None:
        self._api = api
        self._planner = planner
        self._adapter = adapter
        self._facts = run.facts
        self._targets = run.outline.targets
        self._catalogs = run.context.settings.catalogs
        self._stages = list(self._catalogs[STAGES].entries)
        self._jobs_by_run: dict[str, list[Job]] = {}

    def add_to(self, baseline: Baseline, conclusion: str | None) -> Baseline:
        """Return the baseline with what its store holds and lacks, and with the stages that may have failed."""
        stored = {}
        missing = {}
        for platform in self._targets.platforms:
            survey = self._survey(platform, self._store(baseline, platform))
            stored[platform] = survey.stored
            missing[platform] = survey.missing
        failed = []
        if any(stored.values()):  # Otherwise nothing can be copied, and the jobs need not be asked for.
            failed = self._failed_stages(baseline, conclusion)
        return baseline.model_copy(update={"stored": stored, "missing": missing, "failed_stages": failed})

    def skipped_a_stage(self, baseline: Baseline) -> bool:
        """Say whether the run skipped a job that is named after a stage."""
        skipped = [job for job in self._jobs(baseline) if job.conclusion == "skipped"]
        return any(self._stages_named_in(job.name) for job in skipped)

    def _jobs(self, baseline: Baseline) -> list[Job]:
        if baseline.run_id not in self._jobs_by_run:
            path = f"/repos/{baseline.repository}/actions/runs/{baseline.run_id}/jobs"
            jobs = self._api.pages(Job, path, "jobs", filter="latest")
            self._jobs_by_run[baseline.run_id] = list(jobs)
        return self._jobs_by_run[baseline.run_id]

    def _store(self, baseline: Baseline, platform: str) -> Lacks:
        """List the run's store. Return a function that names a file which it lacks for a stage and a target."""
        # The store is where the rules would have put it for that push.
        push = {"event": "push", "repository": baseline.repository, "sha": baseline.sha, "run_id": baseline.run_id}
        earlier = self._planner.evaluate(self._facts.changing(**push, fork=False, labels=[], changed_paths=None))
        bucket_url, prefix = store_of(earlier, platform)
        if not bucket_url:
            raise ServiceError("the rules give no reuse.bucket_url to look for files in")
        return self._adapter.store(earlier, platform, list_folder(bucket_url, prefix))

    def _survey(self, platform: str, lacks: Lacks) -> _Survey:
        # A platform that has no targets is surveyed once, under the empty name.
        all_targets = self._catalogs[TARGETS].on(platform) or [""]
        wanted_targets = self._targets.selected[platform] or all_targets
        survey = _Survey(stored={}, missing={})
        for stage in self._stages:
            lacking_file = {target: lacks(stage, target) for target in all_targets}
            whole_targets = [target for target in all_targets if not lacking_file[target]]
            if whole_targets:
                survey.stored[stage] = [target for target in whole_targets if target]

            if platform in self._catalogs[STAGES].entries[stage].platforms:
                needed_files = [lacking_file[target] for target in wanted_targets if lacking_file[target]]
                if needed_files:
                    survey.missing[stage] = needed_files[0]
        return survey

    def _failed_stages(self, baseline: Baseline, conclusion: str | None) -> list[str]:
        """Return the stages that a failed job may have spoilt. continue-on-error can hide one in a green run."""
        failed_jobs = [job for job in self._jobs(baseline) if job.conclusion not in ("success", "skipped")]
        if conclusion != "success" and not failed_jobs:
            return sorted(self._stages)  # No job accounts for the failure, so any stage may have caused it.
        stages = set()
        for job in failed_jobs:
            if not self._adapter.builds_nothing(job.name):
                stages.update(self._stages_of_job(job.name))
        return sorted(stages)

    def _stages_of_job(self, job_name: str) -> list[str]:
        """Return the stages named in the job's name. If it names none but builds or copies stages, return them all."""
        named = self._stages_named_in(job_name)
        if named:
            return named
        own_name = JobName(job_name).own_part
        copies_stages = any(own_name.mentions(word) for word in ("stage", "stages", "prebuilt"))
        if copies_stages or _builds_stages(self._planner.program, job_name):
            return self._stages
        return []

    def _stages_named_in(self, job_name: str) -> list[str]:
        return [stage for stage in self._stages if JobName(job_name).mentions(stage)]


def _builds_stages(program: Program, job_name: str) -> bool:
    """Say whether the job group with the longest name that this job's name holds is one that builds stages."""
    groups = [group for group in program.jobs if JobName(job_name).mentions(group)]
    if not groups:
        return False
    return bool(program.jobs[max(groups, key=len)].stage)
