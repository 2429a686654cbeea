"""Asks GitHub about the other runs that this workflow has for this commit of a pull request."""

from datetime import datetime
from urllib.parse import quote

from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Job, Run
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError
from control_plane.gather.history.record_name import RecordName, RunRole, Work
from control_plane.gather.history.records import list_records, of_attempt
from control_plane.gather.payload.read import Payload, own_workflow

DEFAULT_GATE_NAME = "gate"


class NoTwin(ControlPlaneError):
    """No other run can be relied on for this run's work. The message says why."""


class OtherRuns:
    def __init__(self, payload: Payload, environment: Environment, gate_name: str = DEFAULT_GATE_NAME) -> None:
        self._api = GitHub(environment)
        self._payload = payload
        self._event = environment.event_name
        self._repository = environment.repository or payload.repository
        self._actions = f"/repos/{self._repository}/actions"
        self._workflow = own_workflow(environment.workflow_ref, self._repository)
        if not (environment.run_id.isdecimal() and self._workflow and payload.head_sha):
            needed = "GITHUB_RUN_ID, GITHUB_WORKFLOW_REF and a pull request's payload"
            raise NoTwin(f"other runs cannot be looked up without {needed}")
        self.own_id = int(environment.run_id)
        self.gate_name = gate_name
        # The key has the start of the run's attempt, because a re-run may plan again.
        self._known_records: dict[tuple[int, datetime], list[RecordName]] = {}

    def newest_first(self) -> list[Run]:
        """List the other runs, by the start of their last attempt."""
        path = f"{self._actions}/workflows/{quote(self._workflow, safe='')}/runs"
        runs = []
        for run in self._api.pages(Run, path, "workflow_runs", head_sha=self._payload.head_sha):
            is_same_change = run.event == self._event and run.head_sha == self._payload.head_sha
            # A record can claim anything, so GitHub's word for where the code came from keeps other forks out.
            if run.id != self.own_id and is_same_change and run.is_from(self._payload.source):
                runs.append(run)
        return sorted(runs, key=lambda run: (run.last_start, run.id), reverse=True)

    def has_ended(self, run: Run) -> bool:
        """Ask whether a run has ended by now."""
        return self._api.get(Run, f"{self._actions}/runs/{run.id}").has_ended

    def jobs(self, run: Run) -> list[Job]:
        return list(self._api.pages(Job, f"{self._actions}/runs/{run.id}/jobs", "jobs", filter="latest"))

    def own_records(self) -> list[RecordName]:
        """Return the names of the records that this run's own setup step left."""
        return self._list_records(self.own_id)

    def records(self, run: Run) -> list[RecordName]:
        """Return the names of another run's records. Once it has some, GitHub is not asked again."""
        key = (run.id, run.last_start)
        if not self._known_records.get(key):
            self._known_records[key] = self._list_records(run.id)
        return self._known_records[key]

    def forget_records(self) -> None:
        self._known_records.clear()

    def does_work(self, run: Run, work: Work) -> bool:
        """Say whether a run is doing this work, or has done it to the end. Work that failed counts as done."""
        if run.has_ended and run.conclusion not in ("success", "failure"):
            return False
        records = [record for record in self.records(run) if record.work == work and record.is_working]
        if not records:
            return False
        jobs = self.jobs(run)
        may_have_stopped = all(record.role == RunRole.UNCHANGED for record in records)
        if run.has_ended and may_have_stopped and _ran_only_setup(jobs):
            return False
        return not self._was_replaced(jobs)

    def _was_replaced(self, jobs: list[Job]) -> bool:
        """Say whether another run cancelled these jobs. That also fails their gate, so its failure does not count."""
        was_cancelled = any(job.conclusion == "cancelled" for job in jobs)
        # When a leg of a matrix fails, its own run cancels the other legs.
        work_failed = any(job.conclusion == "failure" and not job.is_named(self.gate_name) for job in jobs)
        return was_cancelled and not work_failed

    def _list_records(self, run_id: int) -> list[RecordName]:
        records = of_attempt(list_records(self._api, self._repository, run_id))
        return [record.name for record in records if not record.expired]


def _ran_only_setup(jobs: list[Job]) -> bool:
    """Say whether a run stopped after its setup job, as one does whose workflow reads `plan_changed`."""
    started = [job for job in jobs if job.conclusion != "skipped"]
    return len(started) <= 1
