"""Compares a run's results with its plan. GitHub counts a skipped job as a pass; this does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from control_plane.model.plan import Plan
from control_plane.workflow.results import NO_PLAN, JobResult


@dataclass(frozen=True)
class Finding:
    name: str
    planned: str
    actual: str
    problem: str = ""
    note: str = ""


def gate(
    plan: Plan | None, needs: Mapping[str, JobResult], jobs: Mapping[str, list[str]], ignored: Collection[str]
) -> list[Finding]:
    findings = [] if plan else [Finding("plan", "", "missing", NO_PLAN)]
    for group, decision in plan.jobs.items() if plan else ():
        results = {job: needs[job].shown for job in jobs[group] if job in needs}
        actual = ", ".join(result if job == group else f"{job}: {result}" for job, result in results.items())
        excused = group in ignored and decision.action == "run"
        problem = _problem("skip" if group in ignored else decision.action, jobs[group], needs)
        findings.append(
            Finding(group, decision.action, actual or "no job", problem, "ignored" if excused else decision.reason)
        )
    in_plan = {job for names in jobs.values() for job in names}
    for job, outcome in needs.items():
        if job not in in_plan:
            problem = "the job did not succeed; see its log" if outcome.failed else ""
            findings.append(Finding(job, "", outcome.shown, problem, "not a job group"))
    return findings


def _problem(action: str, jobs: list[str], needs: Mapping[str, JobResult]) -> str:
    if any(needs[job].failed for job in jobs if job in needs):
        return "a job did not succeed; see its log"
    if action != "skip" and (absent := [job for job in jobs if job not in needs]):
        return f"--map names {', '.join(absent)}, which the gate's needs lack; correct one or the other"
    if action == "run" and not jobs:
        return "it has no job; add one to the gate's needs, or use --map or --ignore"
    if action == "run" and any(needs[job].result == "skipped" for job in jobs):
        return "it was planned but skipped; check its `if`, and the jobs that it needs"
    return ""
