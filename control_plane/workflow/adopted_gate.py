"""Judges a run of an adopted workflow, whose jobs have guards and conditions of their own."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from control_plane.actions.guarded_jobs import needs_graph
from control_plane.workflow.gate import Finding, gate
from control_plane.workflow.results import Share, jobs_of
from control_plane.workflow.skips import AdoptedRun, Cause, Skip


def adopted_gate(run: AdoptedRun, skips: Mapping[str, Skip], ignored: Collection[str]) -> list[Finding]:
    """Return a finding for each job group, and for each job that belongs to none. Each says why a job was skipped."""
    shares: dict[str, list[Share]] = {group: [] for group in run.plan.jobs}
    for job in run.jobs.values():
        if job.id in run.needs and run.group_of(job):
            shares[run.group_of(job)].append(Share(job=job.id))

    findings = []
    for finding in gate(run.plan, run.needs, shares, ignored, explained=skips):
        decision = run.plan.jobs.get(finding.name) if finding.planned else None
        if decision is None:
            findings.append(_with_skips(finding, [finding.name], skips))
        elif decision.action != "run" or not decision.required or finding.name in ignored:
            findings.append(finding)
        elif shares[finding.name]:
            findings.append(_with_skips(finding, jobs_of(shares[finding.name]), skips))
        else:
            findings.append(replace(finding, problem=f"no job in the gate's `needs` has its guard; {run.fix}"))
    return findings


def has_left_out(run: AdoptedRun, skips: Mapping[str, Skip], gate_job: str) -> bool:
    """Tell whether the plan kept a job from starting that the gate, or a job which needs the gate, waits for."""
    graph = needs_graph(run.jobs)
    followers = graph.reversed().neighbours([gate_job])
    awaited = graph.closure([*run.needs, *graph.neighbours(followers)])
    return any(skips[job].cause is Cause.PLAN for job in awaited if job in skips)


def _with_skips(finding: Finding, jobs: list[str], skips: Mapping[str, Skip]) -> Finding:
    """Add to a finding why its jobs were skipped."""
    problems = []
    notes = []
    for job in jobs:
        if job not in skips:
            continue
        why = skips[job].why if job == finding.name else f"{job}: {skips[job].why}"
        if skips[job].cause is Cause.LOST:
            problems.append(why)
        else:
            notes.append(why)
    return replace(finding, problem=finding.problem or "; ".join(problems), note="; ".join(notes) or finding.note)
