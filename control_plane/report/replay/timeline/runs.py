"""Stands in for GitHub and the store: what they would say of one run at any moment. Every job passes."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

from control_plane.gather.event.setup_job import USUAL_SETUP_JOB
from control_plane.model.evidence import (
    EarlierRun,
    JobPattern,
    Ledger,
    ListedJob,
    ListedRecord,
    RunId,
    RunRole,
    StoreListing,
    Work,
)
from control_plane.model.facts import Facts
from control_plane.model.phases import Row
from control_plane.planning.optimize.why_runs import recorded_id
from control_plane.planning.planner import Evaluation
from control_plane.report.replay.timeline.commits import Commit

MINUTE = timedelta(minutes=1)
_WILDCARD = re.compile(r"[*?]|\[(?!!)(.)[^\]]*\]")


@dataclass(frozen=True, kw_only=True)
class Span:
    """When one row's jobs start, and when the last of them ends."""

    start: datetime
    end: datetime


@dataclass(frozen=True, kw_only=True)
class Spent:
    """What one run has used."""

    minutes: float = 0
    stage_builds: int = 0  # A stage counts once, however many platforms and targets it is built for.


class Schedule:
    """When each row of a plan runs, supposing that a runner is always free."""

    def __init__(self, plan: Evaluation, start: datetime) -> None:
        self.start = start
        self._costs = plan.costs
        self.spans: dict[Row, Span] = {}
        for row, minutes in plan.ready_minutes.items():
            end = start + minutes * MINUTE
            self.spans[row] = Span(start=max(start, end - plan.costs[row].longest * MINUTE), end=end)

        self.targets = plan.outline.targets.selected
        self.copied_at = {(copy.stage, copy.platform): copy.ready_at or start for copy in plan.reused.copies}
        self.end = max([start, *self.copied_at.values(), *(span.end for span in self.spans.values())])
        required = [span.end for row, span in self.spans.items() if plan.program.jobs[row.group].is_required]
        self.gate_end = max([start, *self.copied_at.values(), *required])

    def spent_until(self, moment: datetime) -> Spent:
        """Add up what the jobs have used by some moment."""
        minutes = 0.0
        stages = set()
        for row, span in self.spans.items():
            if span.end <= moment:
                minutes += self._costs[row].total.minutes
            elif span.start < moment:
                elapsed = (moment - span.start) / MINUTE
                minutes += sum(work.jobs * min(work.minutes or 0, elapsed) for work in self._costs[row].work)
            else:
                continue
            stages.add(row.stage)
        return Spent(minutes=minutes, stage_builds=len(stages - {""}))

    def store(self, platform: str, moment: datetime) -> StoreListing:
        """List the stages that are whole at some moment. Each is taken to serve this run's targets and no others."""
        whole_at = {stage: at for (stage, copied_on), at in self.copied_at.items() if copied_on == platform}
        for row, span in self.spans.items():
            if row.stage and row.platform == platform:
                whole_at[row.stage] = max(span.end, whole_at.get(row.stage, span.end))
        targets = list(self.targets.get(platform, ()))
        return StoreListing(stored={stage: targets for stage, at in whole_at.items() if at <= moment})


@dataclass(kw_only=True, eq=False)
class PlayedRun:
    """The run of one push. It has no schedule while it is pending, nor ever if another takes its place meanwhile."""

    name: str
    where: str
    # The planner repeats no phase for facts that it has seen, so these name no run and no commit. Only `id` does.
    facts: Facts
    id: RunId
    commit: Commit
    is_counted: bool
    schedule: Schedule | None = None
    ledger: Ledger | None = None
    replaced_by: "PlayedRun | None" = None  # The run that cancelled it.
    _views: dict[tuple[object, ...], EarlierRun] = field(default_factory=dict)
    _jobs: list[ListedJob] = field(default_factory=list)  # As they are once they have passed, the first to end first.
    _job_ends: list[datetime] = field(default_factory=list)

    @property
    def created_at(self) -> datetime:
        return self.id.created_at

    def start(self, schedule: Schedule, ledger: Ledger | None) -> None:
        self.schedule = schedule
        self.ledger = ledger

        spans = [(JobPattern(name=USUAL_SETUP_JOB), Span(start=schedule.start, end=schedule.start))]
        if ledger:
            patterns = {row.id: row.jobs for row in ledger.rows}
            for row, span in sorted(schedule.spans.items(), key=lambda item: item[1].end):
                spans += [(pattern, span) for pattern in patterns.get(recorded_id(row), ())]
        for pattern, span in spans:
            name = _name_that_fits(pattern.name)
            job = ListedJob(name=name, conclusion="success", started_at=span.start, completed_at=span.end)
            self._jobs += [job] * max(pattern.count, 1)
            self._job_ends += [span.end] * max(pattern.count, 1)

    def forget_record(self) -> None:
        """Free the memory of a run that is too far down the list to be read again."""
        self.ledger = None
        self._views = {}
        self._jobs = []
        self._job_ends = []

    def conclusion(self, now: datetime) -> str:
        """Return how the run has ended, or empty text."""
        if self.replaced_by:
            return "cancelled"
        if self.schedule and self.schedule.end <= now:
            return "success"
        return ""

    def store(self, platform: str, now: datetime) -> StoreListing:
        assert self.schedule is not None
        return self.schedule.store(platform, self._worked_until(now))

    def spent(self) -> Spent:
        """Add up what the run uses until it ends or is cancelled."""
        if self.schedule is None:
            return Spent()
        return self.schedule.spent_until(self._worked_until(self.schedule.end))

    def _worked_until(self, now: datetime) -> datetime:
        if self.replaced_by:
            return min(now, self.replaced_by.created_at)
        return now

    def listed(self, now: datetime) -> EarlierRun:
        """Return the run as GitHub's list of runs shows it."""
        conclusion = self.conclusion(now)
        if (conclusion,) not in self._views:
            facts = self.facts
            self._views[conclusion,] = EarlierRun(
                run=self.id,
                workflow=facts.workflow,
                branch=facts.head_ref or facts.base_ref,
                source="" if facts.fork else facts.repository,
                started_at=self.created_at,
                conclusion=conclusion,
            )
        return self._views[conclusion,]

    def read(self, now: datetime) -> EarlierRun:
        """Return the run with its record and its jobs. It is the same object until another job ends."""
        passed = bisect_right(self._job_ends, self._worked_until(now))
        state = (self.conclusion(now), passed)
        if state not in self._views:
            found: dict[str, object] = {"is_read": True}
            if self.schedule:
                record = ListedRecord(role=RunRole.WORKS, work=Work(plan=""), made_at=self.schedule.start)
                unfinished = [ListedJob(name=job.name, conclusion=self.conclusion(now)) for job in self._jobs[passed:]]
                found |= {"records": [record], "ledger": self.ledger, "jobs": self._jobs[:passed] + unfinished}
            self._views = {state: self.listed(now).model_copy(update=found)}
        return self._views[state]


@lru_cache(maxsize=4096)
def _name_that_fits(pattern: str) -> str:
    """Put a letter in place of each wildcard, and the first choice in place of each set."""
    return _WILDCARD.sub(lambda wildcard: wildcard[1] or "x", pattern)
