"""Decides whether the summary jobs of an adopted workflow stand aside, and what that would lose.

A summary job may fail for a need that the plan left out. So it is skipped then, and the gate's verdict takes its place.
GitHub counts that as a pass, which is right only if the job had no other cause to fail.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from control_plane.actions.alls_green import allowed_failures, allowed_skips
from control_plane.actions.evaluate import CannotTell, PartlyKnown, Scope
from control_plane.actions.expressions import ExpressionError
from control_plane.actions.guarded_jobs import GuardedJob, needs_graph
from control_plane.model.graph import Graph
from control_plane.workflow.gate import Finding
from control_plane.workflow.generate.parts import GATE
from control_plane.workflow.skips import AdoptedRun, Cause, Skip, own_skip, scope_of


def summary_jobs(jobs: Mapping[str, GuardedJob]) -> list[GuardedJob]:
    return [job for job in jobs.values() if job.is_summary]


def judged_by_summaries(jobs: Mapping[str, GuardedJob]) -> dict[str, str]:
    """Return each job before the gate whose failure a summary job would report, with that summary job."""
    from_the_gate_on = needs_graph(jobs).reversed().closure([GATE])
    judged: dict[str, str] = {}
    for summary in summary_jobs(jobs):
        may_fail = allowed_failures(summary.node)
        for need in summary.needs:
            if need not in from_the_gate_on and need.lower() not in may_fail:
                judged.setdefault(need, summary.id)
    return judged


def unrequired_but_judged(job_id: str, group: str, summary: str) -> str:
    """Describe the fault that a summary job judges a job which the gate does not."""
    cause = f"{summary} judges {job_id} and the gate does not, so its failure is lost whenever {summary} stands aside"
    return f"{cause}; require the group {group} and run `adopt` again, or take {job_id} out of the `needs` of {summary}"


def jobs_left_out(run: AdoptedRun, skips: Mapping[str, Skip]) -> list[str]:
    """Return the jobs that the plan kept from starting, of those that a summary job, or else the gate, waits for."""
    summaries = [job.id for job in summary_jobs(run.jobs)]
    edges = {job.id: job.needs for job in run.jobs.values() if job.id != GATE}
    awaited = Graph(edges).closure(summaries or run.needs)
    return [job for job in awaited if job in skips and skips[job].cause is Cause.PLAN]


def summaries_that_must_run(run: AdoptedRun, skips: Mapping[str, Skip]) -> Iterator[Finding]:
    """Yield a note for each summary job that may refuse a skip by the workflow's own conditions.

    That is how a workflow holds back a pull request whose tests wait for a label, or until it is no draft.
    """
    for summary in summary_jobs(run.jobs):
        allowed = allowed_skips(summary.node, scope_of(run, summary, run.contexts[0], skips))
        for need in summary.needs:
            is_own_skip = need in skips and skips[need].cause is Cause.OWN
            if is_own_skip and not run.is_left_out(run.jobs[need]) and need.lower() not in allowed:
                note = f"it judges this run itself, since it may refuse that the workflow skipped {need}"
                yield Finding(name=summary.id, planned="", actual="not started", note=note)
                break


def lost_with_summaries(run: AdoptedRun, skips: Mapping[str, Skip], left_out: str) -> Iterator[Finding]:
    """Yield a problem for each planned job that is skipped if the summary jobs stand aside for the job `left_out`."""
    summaries = [job.id for job in summary_jobs(run.jobs)]
    skipped = {summary.lower(): {"result": "skipped", "outputs": {}} for summary in summaries}
    without_summaries = Scope(contexts={"needs": PartlyKnown(name="needs", known=skipped)}, statuses={"success": False})
    graph = needs_graph(run.jobs)
    followers = graph.reversed().closure(summaries)
    known_skips = dict(skips)
    for job_id in graph.order():
        job = run.jobs[job_id]
        if job_id in run.needs or job_id in known_skips or job.is_summary:
            continue
        with suppress(CannotTell, ExpressionError):
            skip = own_skip(run, job, known_skips)
            if skip:
                known_skips[job_id] = skip
                continue
        if job.condition.group and job_id in followers and job.is_skipped_in(without_summaries):
            cause = f"it would be lost with its summary job, since the plan left out {left_out}"
            fix = f"add the group of {left_out} to jobs.{job.condition.group}.needs in the pack"
            yield Finding(name=job_id, planned="run", actual="not started", problem=f"{cause}; {fix}")
