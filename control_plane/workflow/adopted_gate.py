"""Judges a run of an adopted workflow, whose jobs have guards and conditions of their own."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from control_plane.model.graph import Graph
from control_plane.workflow.gate import Finding, gate
from control_plane.workflow.generate.parts import GATE
from control_plane.workflow.results import Share, jobs_of
from control_plane.workflow.skips import AdoptedRun, Cause, Skip, lost_without_summaries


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
    return findings + _lost_after_the_gate(run, skips)


def jobs_left_out(run: AdoptedRun, skips: Mapping[str, Skip]) -> list[str]:
    """Return the jobs that the plan kept from starting, of those that a summary job, or else the gate, waits for."""
    summaries = [job.id for job in run.jobs.values() if job.is_summary]
    edges = {job.id: job.needs for job in run.jobs.values() if job.id != GATE}
    awaited = Graph(edges).closure(summaries or run.needs)
    return [job for job in awaited if job in skips and skips[job].cause is Cause.PLAN]


def _lost_after_the_gate(run: AdoptedRun, skips: Mapping[str, Skip]) -> list[Finding]:
    """Return a finding for each planned job that will be skipped because its summary job stands aside."""
    left_out = jobs_left_out(run, skips)
    if not left_out:
        return []
    findings = []
    for job in lost_without_summaries(run, skips):
        cause = f"it would be lost with its summary job, since the plan left out {left_out[0]}"
        fix = f"add the group of {left_out[0]} to jobs.{run.jobs[job].condition.group}.needs in the pack"
        findings.append(Finding(name=job, planned="run", actual="not started", problem=f"{cause}; {fix}"))
    return findings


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
