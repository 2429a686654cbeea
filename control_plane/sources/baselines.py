"""Looks up earlier runs that stages could be copied from, and records what it finds as facts."""

import datetime
import fnmatch
import re
from collections.abc import Callable, Mapping
from functools import partial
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

Lacks = Callable[[str, str], str]  # From a stage and a target to a file that a store lacks, or "".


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
        stored, missing = {}, {}
        for platform in self._judge.run.active_platforms():
            stored[platform], missing[platform] = self._survey(platform, self._store(baseline, platform))
        failed = self._failed_stages(run) if any(stored.values()) else []
        return baseline.model_copy(update={"stored": stored, "missing": missing, "failed_stages": failed})

    def _survey(self, platform: str, lacks: Lacks) -> tuple[dict[str, list[str]], dict[str, str]]:
        """The targets that each stage is whole for, and a file that this run would miss of each other stage."""
        stored, missing = {}, {}
        for stage in self._judge.run.stages:
            gaps = {target: lacks(stage, target) for target in self._judge.run.targets.on(platform) or [""]}
            if not all(gaps.values()):
                stored[stage] = [target for target, file in gaps.items() if target and not file]
            wanted = self._judge.demand(stage).get(platform)
            if wanted is not None and (files := [gaps[target] for target in wanted or gaps if gaps[target]]):
                missing[stage] = files[0]
        return stored, missing

    def _failed_stages(self, run: WorkflowRun) -> list[str]:
        """A green run is read too, because continue-on-error hides a failed job."""
        jobs = self._api.pages(_Job, f"{self._repo}/actions/runs/{run.id}/jobs", "jobs", filter="latest")
        names = [job.name for job in jobs if job.conclusion not in ("success", "skipped")]
        if run.conclusion != "success" and not names:
            return sorted(self._judge.run.stages)  # No job accounts for the failure, so any stage may have caused it.
        return sorted({stage for name in names for stage in _stages_of_job(self._judge.run, name)})

    def _store(self, baseline: Baseline, platform: str) -> Lacks:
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
            from control_plane.therock.store import Store
            from control_plane.therock.topology import FILE, read_topology

            if (topology := read_topology(self._checkout.root, run.rules)) is None:
                raise ServiceError(f"the checkout has no {FILE} to say which files a stage makes")
            return Store(run, topology, platform, names).lacks
        return partial(_unmatched_file, earlier, platform, names)


def _unmatched_file(run: Run, platform: str, names: list[str], stage: str, target: str) -> str:
    if not (files := run.stages[stage].files):
        return f"those that stages.{stage}.files should name"
    scope = Scope({"stage": stage}, {}, run.target_scope(platform, target) if target else run.platforms[platform])
    patterns = (fill(file, scope) for file in files)
    return next((pattern for pattern in patterns if not fnmatch.filter(names, pattern)), "")


def _stages_of_job(run: Run, name: str) -> list[str]:
    """Those that a job's name holds. One that builds or copies stages without naming any answers for all."""
    if run.rules.adapter == "therock":
        from control_plane.therock.store import is_notification

        if is_notification(name):
            return []
    if named := [stage for stage in run.stages if _mentions(name, stage)]:
        return named
    groups = [group for group in run.rules.jobs if _mentions(name, group)]
    builds = bool(groups) and run.rules.jobs[max(groups, key=len)].per == "stage"
    copies = any(_mentions(name.rpartition(" / ")[2], word) for word in ("stage", "stages", "prebuilt"))
    return list(run.stages) if builds or copies else []


def _mentions(job: str, name: str) -> bool:
    """As whole words, however they are split: dctools-core is in "Linux / Stage - DC Tools Core"."""
    letters = "[^a-z0-9]*".join(re.findall("[a-z0-9]", name.lower()))
    return bool(re.search(f"(?<![a-z0-9]){letters}(?![a-z0-9])", job.lower()))
