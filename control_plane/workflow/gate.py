"""Compares a run's results with its plan. GitHub counts a skipped job as a pass; this does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from control_plane.model.plan import JobGroupDecision, Plan
from control_plane.workflow.results import NO_PLAN, JobResult, Share, platforms_of


@dataclass(frozen=True)
class Finding:
    name: str
    planned: str
    actual: str
    problem: str = ""
    note: str = ""


def gate(
    plan: Plan | None, needs: Mapping[str, JobResult], shares: Mapping[str, list[Share]], ignored: Collection[str]
) -> list[Finding]:
    if plan is None:
        return [Finding("plan", "", "missing", NO_PLAN), *other_jobs(needs, ())]
    findings, tolerated = refusal(plan), _tolerated(plan, needs, shares)
    seen = {job: JobResult(result="success") if job in tolerated else result for job, result in needs.items()}
    for group, decision in plan.jobs.items():
        results = {share.job: needs[share.job].shown for share in shares[group] if share.job in needs}
        actual = ", ".join(result if job == group else f"{job}: {result}" for job, result in results.items())
        problem = _problem("skip" if group in ignored else decision.action, decision, shares[group], seen)
        note = "ignored" if group in ignored and decision.action == "run" else decision.reason
        if tolerated & results.keys():
            note = "it may fail, since all its rows have continue_on_error"
        findings.append(Finding(group, decision.action, actual or "no job", problem, note))
    return findings + other_jobs(needs, {share.job for own in shares.values() for share in own})


def refusal(plan: Plan) -> list[Finding]:
    """A plan can forbid a pass whatever the jobs do, so that a skipped draft never looks tested."""
    return [Finding("plan", "", "not tested", f"nothing was tested: {plan.gate_fails}")] if plan.gate_fails else []


def other_jobs(needs: Mapping[str, JobResult], judged: Collection[str]) -> list[Finding]:
    """Jobs of which the plan asks nothing. They may be skipped, but must not fail."""
    return [
        Finding(job, "", result.shown, "the job did not succeed; see its log" * result.failed, "not a job group")
        for job, result in needs.items()
        if job not in judged
    ]


def _tolerated(plan: Plan, needs: Mapping[str, JobResult], shares: Mapping[str, list[Share]]) -> set[str]:
    """The failed jobs that have no work but rows which may fail. A cancelled job is not among them."""
    lenient: set[str] = set()
    strict: set[str] = set()
    for group, decision in plan.jobs.items():
        if decision.action != "skip":
            may_fail = {str(row.get("continue_on_error")).lower() for row in decision.matrix} == {"true"}
            (lenient if may_fail else strict).update(share.job for share in shares[group])
    return {job for job in lenient - strict if job in needs and needs[job].result == "failure"}


def _problem(action: str, decision: JobGroupDecision, shares: list[Share], needs: Mapping[str, JobResult]) -> str:
    jobs = list(dict.fromkeys(share.job for share in shares))
    if any(needs[job].failed for job in jobs if job in needs):
        return "a job did not succeed; see its log"
    if action != "skip" and (absent := [job for job in jobs if job not in needs]):
        return f"--map names {', '.join(absent)}, which the gate's needs lack; correct one or the other"
    if action != "run":
        return ""
    covered = {share.platform for share in shares}
    lacking = [] if "" in covered else [platform for platform in platforms_of(decision) if platform not in covered]
    if not jobs or lacking:
        where = f" for {', '.join(lacking)}" if jobs else ""
        return f"it has no job{where}; add one to the gate's needs, or use --map or --ignore"
    if any(needs[job].result == "skipped" for job in jobs):
        return "it was planned but skipped; check its `if`, and the jobs that it needs"
    return ""
