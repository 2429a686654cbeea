"""Tells why each skipped job of an adopted workflow was skipped: by the plan, by its own `if`, or by a fault.

GitHub gives `skipped` for all three. So each job's own `if` is evaluated again, as if the plan had left nothing out
and nothing had failed. A job that would have started then is missing from the run.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from control_plane.actions.evaluate import CannotTell, Scope, Unknown, holds
from control_plane.actions.expressions import ExpressionError, parse
from control_plane.actions.guarded_jobs import GuardedJob, needs_graph
from control_plane.errors import clip
from control_plane.model.plan import Plan
from control_plane.workflow.generate.parts import SETUP
from control_plane.workflow.results import JobResult


class Cause(Enum):
    OWN = auto()  # The workflow would skip the job without any plan too.
    PLAN = auto()
    LOST = auto()


@dataclass(frozen=True, kw_only=True)
class Skip:
    cause: Cause
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class AdoptedRun:
    """A run of an adopted workflow, as its gate sees it."""

    path: str  # Of the workflow's file.
    jobs: Mapping[str, GuardedJob]
    may_skip_inside: Collection[str]  # The jobs that call a workflow which may skip its own jobs.
    plan: Plan
    needs: Mapping[str, JobResult]
    contexts: Sequence[Mapping[str, Any]]  # For each attempt so far, all that a condition may read besides `needs`.

    def group_of(self, job: GuardedJob) -> str:
        """Return the group that a job's guard reads. A job with no guard does the work of the group of its name."""
        wanted = (job.condition.group or job.id).lower()
        return next((group for group in self.plan.jobs if group.lower() == wanted), "")

    def above(self, job: GuardedJob) -> list[str]:
        """Return all the jobs that come before a job, the nearest first."""
        return list(needs_graph(self.jobs).closure(job.needs))

    def is_required(self, job: GuardedJob) -> bool:
        group = self.group_of(job)
        return not group or self.plan.jobs[group].required

    def is_left_out(self, job: GuardedJob) -> bool:
        group = self.group_of(job)
        return bool(job.condition.group and group) and self.plan.jobs[group].action != "run"

    @property
    def fix(self) -> str:
        return f"run `control-plane adopt {self.path}` again"


def find_skips(run: AdoptedRun) -> dict[str, Skip]:
    """Explain each job that the gate sees as skipped, and each other that the plan leaves out."""
    skips: dict[str, Skip] = {}
    for job_id in needs_graph(run.jobs).order():
        job = run.jobs[job_id]
        is_skipped = run.needs[job_id].result == "skipped" if job_id in run.needs else run.is_left_out(job)
        if is_skipped:
            skips[job_id] = _explain(run, job, skips)
    return skips


def own_skip(run: AdoptedRun, job: GuardedJob, skips: Mapping[str, Skip]) -> Skip | None:
    """Return the skip of a job whose own condition is false. Raise CannotTell or ExpressionError."""
    skipped_above = [other for other in run.above(job) if other in skips and skips[other].cause is Cause.OWN]
    # A re-run of failed jobs does not ask the others' conditions again.
    for contexts in run.contexts:
        scope = scope_of(run, job, contexts, skips)
        if not holds(job.condition.besides_guard(), scope):
            return Skip(cause=Cause.OWN, why=_why_false(job, scope, skipped_above))
    return None


def _explain(run: AdoptedRun, job: GuardedJob, skips: Mapping[str, Skip]) -> Skip:
    """Say why one job was skipped."""
    doubt = ""
    try:
        skip = own_skip(run, job, skips)
        if skip:
            return skip
    except (CannotTell, ExpressionError) as error:
        doubt = str(error)

    if run.is_left_out(job):
        return Skip(cause=Cause.PLAN)
    broken_guard = _fault_of_guard(run, job)
    if broken_guard:
        return Skip(cause=Cause.LOST, why=f"it was lost, since {broken_guard}; {run.fix}")
    for other in run.above(job):
        if _is_missing(other, run, skips):
            return _skipped_with(other, job, run, skips)
    if doubt:
        why = f"it was skipped, and the gate cannot tell whether its own `if` did that: {doubt}; {run.fix}"
        return Skip(cause=Cause.LOST, why=why)
    if job.id in run.may_skip_inside:
        return Skip(cause=Cause.OWN, why="the workflow that it calls skipped its jobs")
    why = "it was lost: nothing in its `if` or its needs skips it; if the run was cancelled, start it again"
    return Skip(cause=Cause.LOST, why=why)


def scope_of(run: AdoptedRun, job: GuardedJob, contexts: Mapping[str, Any], skips: Mapping[str, Skip]) -> Scope:
    """Return what a job's `if` would have read if every job that is missing from the run had succeeded."""
    above = run.above(job)
    unseen = [other for other in above if other not in run.needs and other not in skips]
    success: bool | Unknown = True
    failure: bool | Unknown = False
    if unseen:
        success = failure = _unseen(unseen[0])
    if any(skips[other].cause is Cause.OWN for other in above if other in skips):
        success = False
    needs = {need: _as_needed(need, run, skips) for need in job.needs}
    statuses = {"success": success, "failure": failure, "always": True, "cancelled": False}
    return Scope(contexts={**contexts, "needs": needs}, statuses=statuses)


def _as_needed(job_id: str, run: AdoptedRun, skips: Mapping[str, Skip]) -> Any:
    """Return a job's entry in the context `needs`."""
    if _is_missing(job_id, run, skips):
        return {"result": "success", "outputs": Unknown(f"{job_id} gave no outputs")}
    if job_id in skips:
        return {"result": "skipped", "outputs": {}}
    if job_id not in run.needs:
        return _unseen(job_id)
    return {"result": run.needs[job_id].result, "outputs": run.needs[job_id].outputs or {}}


def _unseen(job_id: str) -> Unknown:
    return Unknown(f"{job_id} is not in the gate's `needs`")


def _is_missing(job_id: str, run: AdoptedRun, skips: Mapping[str, Skip]) -> bool:
    """Tell whether a job was to succeed, for all that the workflow's own conditions say, and did not."""
    if job_id in skips:
        return skips[job_id].cause is not Cause.OWN
    return job_id in run.needs and run.needs[job_id].failed


def _why_false(job: GuardedJob, scope: Scope, skipped_above: list[str]) -> str:
    own = " ".join(job.condition.own.split())
    if skipped_above and not _is_false_alone(own, scope):
        return f"it was skipped with {skipped_above[0]}, which the workflow's own conditions skipped"
    return f"its own `if` is false: {clip(own, 200)}"


def _is_false_alone(own: str, scope: Scope) -> bool:
    try:
        return not holds(parse(own or "true"), scope)
    except CannotTell:
        return False


def _fault_of_guard(run: AdoptedRun, job: GuardedJob) -> str:
    if not job.condition.group:
        return ""
    if not run.group_of(job):
        return f"its guard reads {job.condition.group}, which is no job group of this workflow"
    if SETUP not in job.needs:
        return f"its guard reads the plan, and {SETUP} is not in its `needs`"
    return ""


def _skipped_with(other: str, job: GuardedJob, run: AdoptedRun, skips: Mapping[str, Skip]) -> Skip:
    """Explain the skip of a job that would have started if `other` had succeeded."""
    if other not in skips:
        return Skip(cause=Cause.LOST, why=f"it was skipped because {other} did not succeed")
    if skips[other].cause is Cause.LOST:
        return Skip(cause=Cause.LOST, why=f"it was skipped with {other}")
    group = run.group_of(job)
    if not group or run.plan.jobs[group].action != "run":
        return Skip(cause=Cause.PLAN, why=f"it was skipped with {other}, which the plan left out")
    needed = run.group_of(run.jobs[other]) or other
    why = f"it was lost, since the plan left out {other}; add {needed} to jobs.{group}.needs in the pack"
    return Skip(cause=Cause.LOST, why=why)
