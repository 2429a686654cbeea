"""Compares a run's results with its plan. GitHub counts a skipped job as a pass; this does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from control_plane.analysis.results import NO_PLAN, JobResult
from control_plane.engine.plan import Plan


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
        results = {job: needs[job].result or "no result" for job in jobs[group] if job in needs}
        actual = ", ".join(result if job == group else f"{job}: {result}" for job, result in results.items())
        problem = ""
        if set(results.values()) - {"success", "skipped"}:
            problem = "a job did not succeed; see its log"
        elif decision.action == "run" and group not in ignored:
            if absent := [job for job in jobs[group] if job not in needs]:
                problem = f"--map names {', '.join(absent)}, which the gate's needs lack; correct one or the other"
            elif not results:
                problem = "it has no job; add one to the gate's needs, or use --map or --ignore"
            elif "skipped" in results.values():
                problem = "it was planned but skipped; check its `if`, and the jobs that it needs"
        note = "ignored" if group in ignored and decision.action == "run" else decision.reason
        findings.append(Finding(group, decision.action, actual or "no job", problem, note))
    in_plan = {job for names in jobs.values() for job in names}
    for job, outcome in needs.items():
        if job not in in_plan:
            problem = "" if outcome.result in ("success", "skipped") else "the job did not succeed; see its log"
            findings.append(Finding(job, "", outcome.result or "no result", problem, "not a job group"))
    return findings
