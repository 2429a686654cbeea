"""Judges whether a run may stay idle, because another run of the same commit, its twin, does the very same work.

A run relies only on one whose record says that it works, so two runs never rely on each other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from control_plane.actions.job_names import JobName
from control_plane.model.digests import digest_of
from control_plane.model.evidence import EarlierRun, ListedJob, ListedRecord, RunRole, Work
from control_plane.model.phases import Policy
from control_plane.model.states import ReuseMode, SavingMode
from control_plane.planning.optimize.trust import has_expired, setup_that_made

PLANNING_TIME = timedelta(minutes=5)  # A run that has no record after this long is stuck, or will leave none.
SAME_MOMENT = timedelta(seconds=10)  # The ids of runs that start within this time say nothing of their order.


@dataclass(frozen=True, kw_only=True)
class Seeker:
    """The run that looks for a twin."""

    run_id: str
    event: str
    commit: str  # The head of its pull request.
    source: str  # The repository that the commit came from.
    work: Work
    setup_job: str  # A pattern for its name.
    gate_job: str

    def may_be_twin(self, other: EarlierRun) -> bool:
        """Tell whether GitHub lists a run for the very same code, which can then claim no more than this run can."""
        is_same_change = other.run.event == self.event and other.run.sha == self.commit
        is_same_source = bool(other.source) and other.source.lower() == self.source.lower()
        return other.run.id != self.run_id and is_same_change and is_same_source


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """What one look at the other runs shows. With neither a twin nor a run to wait for, `why_none` says why."""

    twin: EarlierRun | None = None
    awaited: EarlierRun | None = None  # It has no record yet, and may turn out to be the twin or to replace it.
    why_none: str = ""


def proof_policy(policy: Policy) -> str:
    """Hash what a run may take from earlier runs. Twins are compared before any proof, which a label can forbid."""
    skipped_if_passed = {}
    for group, setting in policy.skip_passed.items():
        if setting.mode is SavingMode.APPLY:
            skipped_if_passed[group] = setting.is_own

    reuse = policy.reuse
    if reuse.mode is not ReuseMode.APPLY:
        return digest_of([skipped_if_passed])
    source = [reuse.repository, reuse.branch, reuse.workflow, reuse.variant]
    limits = [sorted(reuse.rebuild), reuse.max_age_hours, reuse.commit_history]
    return digest_of([skipped_if_passed, source, limits])


def look_for_twin(seeker: Seeker, others: Iterable[EarlierRun], created_at: datetime, now: datetime) -> Sighting:
    """Judge the commit's other runs, the newest first. `created_at` is that of the seeker's own run."""
    still_planning = []
    has_seen_first_run = False
    for other in others:
        if does_work(seeker, other, now):
            return Sighting(twin=other)

        records = _records_in_force(seeker, other)
        has_seen_first_run |= bool(records) or created_at - other.run.created_at > SAME_MOMENT
        if other.has_ended:
            continue
        is_older = int(other.run.id) < int(seeker.run_id)
        if is_older and any(record.is_working and record.work != seeker.work for record in records):
            # Its jobs cancel those of earlier runs, and its gate would have the last word.
            return Sighting(why_none=f"run {other.run.id} is under way with other work")
        if is_planning(seeker, other, now):
            if is_older:
                return Sighting(awaited=other)
            still_planning.append(other)

    # Some run brought this commit, and never waits. If no other has planned or came first, it has a later id.
    if not has_seen_first_run:
        for other in still_planning:
            if other.run.created_at - created_at <= SAME_MOMENT:
                return Sighting(awaited=other)
    return Sighting(why_none="no other run has done this work for this commit, or is doing it")


def is_planning(seeker: Seeker, other: EarlierRun, now: datetime) -> bool:
    """Tell whether a run has no record of its last attempt, and may yet leave one."""
    is_recent = now - other.started_at < PLANNING_TIME
    return is_recent and not other.has_ended and not _records_in_force(seeker, other)


def does_work(seeker: Seeker, other: EarlierRun, now: datetime) -> bool:
    """Say whether a run is doing the seeker's work, or has done it to the end. Work that failed counts as done."""
    if other.conclusion not in ("", "success", "failure") or has_expired(other.started_at, now):
        return False
    records = [record for record in _records_in_force(seeker, other) if record.work == seeker.work]
    if not any(record.is_working for record in records):
        return False
    may_have_stopped = all(record.role == RunRole.UNCHANGED for record in records)
    if other.has_ended and may_have_stopped and _ran_only_setup(other.jobs):
        return False
    return not _was_replaced(other.jobs, seeker.gate_job)


def has_passed_though_cancelled(seeker: Seeker, other: EarlierRun, now: datetime) -> bool:
    """Say whether a run's gate passed the seeker's work, so that the jobs which were cancelled are not required."""
    if has_expired(other.started_at, now) or gate_results(other, seeker.gate_job) != {"success"}:
        return False
    if not any(job.conclusion == "cancelled" for job in other.jobs):
        return False
    records = _records_in_force(seeker, other)
    return any(record.is_working and record.work == seeker.work for record in records)


def gate_results(run: EarlierRun, gate_job: str) -> set[str]:
    """Return how the jobs that have the gate's name ended. One that has not ended gives empty text."""
    return {job.conclusion for job in run.jobs if JobName(job.name).is_named(gate_job)}


def _records_in_force(seeker: Seeker, other: EarlierRun) -> list[ListedRecord]:
    """Return the records that say what a run is doing now. One that claims no work needs no setup job to vouch."""
    in_force = []
    for record in other.records:
        if not record.is_working or setup_that_made(record, other, seeker.setup_job):
            in_force.append(record)
    return in_force


def _ran_only_setup(jobs: Sequence[ListedJob]) -> bool:
    """Say whether a run stopped after its setup job, as one does whose workflow reads `plan_changed`."""
    started = [job for job in jobs if job.conclusion != "skipped"]
    return len(started) <= 1


def _was_replaced(jobs: Sequence[ListedJob], gate_job: str) -> bool:
    """Say whether another run cancelled these jobs. That also fails their gate, so its failure does not count."""
    was_cancelled = any(job.conclusion == "cancelled" for job in jobs)
    # When a leg of a matrix fails, its own run cancels the other legs.
    work_failed = any(job.conclusion == "failure" and not JobName(job.name).is_named(gate_job) for job in jobs)
    return was_cancelled and not work_failed
