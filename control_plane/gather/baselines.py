"""Looks up earlier runs that stages could be copied from, and records what it finds as facts."""

import datetime
import re
from collections.abc import Mapping
from itertools import islice
from urllib.parse import quote

from pydantic import AwareDatetime

from control_plane.adapters.base import Lacks
from control_plane.clients.deadline import within
from control_plane.clients.github import Answer, GitHub
from control_plane.clients.s3 import list_folder
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.gather.checkout import Checkout
from control_plane.gather.github_changes import CutOff, as_diff, compare, compared_files
from control_plane.gather.records import recorded_variant
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.stated_facts import Baseline
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.stores import store_of

DEADLINE_SECONDS = 20
MAX_EXAMINED = 8
MAX_RECORDED = 20
MAX_RECORDS_READ = 12


class _Repository(Answer):
    full_name: str


class WorkflowRun(Answer):
    id: int
    event: str
    status: str | None
    conclusion: str | None
    head_sha: str
    created_at: AwareDatetime
    head_repository: _Repository | None


class _Runs(Answer):
    workflow_runs: list[WorkflowRun]


class _Commit(Answer):
    sha: str


class _Job(Answer):
    name: str
    conclusion: str | None


def with_baselines(
    planner: Planner, run: Evaluation, base: str, checkout: Checkout, environ: Mapping[str, str]
) -> Facts:
    """Never fails: whatever goes wrong becomes `baseline_error`, which means a full build."""
    facts = run.facts
    try:
        if not base:
            raise ServiceError("git did not give the diff's exact base; check out the commit with fetch-depth: 2")
        lookup = _Lookup(GitHub(environ), planner, run, base, checkout)
        return within(DEADLINE_SECONDS, "looking for a baseline", lookup.search)
    except ControlPlaneError as error:
        return facts._replace(baseline_error=str(error))
    except Exception as error:
        return facts._replace(baseline_error=f"the look-up failed with {type(error).__name__}")


class _Lookup:
    def __init__(self, api: GitHub, planner: Planner, run: Evaluation, base: str, checkout: Checkout) -> None:
        assert run.search is not None
        self._api, self._planner, self._base, self._checkout = api, planner, base, checkout
        self._search, self._settings, self._facts = run.search, run.search.settings, run.facts
        self._catalogs = run.context.settings.catalogs
        self._stages = list(self._catalogs[STAGES].records)
        self._repo = f"/repos/{self._settings.repository}"

    def search(self) -> Facts:
        found: list[Baseline] = []
        best, examined, asked = 0, 0, 0
        for run, baseline in self._candidates():
            # A record costs two requests, so it is read only if nothing but the variant could rule the run out.
            if not self._search.objection(baseline.model_copy(update={"variant": self._settings.variant})):
                if (asked := asked + 1) > MAX_RECORDS_READ:
                    break
                variant = recorded_variant(self._api, self._settings.repository, run.id)
                baseline = baseline if variant is None else baseline.model_copy(update={"variant": variant})
            if self._search.objection(baseline):
                found += [baseline] * (len(found) < MAX_RECORDED)
                continue
            baseline = self._with_changes(baseline)
            ceiling = self._search.saving(self._search.still_current(baseline, self._facts))
            if ceiling > best:
                baseline = self._with_contents(baseline, run)
                best = max(best, self._search.saving(self._search.supply(baseline, self._facts).stages))
            found.append(baseline)
            examined += 1
            # An older run has at least this one's changes between it and the base.
            if (ceiling <= best and baseline.ancestor) or examined == MAX_EXAMINED:
                break
        return self._facts._replace(baselines=found)

    def _candidates(self) -> list[tuple[WorkflowRun, Baseline]]:
        settings = self._settings
        if not settings.branch or not settings.workflow:
            raise ServiceError("this run has no base branch or workflow to take one from")
        path = f"{self._repo}/actions/workflows/{quote(settings.workflow, safe='')}/runs"
        listed = self._api.get(_Runs, path, branch=settings.branch, event="push", status="completed", per_page=100)
        runs = [run for run in listed.workflow_runs if run.status == "completed"]
        commits = self._api.pages(_Commit, f"{self._repo}/commits", sha=self._base)
        history = {commit.sha for commit in islice(commits, settings.commit_history if runs else 0)}
        now = datetime.datetime.now(datetime.UTC)
        return [
            (
                run,
                Baseline(
                    run_id=str(run.id),
                    sha=run.head_sha,
                    event=run.event,
                    repository=run.head_repository.full_name if run.head_repository else "",
                    variant=settings.workflow_variant,
                    age_hours=round((now - run.created_at).total_seconds() / 3600, 3),
                    ancestor=run.head_sha in history,
                ),
            )
            for run in sorted(runs, key=lambda run: run.created_at, reverse=True)
        ]

    def _with_changes(self, baseline: Baseline) -> Baseline:
        if baseline.sha == self._base:
            return baseline.model_copy(update={"changed_paths": []})
        comparison = compare(self._api, self._settings.repository, baseline.sha, self._base)
        if comparison.status != "ahead":
            return baseline.model_copy(update={"ancestor": False})
        try:
            paths = as_diff(compared_files(comparison), ()).paths
        except CutOff:
            return baseline
        if self._facts.workflows is None:
            problems: list[str] = []
            workflows = self._checkout.workflows(paths, problems)
            if problems:
                raise ServiceError(problems[0])
            self._facts = self._facts._replace(workflows=workflows)
        return baseline.model_copy(update={"changed_paths": paths})

    def _with_contents(self, baseline: Baseline, run: WorkflowRun) -> Baseline:
        stored, missing = {}, {}
        for platform in self._search.targets.platforms:
            stored[platform], missing[platform] = self._survey(platform, self._store(baseline, platform))
        failed = self._failed_stages(run) if any(stored.values()) else []
        return baseline.model_copy(update={"stored": stored, "missing": missing, "failed_stages": failed})

    def _survey(self, platform: str, lacks: Lacks) -> tuple[dict[str, list[str]], dict[str, str]]:
        """The targets that each stage is whole for, and a file that this run would miss of each other stage."""
        stored, missing = {}, {}
        for stage in self._stages:
            gaps = {target: lacks(stage, target) for target in self._catalogs[TARGETS].on(platform) or [""]}
            if not all(gaps.values()):
                stored[stage] = [target for target, file in gaps.items() if target and not file]
            wanted = self._search.targets.selected[platform]
            if platform in self._catalogs[STAGES].records[stage].platforms and (
                files := [gaps[target] for target in wanted or gaps if gaps[target]]
            ):
                missing[stage] = files[0]
        return stored, missing

    def _failed_stages(self, run: WorkflowRun) -> list[str]:
        """A green run is read too, because continue-on-error hides a failed job."""
        jobs = self._api.pages(_Job, f"{self._repo}/actions/runs/{run.id}/jobs", "jobs", filter="latest")
        names = [job.name for job in jobs if job.conclusion not in ("success", "skipped")]
        if run.conclusion != "success" and not names:
            return sorted(self._stages)  # No job accounts for the failure, so any stage may have caused it.
        names = [name for name in names if not self._checkout.adapter.builds_nothing(name)]
        return sorted({stage for name in names for stage in _stages_of_job(self._planner.program, self._stages, name)})

    def _store(self, baseline: Baseline, platform: str) -> Lacks:
        # The store is where the rules would have put it for that push.
        push = {"event": "push", "repository": baseline.repository, "sha": baseline.sha, "run_id": baseline.run_id}
        earlier = self._planner.evaluate(self._facts.changing(**push, fork=False, labels=[], changed_paths=None))
        bucket_url, prefix = store_of(earlier, platform)
        if not bucket_url:
            raise ServiceError("the rules give no reuse.bucket_url to look for files in")
        return self._checkout.adapter.store(earlier, platform, list_folder(bucket_url, prefix))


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
