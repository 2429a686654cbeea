"""Compares a run's results with its plan. GitHub counts a skipped job as a pass; this does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from control_plane.errors import clip
from control_plane.model.plan import JobGroupDecision, Plan, RowProof
from control_plane.model.proofs import ProofKind
from control_plane.workflow.results import NO_PLAN, JobResult, Share, jobs_of, platforms_of

_SUCCEEDED = JobResult(result="success")


@dataclass(frozen=True)
class Finding:
    """One line of the gate's table. The gate fails if any has a problem."""

    name: str
    planned: str
    actual: str
    problem: str = ""
    note: str = ""


def gate(
    plan: Plan | None,
    needs: Mapping[str, JobResult],
    shares: Mapping[str, list[Share]],
    ignored: Collection[str],
    *,
    explained: Collection[str] = (),
) -> list[Finding]:
    """Return a finding for each job group, and for each job that belongs to none.

    `shares` has the jobs of each group. The groups in `ignored` need not run here, but must not fail. The
    jobs in `explained` were skipped, and the caller judges that.
    """
    if plan is None:
        missing = Finding(name="plan", planned="", actual="missing", problem=NO_PLAN)
        return [missing, *other_jobs(needs, ())]

    tolerated = _tolerated_failures(plan, needs, shares)
    counted = dict(needs) | dict.fromkeys([*tolerated, *explained], _SUCCEEDED)
    findings = refusal(plan)
    judged: set[str] = set()
    for group, decision in plan.jobs.items():
        jobs = jobs_of(shares[group])
        judged.update(jobs)
        if not decision.required:
            actual = _results_of(group, jobs, needs) if jobs else "not awaited"
            findings.append(Finding(name=group, planned=decision.action, actual=actual, note="it is not required"))
            continue
        if tolerated.intersection(jobs):
            note = "it may fail, since all its rows have continue_on_error"
        elif group in ignored and decision.action == "run":
            note = "ignored"
        else:
            note = decision.reason
        finding = Finding(
            name=group,
            planned=decision.action,
            actual=_results_of(group, jobs, needs),
            problem=_problem(decision, shares[group], counted, is_ignored=group in ignored) or _lack_of_proof(decision),
            note=note,
        )
        findings.append(finding)
    return findings + other_jobs(needs, judged)


def refusal(plan: Plan) -> list[Finding]:
    """Return a finding if the plan forbids a pass whatever the jobs do, so that a skipped draft never looks tested."""
    if not plan.gate_fails:
        return []
    return [Finding(name="plan", planned="", actual="not tested", problem=f"nothing was tested: {plan.gate_fails}")]


def unrequired_jobs(plan: Plan, shares: Mapping[str, list[Share]]) -> set[str]:
    """Return the jobs that do only the work of groups which are not required."""
    required: set[str] = set()
    others: set[str] = set()
    for group, decision in plan.jobs.items():
        if decision.required:
            required.update(jobs_of(shares[group]))
        else:
            others.update(jobs_of(shares[group]))
    return others - required


def other_jobs(needs: Mapping[str, JobResult], judged: Collection[str]) -> list[Finding]:
    """Return a finding for each job of which the plan asks nothing. It may be skipped, but must not fail."""
    findings = []
    for job, result in needs.items():
        if job in judged:
            continue
        problem = "the job did not succeed; see its log" if result.failed else ""
        findings.append(Finding(name=job, planned="", actual=result.shown, problem=problem, note="not a job group"))
    return findings


def _results_of(group: str, jobs: list[str], needs: Mapping[str, JobResult]) -> str:
    """Describe how a group's jobs ended. A job that has the group's name need not be named."""
    results = []
    for job in jobs:
        if job not in needs:
            continue
        if job == group:
            results.append(needs[job].shown)
        else:
            results.append(f"{job}: {needs[job].shown}")
    return ", ".join(results) or "no job"


def _tolerated_failures(plan: Plan, needs: Mapping[str, JobResult], shares: Mapping[str, list[Share]]) -> set[str]:
    """Return the failed jobs whose only work is rows that may fail. A cancelled job is not among them."""
    may_fail: set[str] = set()
    must_pass: set[str] = set()
    for group, decision in plan.jobs.items():
        if decision.action == "skip" or not decision.required:
            continue
        settings = {str(row.get("continue_on_error")).lower() for row in decision.matrix}
        if settings == {"true"}:
            may_fail.update(jobs_of(shares[group]))
        else:
            must_pass.update(jobs_of(shares[group]))
    failed = {job for job, result in needs.items() if result.result == "failure"}
    return failed & (may_fail - must_pass)


def _problem(
    decision: JobGroupDecision, shares: list[Share], needs: Mapping[str, JobResult], *, is_ignored: bool
) -> str:
    """Return why a group fails the gate, or empty text if it passes."""
    jobs = jobs_of(shares)
    if any(needs[job].failed for job in jobs if job in needs):
        return "a job did not succeed; see its log"
    if is_ignored or decision.action == "skip":
        return ""
    absent = [job for job in jobs if job not in needs]
    if absent:
        return f"--map names {', '.join(absent)}, which the gate's needs lack; correct one or the other"
    if decision.action != "run":
        return ""

    fix = "add one to the gate's needs, or use --map or --ignore"
    if not jobs:
        return f"it has no job; {fix}"
    uncovered = _platforms_without_a_job(decision, shares)
    if uncovered:
        return f"it has no job for {', '.join(uncovered)}; {fix}"
    if any(needs[job].result == "skipped" for job in jobs):
        return "it was planned but skipped; check its `if`, and the jobs that it needs"
    return ""


def _lack_of_proof(decision: JobGroupDecision) -> str:
    """Return why the rows that a group leaves out cannot be accepted, or empty text if each has its proof."""
    unexplained = decision.wanted_rows - len(decision.matrix) - len(decision.left_out)
    if unexplained > 0:
        return f"the plan leaves out {unexplained} of its {decision.wanted_rows} rows, and gives no proof"
    for row in decision.left_out:
        if not _is_whole(row.proof):
            return f"the plan leaves out {clip(row.name)} without saying where it passed"
    return ""


def _is_whole(proof: RowProof | None) -> bool:
    if proof is None or not proof.run_id:
        return False
    if proof.kind in (ProofKind.PASSED, ProofKind.UNDER_WAY):
        return bool(proof.job and proof.key)
    return proof.kind in (ProofKind.UNAFFECTED, ProofKind.BY_HAND)  # A person answers for a copy made by hand.


def _platforms_without_a_job(decision: JobGroupDecision, shares: list[Share]) -> list[str]:
    covered = {share.platform for share in shares}
    if "" in covered:  # One job does all platforms.
        return []
    return [platform for platform in platforms_of(decision) if platform not in covered]
