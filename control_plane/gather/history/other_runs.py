"""Finds the run of a pull request that does the same work as this one, and waits for its verdict.

A run relies only on one whose record says that it works, and waits for the records of older runs only. So two runs
never rely on each other or wait for each other.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.clients.github_models import Job, Run
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.gather.event.payload import Payload, own_workflow
from control_plane.gather.history.record_file import UNCHANGED, WORKS, RecordName, work_id
from control_plane.gather.history.records import list_records, of_attempt

GATE = "gate"
RECORD_WAIT_SECONDS = 180
PLANNING_TIME = timedelta(minutes=5)  # A run that has been going for longer than this will leave no record.
MAX_PAUSE_SECONDS = 120  # So a gate that waits for hours asks 30 times in each, of the repository's 1,000.
MAX_FAILURES = 5


class _OwnRun(Answer):
    workflow_id: int


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an idle run's gate repeats. With no problem, it passes."""

    run_id: int | None
    problem: str = ""


class NoWorker(ControlPlaneError):
    """No other run can be relied on for the work."""


class OtherRuns:
    """The other runs of this workflow for this commit of the pull request."""

    def __init__(self, fingerprint: str, payload: Payload, environment: Environment, gate: str = GATE) -> None:
        self._api, self._payload, self._gate = GitHub(environment), payload, gate
        self._work, self._event = work_id(fingerprint, payload, environment), environment.event_name
        self._repository = environment.repository or payload.repository
        self._actions = f"/repos/{self._repository}/actions"
        self._workflow = own_workflow(environment.workflow_ref, self._repository)
        self._names: dict[tuple[int, datetime], list[RecordName]] = {}
        if not (own := environment.run_id).isdecimal() or not payload.head_sha:
            raise NoWorker("other runs cannot be looked up without GITHUB_RUN_ID and a pull request's payload")
        self._own = int(own)

    def worker(self) -> int:
        """For the setup step: the run that makes this one idle. Raises NoWorker with the reason if there is none."""
        for _ in _pauses(RECORD_WAIT_SECONDS, lambda waited: min(1 + waited / 2, 10)):
            run, is_planning = self._deciding_run()
            if not is_planning:
                return run.id
        raise NoWorker(f"run {run.id} left no record within {RECORD_WAIT_SECONDS} seconds")

    def _deciding_run(self) -> tuple[Run, bool]:
        """The newest run that does this work, or else one after it that is still planning, and which of the two."""
        for run in self._runs():
            if self._does_the_work(run):
                return run, False
            if run.has_ended or run.id > self._own:
                continue
            names = self._records(run)
            if any(name.role in (WORKS, UNCHANGED) and name.work != self._work for name in names):
                # Its jobs cancel those of earlier runs, and its gate would have the last word.
                raise NoWorker(f"run {run.id} is under way with another plan")
            if not names and (run.status != "in_progress" or datetime.now(UTC) - run.last_start < PLANNING_TIME):
                return run, True
        raise NoWorker("no other run has done this work for this commit, or is doing it")

    def verdict(self, minutes: float) -> Verdict:
        """For the gate: waits until the run that does the work has ended."""
        run, failures, state, end = None, 0, "", time.monotonic() + 60 * minutes
        for _ in _pauses(60 * minutes, lambda waited: min(1 + waited / 4, MAX_PAUSE_SECONDS)):
            try:
                if run is None or self._api.get(Run, f"{self._actions}/runs/{run.id}").has_ended:
                    # Looked up afresh, since the run may have been cancelled, or re-run with other labels.
                    self._names.clear()
                    run = next(filter(self._does_the_work, self._runs()), None)
                    if run is None or run.has_ended:
                        return self._verdict_of(run)
                failures, state = 0, f"run {run.id} has not ended"
            except RateLimited as error:
                state = str(error)
                time.sleep(min(max(error.seconds, 60), max(end - time.monotonic(), 0)))
            except ServiceError as error:
                failures, state = failures + 1, str(error)
                if failures == MAX_FAILURES or error.status in (401, 403):
                    raise
        problem = f"after {minutes:g} minutes, {state}; re-run this job when the work is done"
        return Verdict(run_id=run.id if run else None, problem=problem)

    def _verdict_of(self, run: Run | None) -> Verdict:
        redo = "re-run all jobs of this run to do the work here"
        if run is None:
            return Verdict(
                run_id=None,
                problem=f"the run that had this work was cancelled, planned anew or lost its record; {redo}",
            )
        results = {job.conclusion for job in self._jobs(run) if job.is_named(self._gate)}
        if results == {"success"}:
            return Verdict(run_id=run.id)
        if results <= {"skipped"}:
            return Verdict(
                run_id=run.id,
                problem=f"run {run.id} ran no job named {self._gate}; give its name with --name, or {redo}",
            )
        return Verdict(
            run_id=run.id, problem=f"the gate of run {run.id} failed; when a re-run of that run passes, re-run this job"
        )

    def _runs(self) -> list[Run]:
        """The last to start comes first. GitHub's word for where the code came from keeps other forks' runs out."""
        if not self._workflow:
            self._workflow = str(self._api.get(_OwnRun, f"{self._actions}/runs/{self._own}").workflow_id)
        path = f"{self._actions}/workflows/{quote(self._workflow, safe='')}/runs"
        wanted = (self._event, self._payload.head_sha, self._payload.source.lower())
        runs = [
            run
            for run in self._api.pages(Run, path, "workflow_runs", head_sha=self._payload.head_sha)
            if run.id != self._own
            and run.head_repository
            and (run.event, run.head_sha, run.head_repository.full_name.lower()) == wanted
        ]
        return sorted(runs, key=lambda run: (run.last_start, run.id), reverse=True)

    def _records(self, run: Run) -> list[RecordName]:
        if not self._names.get(key := (run.id, run.last_start)):
            records = of_attempt(list_records(self._api, self._repository, run.id))
            self._names[key] = [stored.name for stored in records if not stored.expired]
        return self._names[key]

    def _jobs(self, run: Run) -> list[Job]:
        return list(self._api.pages(Job, f"{self._actions}/runs/{run.id}/jobs", "jobs", filter="latest"))

    def _does_the_work(self, run: Run) -> bool:
        if run.has_ended and run.conclusion not in ("success", "failure"):
            return False
        roles = {name.role for name in self._records(run) if name.work == self._work}
        if not roles & {WORKS, UNCHANGED}:
            return False
        jobs = self._jobs(run)
        if run.has_ended and WORKS not in roles and sum(job.conclusion != "skipped" for job in jobs) <= 1:
            return False  # Its workflow reads `plan_changed`, and stopped after the setup job.
        # A run whose jobs another replaced ends as failed, because of its gate. A failed leg cancels the other legs.
        results = {job.conclusion for job in jobs if not (job.is_named(self._gate) and job.conclusion == "failure")}
        return "cancelled" not in results or "failure" in results


def _pauses(seconds: float, pause: Callable[[float], float]) -> Iterator[None]:
    """Yields at once, and then after each pause until the time is up. `pause` is given the time spent so far."""
    start = time.monotonic()
    yield
    while (waited := time.monotonic() - start) < seconds:
        time.sleep(min(pause(waited), seconds - waited))
        yield
