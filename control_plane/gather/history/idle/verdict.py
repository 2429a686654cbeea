"""Waits, for the gate of an idle run, until its twin has ended, and gives the verdict of the twin's gate."""

from dataclasses import dataclass

from control_plane.clients.github import RateLimited
from control_plane.clients.github_models import Run
from control_plane.errors import ServiceError
from control_plane.gather.history.idle.other_runs import NoTwin, OtherRuns
from control_plane.gather.history.idle.timer import Timer
from control_plane.gather.history.record_name import RunRole, Work

MAX_PAUSE_SECONDS = 120  # So a gate that waits for hours asks 30 times in each, of the repository's 1,000.
RATE_LIMIT_PAUSE_SECONDS = 60  # The least that GitHub asks for.
MAX_FAILURES = 5  # In a row.
_REDO = "re-run all jobs of this run to do the work here"


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an idle run's gate repeats. With no problem, it passes."""

    run_id: int | None
    problem: str = ""


def wait_for_verdict(others: OtherRuns, plan_digest: str, minutes: float) -> Verdict:
    """Return the verdict for this idle run's plan. Raise NoTwin, or ServiceError if GitHub cannot be asked."""
    watcher = _TwinWatcher(others, plan_digest)
    timer = Timer(60 * minutes)
    failures = 0
    while True:
        try:
            twin = watcher.current_twin()
            if twin.has_ended:
                return _verdict_of(twin, others)
            failures = 0
            obstacle = f"run {twin.id} has not ended"
        except RateLimited as error:
            obstacle = str(error)
            timer.pause(max(error.seconds, RATE_LIMIT_PAUSE_SECONDS))
        except ServiceError as error:
            obstacle = str(error)
            failures += 1
            if failures == MAX_FAILURES or error.status in (401, 403):
                raise
        if timer.is_up:
            problem = f"after {minutes:g} minutes, {obstacle}; re-run this job when the work is done"
            return Verdict(run_id=watcher.twin_id, problem=problem)
        timer.pause(min(1 + timer.elapsed_seconds / 4, MAX_PAUSE_SECONDS))


class _TwinWatcher:
    """Follows the work from run to run. While the twin is under way, each look costs one request."""

    def __init__(self, others: OtherRuns, plan_digest: str) -> None:
        self._others = others
        self._plan_digest = plan_digest
        self._twin: Run | None = None

    @property
    def twin_id(self) -> int | None:
        return self._twin.id if self._twin else None

    def current_twin(self) -> Run:
        if self._twin is None or self._others.has_ended(self._twin):
            # Search again, since the twin may have been cancelled, or re-run with other labels.
            self._twin = self._search()
        return self._twin

    def _search(self) -> Run:
        work = self._own_work()
        self._others.forget_records()
        for run in self._others.newest_first():
            if self._others.does_work(run, work):
                return run
        raise NoTwin(f"the run that had this work was cancelled, planned anew or lost its record; {_REDO}")

    def _own_work(self) -> Work:
        """Take this run's work from its record. The gate has no checkout to see what the workflow reads."""
        for record in self._others.own_records():
            if record.role == RunRole.IDLE and record.work.plan == self._plan_digest:
                return record.work
        raise NoTwin(f"this run has no record to say which work it left to another; {_REDO}")


def _verdict_of(twin: Run, others: OtherRuns) -> Verdict:
    results = {job.conclusion for job in others.jobs(twin) if job.is_named(others.gate_name)}
    if results == {"success"}:
        return Verdict(run_id=twin.id)
    if results <= {"skipped"}:
        problem = f"run {twin.id} ran no job named {others.gate_name}; give its name with --name, or {_REDO}"
    else:
        problem = f"the gate of run {twin.id} failed; when a re-run of that run passes, re-run this job"
    return Verdict(run_id=twin.id, problem=problem)
