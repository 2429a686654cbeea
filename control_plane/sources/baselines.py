"""Looks up earlier runs that stages could be copied from, and records what it finds as facts."""

import datetime
import fnmatch
import re
from collections.abc import Mapping
from itertools import islice
from urllib.parse import quote

from pydantic import AwareDatetime

from control_plane.engine.facts import Baseline, Facts
from control_plane.engine.paths import Change
from control_plane.engine.reuse import BaselineJudge
from control_plane.engine.run import Run
from control_plane.engine.scope import Scope
from control_plane.engine.values import fill, fill_url
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.sources.checkout import Checkout
from control_plane.sources.deadline import within
from control_plane.sources.github import Answer, GitHub
from control_plane.sources.github_changes import CutOff, as_diff, compare, compared_files
from control_plane.sources.s3 import list_folder

DEADLINE_SECONDS = 20
MAX_EXAMINED = 8
MAX_RECORDED = 20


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
    facts: Facts, judge: BaselineJudge, base: str, checkout: Checkout, environ: Mapping[str, str]
) -> Facts:
    """Never fails: whatever goes wrong becomes `baseline_error`, which means a full build."""
    try:
        if not base:
            raise ServiceError("git did not give the diff's exact base; check out the commit with fetch-depth: 2")
        lookup = _Lookup(GitHub(environ), judge, base, checkout, facts)
        return within(DEADLINE_SECONDS, "looking for a baseline", lookup.search)
    except ControlPlaneError as error:
        return facts.model_copy(update={"baseline_error": str(error)})
    except Exception as error:
        return facts.model_copy(update={"baseline_error": f"the look-up failed with {type(error).__name__}"})


class _Lookup:
    def __init__(self, api: GitHub, judge: BaselineJudge, base: str, checkout: Checkout, facts: Facts) -> None:
        self._api, self._judge, self._base, self._checkout, self._facts = api, judge, base, checkout, facts
        self._settings = judge.settings
        self._repo = f"/repos/{self._settings.repository}"

    def search(self) -> Facts:
        found: list[Baseline] = []
        best, examined = 0, 0
        for run, baseline in self._candidates():
            if self._judge.objection(baseline):
                found += [baseline] * (len(found) < MAX_RECORDED)
                continue
            baseline = self._with_changes(baseline)
            ceiling = self._judge.saving(self._judge.still_current(baseline, self._facts))
            if ceiling > best:
                baseline = self._with_contents(baseline, run)
                best = max(best, self._judge.saving(self._judge.offer(baseline, self._facts).stages))
            found.append(baseline)
            examined += 1
            # An older run has at least this one's changes between it and the base.
            if (ceiling <= best and baseline.ancestor) or examined == MAX_EXAMINED:
                break
        return self._facts.model_copy(update={"baselines": found})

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
            self._facts = self._facts.model_copy(update={"workflows": workflows})
        return baseline.model_copy(update={"changed_paths": paths})

    def _with_contents(self, baseline: Baseline, run: WorkflowRun) -> Baseline:
        stored = {platform: self._stored(baseline, platform) for platform in self._judge.run.active_platforms()}
        failed = []
        if run.conclusion != "success" and any(stored.values()):
            jobs = self._api.pages(_Job, f"{self._repo}/actions/runs/{run.id}/jobs", "jobs", filter="latest")
            names = [job.name for job in jobs if job.conclusion not in ("success", "skipped")]
            failed = sorted({stage for name in names for stage in _stages_of_job(self._judge.run, name)})
        return baseline.model_copy(update={"stored": stored, "failed_stages": failed})

    def _stored(self, baseline: Baseline, platform: str) -> dict[str, list[str]]:
        """Each stage that is whole in the store, with the targets it is there for."""
        run = self._judge.run
        reuse = run.rules.reuse
        assert reuse is not None
        if not reuse.bucket_url:
            raise ServiceError("the rules give no reuse.bucket_url to look for files in")
        # The store is where the rules would have put it for that push.
        push = self._facts.changing(event="push", repository=baseline.repository, fork=False, sha=baseline.sha)
        earlier = Run(run.rules, push, Change(known=False), "")
        earlier.scope["run_id"] = baseline.run_id
        scope = earlier.platforms[platform]
        names = list_folder(fill_url(reuse.bucket_url, scope), fill(reuse.prefix, scope))
        if run.rules.adapter == "therock":
            from control_plane.therock.store import stages_in_store

            return stages_in_store(self._checkout.root, names, platform, run)
        return _stages_by_pattern(earlier, names, platform)


def _stages_by_pattern(run: Run, names: list[str], platform: str) -> dict[str, list[str]]:
    found = {}
    for name, stage in run.stages.items():
        scopes = {target: run.target_scope(platform, target) for target in run.targets.on(platform)}
        whole = [
            target
            for target, scope in (scopes or {"": run.platforms[platform]}).items()
            if all(fnmatch.filter(names, fill(file, Scope({"stage": name}, {}, scope))) for file in stage.files)
        ]
        if stage.files and whole:
            found[name] = [target for target in whole if target]
    return found


def _stages_of_job(run: Run, name: str) -> list[str]:
    """Those that a job's name holds. One that builds or copies stages without naming any answers for all."""
    if named := [stage for stage in run.stages if _slug(stage) in _slug(name)]:
        return named
    groups = [group for group in run.rules.jobs if _slug(group) in _slug(name)]
    builds = bool(groups) and run.rules.jobs[max(groups, key=len)].per == "stage"
    return list(run.stages) if builds or re.search("-(stages?|prebuilt)-", _slug(name.rpartition("/")[2])) else []


def _slug(name: str) -> str:
    """So that the stage math-libs is found in the job "Linux / Stage - Math Libs (...)"."""
    return re.sub(r"[^a-z0-9]+", "-", f"-{name.lower()}-")
