"""Reads other runs from GitHub: first as the list of runs shows them, and then with their records and jobs."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any
from urllib.parse import quote

from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Job, Run
from control_plane.errors import InputError, ServiceError
from control_plane.gather.history.ledger_limits import check_ledger
from control_plane.gather.history.records import StoredRecord, list_records, of_attempt, read_record
from control_plane.model.evidence import EarlierRun, Ledger, ListedJob, ListedRecord, RunId, RunRole

MAX_LISTED = 100  # One page.
MAX_LOOKED_THROUGH = 1_000  # GitHub gives no more of a filtered list.


class RunReader:
    """Asks GitHub about runs. It judges none of them."""

    def __init__(self, api: GitHub) -> None:
        self._api = api
        self._ledgers: dict[int, Ledger | None] = {}  # By the id of the artifact, which never changes.
        self._lists: dict[tuple[Any, ...], list[EarlierRun]] = {}
        self._read: dict[RunId, EarlierRun] = {}

    def listed(self, repository: str, workflow: str, until: datetime | None = None, **filters: str) -> list[EarlierRun]:
        """Return a workflow's last runs, the newest first. `until` leaves out those that were created later."""
        path = f"/repos/{repository}/actions/workflows/{quote(workflow, safe='')}/runs"
        if until:
            filters["created"] = f"<={until.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        runs = islice(self._api.pages(Run, path, "workflow_runs", **filters), MAX_LOOKED_THROUGH)
        in_time = (run for run in runs if until is None or run.created_at <= until)
        found = {run.id: run for run in islice(in_time, MAX_LISTED)}
        newest_first = sorted(found.values(), key=lambda run: (run.created_at, run.id), reverse=True)
        return [_as_earlier(run, repository, workflow) for run in newest_first]

    def pushes(self, repository: str, workflow: str, branch: str, until: datetime | None) -> list[EarlierRun]:
        """Return the last pushes to a branch. GitHub is asked only once, however many want to know."""
        key = (repository, workflow, branch, until)
        if key not in self._lists:
            self._lists[key] = self.listed(repository, workflow, until, branch=branch, event="push")
        return self._lists[key]

    def one(self, repository: str, run_id: str) -> EarlierRun:
        """Return one run as a list would show it, but for its workflow."""
        return _as_earlier(self._api.get(Run, f"/repos/{repository}/actions/runs/{run_id}"), repository, "")

    def read_once(self, earlier: EarlierRun) -> EarlierRun:
        """Return a run with its record and its jobs, or with the reason why GitHub does not give them."""
        if earlier.run not in self._read:
            try:
                self._read[earlier.run] = self.read(earlier)
            except ServiceError as error:
                self._read[earlier.run] = earlier.model_copy(update={"is_read": True, "problem": str(error)})
        return self._read[earlier.run]

    def read(self, earlier: EarlierRun, *, with_ledger: bool = True) -> EarlierRun:
        """Return a run as it is now, with its records and its jobs. Raise ServiceError."""
        repository = earlier.run.repository
        stored = of_attempt(list_records(self._api, repository, int(earlier.run.id)))
        stored = [record for record in stored if record.name.role != RunRole.SHADOW]
        current = [record for record in stored if not record.expired]
        found: dict[str, Any] = {"is_read": True, "records": [_as_listed(record) for record in current]}
        if stored and not current:
            found["problem"] = "its record has expired"

        # Without a record of work, the jobs of a run say nothing, and a large run has many pages of them.
        if not any(record.is_working for record in found["records"]):
            return earlier.model_copy(update=found)
        if with_ledger and len(current) == 1:
            try:
                found["ledger"] = self._ledger(repository, current[0])
            except InputError as error:
                return earlier.model_copy(update=found | {"problem": str(error)})
        return earlier.model_copy(update=found | {"jobs": self._jobs(earlier.run)})

    def _ledger(self, repository: str, stored: StoredRecord) -> Ledger | None:
        if stored.id not in self._ledgers:
            ledger = read_record(self._api, repository, stored, "its record").ledger
            if ledger:
                check_ledger(ledger, stored.made_at, "its record")
            self._ledgers[stored.id] = ledger
        return self._ledgers[stored.id]

    def _jobs(self, run: RunId) -> list[ListedJob]:
        path = f"/repos/{run.repository}/actions/runs/{run.id}/jobs"
        jobs = []
        for job in self._api.pages(Job, path, "jobs", filter="latest"):
            listed = ListedJob(
                name=job.name,
                conclusion=job.conclusion or "",
                started_at=job.started_at,
                completed_at=job.completed_at,
                url=job.html_url or "",
            )
            jobs.append(listed)
        return jobs


def _as_earlier(run: Run, repository: str, workflow: str) -> EarlierRun:
    run_id = RunId(
        id=str(run.id),
        attempt=run.run_attempt,
        repository=repository,
        event=run.event,
        sha=run.head_sha,
        created_at=run.created_at,
    )
    return EarlierRun(
        run=run_id,
        workflow=workflow,
        branch=run.head_branch or "",
        source=run.head_repository.full_name if run.head_repository else "",
        started_at=run.last_start,
        conclusion=(run.conclusion or "unknown") if run.has_ended else "",
        url=run.html_url,
    )


def _as_listed(record: StoredRecord) -> ListedRecord:
    return ListedRecord(role=record.name.role, work=record.name.work, made_at=record.made_at)
