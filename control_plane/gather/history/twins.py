"""Looks for a run's twin: for the setup step, which may then stay idle, and for the gate, which takes its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from control_plane.clients.deadline import within
from control_plane.clients.github import GitHub
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError
from control_plane.gather.history.earlier_runs import RunReader
from control_plane.gather.history.timer import Timer
from control_plane.gather.history.waiting import Pending, wait_until
from control_plane.gather.payload.read import Payload, own_workflow
from control_plane.model.evidence import EarlierRun, RunRole, Work
from control_plane.planning.optimize.twin import (
    Seeker,
    Sighting,
    does_work,
    gate_results,
    has_passed_though_cancelled,
    is_planning,
    look_for_twin,
)

DEFAULT_GATE_NAME = "gate"
RECORD_WAIT_SECONDS = 180
# A run with a later id may itself be waiting for this one, so this one gives up first.
LATER_RECORD_WAIT_SECONDS = 90
DEADLINE_SECONDS = RECORD_WAIT_SECONDS + 60
MAX_PAUSE_SECONDS = 10

_REDO = "re-run all jobs of this run to do the work here"


class NoTwin(ControlPlaneError):
    """No other run can be relied on for this run's work. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an idle run's gate repeats. With no problem, it passes."""

    twin: EarlierRun
    problem: str = ""


class Twins:
    """The other runs that this workflow has for this commit of a pull request."""

    def __init__(self, payload: Payload, environment: Environment, *, setup_job: str, gate_job: str) -> None:
        self._reader = RunReader(GitHub(environment))
        self._payload = payload
        self._event = environment.event_name
        self._own_id = environment.run_id
        self._repository = environment.repository or payload.repository
        self._workflow = own_workflow(environment.workflow_ref, self._repository)
        self._setup_job = setup_job
        self._gate_job = gate_job
        self._created_at = datetime.now(UTC)
        if not (self._own_id.isdecimal() and self._workflow and payload.head_sha):
            needed = "GITHUB_RUN_ID, GITHUB_WORKFLOW_REF and a pull request's payload"
            raise NoTwin(f"other runs cannot be looked up without {needed}")

    def find(self, work: Work) -> EarlierRun:
        """Return the run that does this work. Raise NoTwin if there is none, or ServiceError."""
        return within(DEADLINE_SECONDS, "looking for another run", lambda: self._wait_for_twin(work))

    def _wait_for_twin(self, work: Work) -> EarlierRun:
        timer = Timer(RECORD_WAIT_SECONDS)
        while True:
            sighting = self._look(work)
            if sighting.twin:
                return sighting.twin
            if not sighting.awaited:
                raise NoTwin(sighting.why_none)

            awaited_id = sighting.awaited.run.id
            seconds = RECORD_WAIT_SECONDS if int(awaited_id) < int(self._own_id) else LATER_RECORD_WAIT_SECONDS
            if timer.elapsed_seconds >= seconds:
                raise NoTwin(f"run {awaited_id} left no record within {seconds} seconds")
            timer.pause(min(1 + timer.elapsed_seconds / 2, MAX_PAUSE_SECONDS))

    def _look(self, work: Work) -> Sighting:
        others = self._others()
        return look_for_twin(self._seeker(work), self._read_each(others), self._created_at, datetime.now(UTC))

    def verdict(self, plan_digest: str, minutes: float, *, outlives_gate: bool) -> Verdict:
        """Wait until the twin of this idle run has a verdict. Raise NoTwin, TooLong or ServiceError.

        `outlives_gate` says that the work has jobs which are not required, so that a gate may end before its run.
        """
        twin: EarlierRun | None = None

        def ended_twin() -> EarlierRun | Pending:
            nonlocal twin
            # While the twin is under way, a look costs one request. After that, it may have been cancelled or re-run.
            if twin is None or self._may_have_verdict(twin, outlives_gate=outlives_gate):
                twin = self._search(self._own_work(plan_digest))
            if twin is None:
                return Pending("another run of this commit is still planning")
            if outlives_gate and self._has_gate_ended(twin):
                return twin
            return twin if twin.has_ended else Pending(f"run {twin.run.id} has not ended")

        return self._verdict_of(wait_until(ended_twin, minutes))

    def _may_have_verdict(self, twin: EarlierRun, *, outlives_gate: bool) -> bool:
        latest = self._reader.one(self._repository, twin.run.id)
        if latest.has_ended:
            return True
        return outlives_gate and self._has_gate_ended(self._reader.read(latest, with_ledger=False))

    def _has_gate_ended(self, twin: EarlierRun) -> bool:
        results = gate_results(twin, self._gate_job)
        return bool(results) and all(results)

    def _search(self, work: Work) -> EarlierRun | None:
        """Return the run that has the work, or None if one that is planning may take it over. Raise NoTwin."""
        seeker = self._seeker(work)
        now = datetime.now(UTC)
        is_any_planning = False
        for other in self._read_each(self._others()):
            if does_work(seeker, other, now) or has_passed_though_cancelled(seeker, other, now):
                return other
            is_any_planning |= is_planning(seeker, other, now)
        if is_any_planning:
            return None
        raise NoTwin(f"the run that had this work was cancelled, planned anew or lost its record; {_REDO}")

    def _own_work(self, plan_digest: str) -> Work:
        """Take this run's work from its record. The gate has no checkout to see what the workflow reads."""
        own_run = self._reader.one(self._repository, self._own_id)
        for record in self._reader.read(own_run, with_ledger=False).records:
            if record.role == RunRole.IDLE and record.work.plan == plan_digest:
                return record.work
        raise NoTwin(f"this run has no record to say which work it left to another; {_REDO}")

    def _verdict_of(self, twin: EarlierRun) -> Verdict:
        results = gate_results(twin, self._gate_job)
        if results == {"success"}:
            return Verdict(twin=twin)
        if results <= {"skipped"}:
            problem = f"run {twin.run.id} ran no job named {self._gate_job}; give its name with --name, or {_REDO}"
        else:
            problem = f"the gate of run {twin.run.id} failed; when a re-run of that run passes, re-run this job"
        return Verdict(twin=twin, problem=problem)

    def _seeker(self, work: Work) -> Seeker:
        return Seeker(
            run_id=self._own_id,
            event=self._event,
            commit=self._payload.head_sha,
            source=self._payload.source,
            work=work,
            setup_job=self._setup_job,
            gate_job=self._gate_job,
        )

    def _others(self) -> list[EarlierRun]:
        """List the commit's runs, by the start of their last attempt."""
        runs = self._reader.listed(self._repository, self._workflow, head_sha=self._payload.head_sha)
        for earlier in runs:
            if earlier.run.id == self._own_id:
                self._created_at = earlier.run.created_at
        seeker = self._seeker(Work(plan=""))
        others = [earlier for earlier in runs if seeker.may_be_twin(earlier)]
        return sorted(others, key=lambda earlier: (earlier.started_at, int(earlier.run.id)), reverse=True)

    def _read_each(self, others: list[EarlierRun]) -> Iterator[EarlierRun]:
        return (self._reader.read(other, with_ledger=False) for other in others)
