"""The one set of rules that says which earlier runs, records and jobs may be believed.

Leaving out passed rows, copying stages, idle runs and the base of a push all ask here. Each rule returns its objection,
or None. docs/concepts/proof.md gives the reason for each.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from control_plane.actions.job_names import JobName
from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.evidence import EarlierRun, JobPattern, ListedJob, ListedRecord, RecordedRow
from control_plane.model.facts import Facts
from control_plane.model.phases import ReuseSettings
from control_plane.model.reasons import Reason, because
from control_plane.model.states import ReuseMode

MAX_AGE_HOURS = 72  # Not every input is in the tree: a runner's image and an unpinned dependency move too.


@dataclass(frozen=True, kw_only=True)
class Branch:
    """The pushes to one branch that one workflow ran for."""

    repository: str
    workflow: str
    name: str

    def holds(self, earlier: EarlierRun) -> bool:
        is_same_repository = earlier.run.repository.lower() == self.repository.lower()
        is_same_place = earlier.workflow == self.workflow and earlier.branch == self.name
        return earlier.run.event == "push" and is_same_repository and is_same_place


@dataclass(frozen=True, kw_only=True)
class Asker:
    """The run that wants to rely on others."""

    facts: Facts
    branches: tuple[Branch, ...] = ()
    is_called: bool = False  # It builds a caller's sources.
    created_at: datetime | None = None

    def may_share_pull_request_with(self, earlier: EarlierRun) -> bool:
        """Tell whether GitHub lists a run for this pull request's branch and workflow."""
        facts = self.facts
        if facts.event != "pull_request" or earlier.run.event != "pull_request" or self.is_called:
            return False
        return earlier.branch == facts.head_ref and earlier.workflow == facts.workflow


def asker_of(facts: Facts, reuse: ReuseSettings, *, is_called: bool) -> Asker:
    """Return the run with the branches that it may rely on: its own or its base, and that of its baselines."""
    branches = [Branch(repository=facts.repository, workflow=facts.workflow, name=facts.base_ref)]
    builds_the_same = reuse.workflow_variant in ("", reuse.variant)
    if reuse.mode in (ReuseMode.APPLY, ReuseMode.REPORT) and builds_the_same:
        workflow = reuse.workflow or facts.workflow
        branches.append(Branch(repository=reuse.repository, workflow=workflow, name=reuse.branch))
    named = [branch for branch in dict.fromkeys(branches) if branch.repository and branch.workflow and branch.name]
    created_at = facts.evidence.created_at if facts.evidence else None
    return Asker(facts=facts, branches=tuple(named), is_called=is_called, created_at=created_at)


Rule = Callable[[Asker, EarlierRun], Reason | None]


# What the list of runs shows


def is_another_run(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse this run's own earlier attempts. Whoever starts a run again wants its jobs to run."""
    if earlier.run.id == asker.facts.run_id:
        return because(reasons.IS_THIS_RUN)
    return None


def is_of_branch_or_own_pull_request(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Let a pull request read its base branch and itself. A branch never reads a pull request."""
    if any(branch.holds(earlier) for branch in asker.branches) or asker.may_share_pull_request_with(earlier):
        return None
    return because(reasons.NOT_OF_BRANCH, asker.facts.base_ref)


def has_the_repositorys_code(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a fork's run. Its branch can have any name, and its record can say anything."""
    if earlier.source.lower() != earlier.run.repository.lower():
        return because(reasons.FROM_OTHER_REPOSITORY, clip(earlier.source, 80) or "a deleted fork")
    return None


def is_not_for_a_fork(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Keep a fork's pull request to the runs of its base branch."""
    if asker.facts.fork and earlier.run.event != "push":
        return because(reasons.FORK_READS_BRANCH_ONLY)
    return None


def is_no_later_push(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Let a push that is run again see what its first attempt saw."""
    if asker.facts.event == "push" and asker.created_at and earlier.run.created_at > asker.created_at:
        return because(reasons.LATER_PUSH)
    return None


# What its record shows


def could_be_read(asker: Asker, earlier: EarlierRun) -> Reason | None:
    if earlier.problem:
        return because(reasons.UNREADABLE, clip(earlier.problem, 300))
    return None


def has_one_record(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a run with several plans, since nothing says which of them a job followed."""
    if not earlier.records:
        return because(reasons.NO_RECORD)
    if len(earlier.records) > 1:
        return because(reasons.SEVERAL_RECORDS)
    return None


def followed_its_plan(asker: Asker, earlier: EarlierRun) -> Reason | None:
    if not all(record.is_working for record in earlier.records):
        return because(reasons.DID_NO_WORK)
    return None


def has_keys(asker: Asker, earlier: EarlierRun) -> Reason | None:
    if earlier.ledger is None:
        return because(reasons.NO_LEDGER)
    return None


def was_recorded_by_setup(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a record that a later job replaced, or that is left from an attempt before the last setup."""
    if any(setup_that_made(record, earlier, asker.facts.setup_job) is None for record in earlier.records):
        return because(reasons.NOT_BY_SETUP)
    return None


def is_for_the_same_pull_request(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a run of another pull request from the same branch. GitHub's own list does not tell them apart."""
    if earlier.run.event == "push" or earlier.ledger is None:
        return None
    if (earlier.ledger.pr_number, earlier.ledger.base_ref) != (asker.facts.pr_number, asker.facts.base_ref):
        return because(reasons.OTHER_PULL_REQUEST)
    return None


def had_the_same_workflow_and_pack(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a run whose own code could have written any keys into its record, or called the build another way."""
    is_callers_own = asker.is_called and earlier.run.repository.lower() == asker.facts.repository.lower()
    if earlier.run.event == "push" and not is_callers_own:
        return None
    if earlier.control_changes is None:
        return because(reasons.CONTROL_UNKNOWN)
    if earlier.control_changes:
        return because(reasons.CONTROL_DIFFERS, clip(earlier.control_changes[0]))
    return None


def built_the_pushed_commit(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Refuse a caller's push that was asked to build other code than its own."""
    if earlier.ledger and earlier.ledger.caller_commit not in ("", earlier.run.sha):
        return because(reasons.OTHER_COMMIT_BUILT)
    return None


RULES_OF_LISTING: tuple[Rule, ...] = (
    is_another_run,
    is_of_branch_or_own_pull_request,
    has_the_repositorys_code,
    is_not_for_a_fork,
    is_no_later_push,
)
RULES_OF_RECORD: tuple[Rule, ...] = (
    could_be_read,
    has_one_record,
    followed_its_plan,
    has_keys,
    was_recorded_by_setup,
    is_for_the_same_pull_request,
    had_the_same_workflow_and_pack,
    built_the_pushed_commit,
)


def objection_to_listing(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Say why a run is not worth reading."""
    return _first_objection(RULES_OF_LISTING, asker, earlier)


def objection(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Say why a run that was read proves nothing."""
    return _first_objection((*RULES_OF_LISTING, *RULES_OF_RECORD), asker, earlier)


def objection_to_record(asker: Asker, earlier: EarlierRun) -> Reason | None:
    """Say why a run that a plan has already chosen to rely on no longer proves anything."""
    return _first_objection(RULES_OF_RECORD, asker, earlier)


def _first_objection(rules: Iterable[Rule], asker: Asker, earlier: EarlierRun) -> Reason | None:
    for rule in rules:
        found = rule(asker, earlier)
        if found:
            return found
    return None


def setup_that_made(record: ListedRecord, earlier: EarlierRun, setup_job: str) -> ListedJob | None:
    """Return the setup job that was running when a record was made. `setup_job` is a pattern for its name."""
    for job in earlier.jobs:
        if not (record.made_at and job.started_at and JobName(job.name).own_part.fits(setup_job)):
            continue
        if job.started_at <= record.made_at <= (job.completed_at or record.made_at):
            return job
    return None


def has_expired(date: datetime, now: datetime, max_age_hours: int = MAX_AGE_HOURS) -> bool:
    return now - date > timedelta(hours=max_age_hours)


# What its jobs show


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a row went in one run. With no objection, it passed."""

    jobs: Sequence[ListedJob] = ()
    objection: Reason | None = None
    is_open: bool = False  # It may yet pass in this attempt.


def outcomes(earlier: EarlierRun, rows: Sequence[RecordedRow]) -> list[Outcome]:
    """Judge each of the rows that a trusted run planned, by the jobs that GitHub lists."""
    names = tuple(job.name for job in earlier.jobs)
    places_by_row = []
    rows_per_job = [0] * len(names)
    for row in rows:
        places = [_places_that_fit(pattern.name, names) for pattern in row.jobs]
        places_by_row.append(places)
        for place in set().union(*places):
            rows_per_job[place] += 1

    found = []
    for row, places in zip(rows, places_by_row, strict=True):
        is_shared = any(rows_per_job[place] > 1 for of_pattern in places for place in of_pattern)
        jobs_by_pattern = [[earlier.jobs[place] for place in of_pattern] for of_pattern in places]
        found.append(outcome_of(earlier, row.jobs, jobs_by_pattern, is_shared=is_shared))
    return found


@lru_cache(maxsize=4096)
def _places_that_fit(pattern: str, names: tuple[str, ...]) -> tuple[int, ...]:
    """Find the names that fit a pattern. A replay asks for the same ones each time that it reads a run."""
    return tuple(place for place, name in enumerate(_job_names(names)) if name.fits(pattern))


@lru_cache(maxsize=64)
def _job_names(names: tuple[str, ...]) -> tuple[JobName, ...]:
    return tuple(map(JobName, names))


def outcome_of(
    earlier: EarlierRun, patterns: Sequence[JobPattern], jobs_by_pattern: Sequence[list[ListedJob]], *, is_shared: bool
) -> Outcome:
    """Judge one row by the jobs that fit each of its patterns. `is_shared` says that one fits another row too."""
    run_id = earlier.run.id
    jobs = [job for of_pattern in jobs_by_pattern for job in of_pattern]
    matches = list(zip(patterns, jobs_by_pattern, strict=True))
    if is_shared or any(0 < pattern.count < len(own) for pattern, own in matches):
        return Outcome(jobs=jobs, objection=because(reasons.JOB_IS_SHARED, run_id))

    for job in jobs:
        if job.conclusion not in ("", "success"):
            return Outcome(jobs=jobs, objection=because(reasons.JOB_ENDED_AS, run_id, clip(job.conclusion, 40)))

    is_whole = bool(matches) and all(len(own) >= max(pattern.count, 1) for pattern, own in matches)
    may_grow = any(pattern.count == 0 for pattern in patterns)
    if matches and not earlier.has_ended and (may_grow or not is_whole or not all(job.conclusion for job in jobs)):
        return Outcome(jobs=jobs, objection=because(reasons.JOB_NOT_ENDED, run_id), is_open=True)
    if not is_whole or not all(job.conclusion for job in jobs):
        return Outcome(jobs=jobs, objection=because(reasons.JOB_NOT_LISTED, run_id))
    if may_grow and earlier.conclusion not in ("success", "failure"):
        return Outcome(jobs=jobs, objection=because(reasons.JOBS_INCOMPLETE, run_id))

    if not all(_followed_the_plan(job, earlier.records) for job in jobs):
        return Outcome(jobs=jobs, objection=because(reasons.JOB_BEFORE_SETUP, run_id))
    return Outcome(jobs=jobs)


def _followed_the_plan(job: ListedJob, records: Iterable[ListedRecord]) -> bool:
    """Tell whether a job started after the plan was made. A re-run lists jobs that followed an earlier plan."""
    return all(job.started_at and record.made_at and job.started_at >= record.made_at for record in records)
