"""Finds, for the setup step, the twin that lets this run stay idle.

A run relies only on one whose record says that it works, and waits for the records of older runs only. So two runs
never rely on each other, and never wait for each other.
"""

from datetime import UTC, datetime, timedelta

from control_plane.clients.deadline import within
from control_plane.clients.github_models import Run
from control_plane.gather.history.idle.other_runs import NoTwin, OtherRuns
from control_plane.gather.history.idle.timer import Timer
from control_plane.gather.history.record_name import Work

RECORD_WAIT_SECONDS = 180
DEADLINE_SECONDS = RECORD_WAIT_SECONDS + 60
MAX_PAUSE_SECONDS = 10
PLANNING_TIME = timedelta(minutes=5)  # A run that has been going for longer than this will leave no record.


class _StillPlanning(Exception):
    """An older run has no record yet, and may turn out to be the twin or to replace it."""

    def __init__(self, run: Run) -> None:
        self.run = run


def find_twin(others: OtherRuns, work: Work) -> int:
    """Return the id of the run that does this work. Raise NoTwin if there is none, or ServiceError."""
    return within(DEADLINE_SECONDS, "looking for another run", lambda: _wait_for_twin(others, work).id)


def _wait_for_twin(others: OtherRuns, work: Work) -> Run:
    timer = Timer(RECORD_WAIT_SECONDS)
    while True:
        try:
            return _newest_twin(others, work)
        except _StillPlanning as planning:
            if timer.is_up:
                raise NoTwin(f"run {planning.run.id} left no record within {RECORD_WAIT_SECONDS} seconds") from None
        timer.pause(min(1 + timer.elapsed_seconds / 2, MAX_PAUSE_SECONDS))


def _newest_twin(others: OtherRuns, work: Work) -> Run:
    """Return the newest run that does this work, unless a run that started after it stands in the way."""
    for run in others.newest_first():
        if others.does_work(run, work):
            return run
        if run.has_ended or run.id > others.own_id:
            continue
        records = others.records(run)
        if any(record.is_working and record.work != work for record in records):
            # Its jobs cancel those of earlier runs, and its gate would have the last word.
            raise NoTwin(f"run {run.id} is under way with other work")
        if not records and _may_still_plan(run):
            raise _StillPlanning(run)
    raise NoTwin("no other run has done this work for this commit, or is doing it")


def _may_still_plan(run: Run) -> bool:
    is_queued = run.status != "in_progress"
    return is_queued or datetime.now(UTC) - run.last_start < PLANNING_TIME
