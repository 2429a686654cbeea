"""Judges a run of an adopted workflow, whose jobs have guards and conditions of their own."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from control_plane.actions.expressions import ANY_KEY, ExpressionError, references
from control_plane.actions.guarded_jobs import GuardedJob, needs_graph
from control_plane.gather.checkout.event_reads import expressions_of
from control_plane.workflow.gate import Finding, gate
from control_plane.workflow.generate.parts import GATE
from control_plane.workflow.results import Share, jobs_of
from control_plane.workflow.skips import AdoptedRun, Cause, Skip, find_skips
from control_plane.workflow.summary_jobs import (
    jobs_left_out,
    judged_by_summaries,
    lost_with_summaries,
    summaries_that_must_run,
    unrequired_but_judged,
)


@dataclass(frozen=True, kw_only=True)
class AdoptedVerdict:
    findings: list[Finding]
    left_out: bool = False  # The gate's output, on which the summary jobs stand aside.


def adopted_gate(run: AdoptedRun, ignored: Collection[str]) -> AdoptedVerdict:
    """Judge a run. The groups in `ignored` need not run here, but must not fail."""
    skips = find_skips(run)
    findings = [*_results(run, skips, ignored), *_jobs_outside(run, ignored)]
    left_out = jobs_left_out(run, skips)
    if not left_out:
        return AdoptedVerdict(findings=findings)
    must_run = list(summaries_that_must_run(run, skips))
    if must_run:
        return AdoptedVerdict(findings=findings + must_run)
    return AdoptedVerdict(findings=[*findings, *lost_with_summaries(run, skips, left_out[0])], left_out=True)


def _results(run: AdoptedRun, skips: Mapping[str, Skip], ignored: Collection[str]) -> list[Finding]:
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


def _jobs_outside(run: AdoptedRun, ignored: Collection[str]) -> Iterator[Finding]:
    """Yield a problem for each job that could fail beside a required check that passes, as a new job can."""
    judged = judged_by_summaries(run.jobs)
    from_the_gate_on = needs_graph(run.jobs).reversed().closure([GATE])
    for job in run.jobs.values():
        if job.id in from_the_gate_on or run.group_of(job) in ignored:
            continue
        if not run.is_required(job):
            if job.id in judged:
                problem = unrequired_but_judged(job.id, run.group_of(job), judged[job.id])
                yield Finding(name=job.id, planned="", actual="not judged", problem=problem)
        elif job.id not in run.needs and (job.id in judged or not _can_have_no_group(job)):
            problem = f"it is outside the gate, which would pass although it failed; {run.fix}"
            yield Finding(name=job.id, planned="", actual="not awaited", problem=problem)


def _can_have_no_group(job: GuardedJob) -> bool:
    """Tell whether a job reads all of `needs`. It then has no group to say whether it is required."""
    if job.condition.group:
        return False
    try:
        read = [reference for expression in expressions_of(job.node) for reference in references(expression)]
    except ExpressionError:
        return False
    return any(reference[:2] in (("needs",), ("needs", ANY_KEY)) for reference in read)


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
