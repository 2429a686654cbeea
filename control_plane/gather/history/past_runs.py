"""Reads a workflow's finished runs: how long their jobs took, and the facts that they were planned from."""

import datetime
from collections.abc import Iterable
from itertools import islice
from typing import Any
from urllib.parse import quote

from pydantic import AwareDatetime

from control_plane.clients.github import Answer, GitHub
from control_plane.clients.github_models import GitObject, Job, Label, Run
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, unknown
from control_plane.gather.changes.github_changes import as_diff, compare
from control_plane.gather.event.pull_request import pull_request_facts
from control_plane.gather.history.records import list_records, of_attempt, read_record
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program


class UnknownFacts(Exception):
    """What a run was planned from cannot be found out. The message says why."""


class _Workflow(Answer):
    path: str


class _Head(Answer):
    ref: str
    sha: str


class _PullRequest(Answer):
    number: int
    head: _Head
    base: _Head
    created_at: AwareDatetime


class _IssueEvent(Answer):
    event: str
    created_at: AwareDatetime
    label: Label | None = None


class PastRuns:
    """Reads one repository's runs."""

    def __init__(self, repository: str, rules: Program, environment: Environment) -> None:
        self._repository = repository
        self._rules = rules
        self._environment = environment
        self._api = GitHub(environment)
        self._url = f"/repos/{repository}"
        # Both are by the number of a pull request, which has many runs.
        self._pull_requests: dict[int, dict[str, Any]] = {}
        self._events: dict[int, list[_IssueEvent]] = {}

    def workflows(self, named: Iterable[str]) -> list[str]:
        """Return the file names given, or else those of the pack's workflows that the repository has."""
        present = self._present_workflows()
        wanted = list(dict.fromkeys(name.removeprefix(WORKFLOW_FOLDER) for name in named))
        for name in wanted:
            if name not in present:
                raise InputError(f"{self._repository}: {unknown('workflow', name, present)}")
        if not wanted:
            wanted = [name for name in self._rules.workflows if name in present]
        if not wanted:
            has = ", ".join(present) or "none"
            raise InputError(f"Name the workflow that runs the pack with --workflow. {self._repository} has: {has}.")
        return wanted

    def _present_workflows(self) -> list[str]:
        try:
            workflows = list(self._api.pages(_Workflow, f"{self._url}/actions/workflows", "workflows"))
        except ServiceError as error:
            if error.status != 404:
                raise
            raise InputError(f"{self._repository} was not found; check --repo, or set GITHUB_TOKEN") from None
        # GitHub also lists workflows of its own, such as Dependabot's, which have no file.
        paths = [workflow.path for workflow in workflows if workflow.path.startswith(WORKFLOW_FOLDER)]
        return [path.removeprefix(WORKFLOW_FOLDER) for path in paths]

    def newest(self, workflow: str, count: int) -> list[Run]:
        """Return a workflow's last finished runs."""
        path = f"{self._url}/actions/workflows/{quote(workflow, safe='')}/runs"
        runs = self._api.pages(Run, path, "workflow_runs", status="completed", per_page=min(count, 100))
        # A run that ends between two pages pushes another onto both.
        by_id = {run.id: run for run in islice(runs, count)}
        return list(by_id.values())

    def jobs(self, run: Run) -> list[Job]:
        return list(self._api.pages(Job, f"{self._url}/actions/runs/{run.id}/jobs", "jobs"))

    def facts(self, run: Run, workflow: str) -> dict[str, Any]:
        """Return the facts that a run was planned from: its record's, or else as near as GitHub can tell today.

        A job's name leaves out some of what sets its length, such as a test level, so the run must be planned again.
        """
        recorded = self._recorded_facts(run)
        if recorded:
            return recorded
        facts = {
            "event": run.event,
            "workflow": workflow,
            "repository": self._repository,
            "sha": run.head_sha,
            "run_id": str(run.id),
            "date": run.created_at.isoformat(),
        }
        if run.event == "workflow_dispatch":
            raise UnknownFacts("it has no record, and GitHub does not keep the inputs of a dispatch")
        if run.event in PULL_REQUEST_EVENTS:
            return self._pull_request(run) | facts
        if run.event == "push":
            return facts | {"base_ref": run.head_branch} | self._last_commit(run)
        return facts

    def _recorded_facts(self, run: Run) -> dict[str, Any]:
        """Return the facts of the run's record. GitHub gives it only to a token, and a fork's is not trusted."""
        if not self._api.variable or not run.is_from(self._repository):
            return {}
        records = of_attempt(list_records(self._api, self._repository, run.id))
        if not records:
            return {}
        try:
            return read_record(self._api, self._repository, records[0], "its record").facts
        except InputError:
            return {}

    def _find_pull_request(self, run: Run) -> _PullRequest:
        """Find the run's pull request by its branch. Neither the run nor its commit lists that of a fork."""
        if run.head_repository is None:
            raise UnknownFacts("its fork has been deleted")
        owner = run.head_repository.full_name.partition("/")[0]
        found = self._api.pages(_PullRequest, f"{self._url}/pulls", state="all", head=f"{owner}:{run.head_branch}")
        # A branch's name may be used again, as `main` and `patch-1` are in forks.
        pulls = [pull for pull in found if pull.head.ref == run.head_branch and pull.created_at <= run.created_at]
        if not pulls:
            raise UnknownFacts("no pull request is from its branch any more")
        return max(pulls, key=lambda pull: (pull.head.sha == run.head_sha, pull.created_at))

    def _pull_request(self, run: Run) -> dict[str, Any]:
        """Return the facts of the run's pull request, with the labels and the files that it had then."""
        pull = self._find_pull_request(run)
        if pull.number not in self._pull_requests:
            reference = f"{self._repository}#{pull.number}"
            self._pull_requests[pull.number] = pull_request_facts(reference, self._rules, self._environment)
        today = self._pull_requests[pull.number]
        facts = today | {"labels": self._labels_at(run.created_at, pull.number, today["labels"])}
        if pull.head.sha == run.head_sha:
            return facts
        return facts | {"paths_cut_off": False, "warnings": []} | self._changes(pull.base.sha, run.head_sha)

    def _labels_at(self, time: datetime.datetime, number: int, today: Iterable[str]) -> list[str]:
        """Undo each change of a pull request's labels since that time."""
        if number not in self._events:
            self._events[number] = list(self._api.pages(_IssueEvent, f"{self._url}/issues/{number}/events"))
        labels = {name.lower() for name in today}
        for event in reversed(self._events[number]):
            if event.label is None or event.created_at <= time:
                continue
            if event.event == "labeled":
                labels.discard(event.label.name.lower())
            elif event.event == "unlabeled":
                labels.add(event.label.name.lower())
        return sorted(labels)

    def _last_commit(self, run: Run) -> dict[str, Any]:
        """Return the changes of a push's last commit. GitHub does not say where the push started."""
        history = self._api.pages(GitObject, f"{self._url}/commits", sha=run.head_sha, per_page=2)
        parent = next(islice(history, 1, 2), None)
        if parent is None:
            return {}
        return self._changes(parent.sha, run.head_sha)

    def _changes(self, base: str, head: str) -> dict[str, Any]:
        try:
            files = compare(self._api, self._repository, base, head).all_files()
        except CutOff as error:
            raise UnknownFacts(str(error)) from None
        return as_diff(files, self._rules.paths.submodules).as_facts()
