"""The required check: passes only if everything that was planned succeeded, and nothing failed."""

import sys
from argparse import ArgumentParser, Namespace

from control_plane.cli.result_options import add_result_options, minutes
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.history.awaited_rows import awaited_rows, wait_for_rows
from control_plane.gather.history.record_name import plan_digest
from control_plane.gather.history.twins import DEFAULT_GATE_NAME, Twins
from control_plane.gather.payload.read import load_payload
from control_plane.model.plan import Plan, RowProof
from control_plane.model.proofs import ProofKind
from control_plane.model.values import text
from control_plane.report.document import Block, Cell, Heading, Link, Table, count, show, to_markdown
from control_plane.report.outputs import SUMMARY_BYTES, write_step_files
from control_plane.workflow.adopted_gate import AdoptedVerdict, adopted_gate
from control_plane.workflow.gate import Finding, gate, other_jobs, refusal, unrequired_jobs
from control_plane.workflow.generate.parts import SETUP
from control_plane.workflow.read_results import is_idle, read_adopted_run, read_needs, read_plan
from control_plane.workflow.results import JobResult, known_groups, shares

WAIT_MINUTES = 350  # GitHub's own runners end a job after 360.


def arguments(parser: ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument("--ignore", action="append", default=[], metavar="GROUP", help="a group that need not run here")
    parser.add_argument(
        "--adopted", metavar="FILE", help="the adopted workflow that is running, whose jobs' own `if` may skip them"
    )
    idle = parser.add_argument_group("where another run does some of the work")
    idle.add_argument(
        "--wait", type=minutes, default=WAIT_MINUTES, metavar="MINUTES", help="how long (default: %(default)s)"
    )
    idle.add_argument("--name", help="the name of the gate's job, if it is not its id")


def run(args: Namespace) -> int:
    needs = read_needs(args.needs)
    outputs = {}
    if args.adopted:
        # Any other job of such a workflow may have an output of its own that is called `plan`.
        plan = read_plan(args.plan, {job: result for job, result in needs.items() if job == SETUP})
        verdict = _judge_adopted(plan, needs, args)
        findings = verdict.findings
        if not any(finding.problem for finding in findings):
            outputs["left_out"] = text(verdict.left_out)
    else:
        plan = read_plan(args.plan, needs)
        findings = _judge(plan, needs, args)
    problems = [f"{finding.name}: {finding.problem}" for finding in findings if finding.problem]
    report = _report(findings, len(problems))
    if plan and not is_idle(plan, needs):
        report.append(_proofs_table(plan))
    write_step_files(args.environment, summary=to_markdown(report, SUMMARY_BYTES), outputs=outputs)
    show(report)
    if problems:
        raise ControlPlaneError(*problems)
    return 0


def _judge(plan: Plan | None, needs: dict[str, JobResult], args: Namespace) -> list[Finding]:
    if plan is None:
        return gate(None, needs, {}, [])
    jobs = shares(plan, needs, args.map)
    ignored = known_groups(plan, args.ignore, "--ignore")
    if not is_idle(plan, needs):
        findings = gate(plan, needs, jobs, ignored)
        if any(finding.problem for finding in findings):
            return findings
        return findings + _awaited_work(plan, args)
    # An idle run has no work of its own, but its plan and the jobs outside the plan can still fail it.
    others = other_jobs(needs, unrequired_jobs(plan, jobs))
    failures = refusal(plan) + [finding for finding in others if finding.problem]
    return failures or [_repeated_verdict(plan, args)]


def _judge_adopted(plan: Plan | None, needs: dict[str, JobResult], args: Namespace) -> AdoptedVerdict:
    if args.map:
        raise InputError("--map cannot go with --adopted, since each job's guard names its group; remove --map")
    if plan is None:
        return AdoptedVerdict(findings=gate(None, needs, {}, []))
    run = read_adopted_run(args.adopted, plan, needs, args.environment)
    return adopted_gate(run, known_groups(plan, args.ignore, "--ignore"))


def _awaited_work(plan: Plan, args: Namespace) -> list[Finding]:
    """Return the result of the rows that another run was still doing when the plan was made."""
    required = {group: decision for group, decision in plan.jobs.items() if decision.required}
    rows = awaited_rows(plan.model_copy(update={"jobs": required}))
    if not rows:
        return []
    runs = ", ".join(dict.fromkeys(f"run {row.proof.run_id}" for row in rows if row.proof))
    try:
        wait_for_rows(rows, plan, args.wait, args.environment)
    except ControlPlaneError as error:
        return [Finding(name="awaited stages", planned="prebuilt", actual=runs, problem=str(error))]
    return [Finding(name="awaited stages", planned="prebuilt", actual=runs, note="they have passed there")]


def _report(findings: list[Finding], problems: int) -> list[Block]:
    rows = []
    for finding in findings:
        verdict = "FAIL" if finding.problem else "pass"
        rows.append((finding.name, finding.planned, finding.actual, verdict, finding.problem or finding.note))
    heading = "The gate passes"
    if problems:
        heading = f"The gate fails: {count(problems, 'problem')}"
    return [Heading(heading), Table(("job group", "planned", "actual", "verdict", "why"), rows)]


def _proofs_table(plan: Plan) -> Table:
    """Return a table that shows where the work of each left-out row was done."""
    rows: list[tuple[Cell, ...]] = []
    for group, decision in plan.jobs.items():
        for row in decision.left_out:
            proof = row.proof or RowProof(kind="none")
            rows.append((group, row.name, proof.kind, _place_of(proof)))
    return Table(("job group", "row left out", "proof", "where"), rows)


def _place_of(proof: RowProof) -> Cell:
    if not proof.run_id:
        return ""
    place = f"run {proof.run_id}"
    if proof.kind == ProofKind.PASSED:  # For work that is under way, `job` is only a pattern.
        place += f", job {proof.job}"
    return Link(place, proof.url) if proof.url else place


def _repeated_verdict(plan: Plan, args: Namespace) -> Finding:
    """Wait for the run that does an idle run's work, and return its verdict."""
    environment: Environment = args.environment
    if not environment.token:
        raise InputError("this run is idle, so the gate must read another run; give it GITHUB_TOKEN with actions: read")
    payload = load_payload(environment.event_name, environment)
    gate_job = args.name or environment.job or DEFAULT_GATE_NAME
    twins = Twins(payload, environment, setup_job=plan.setup_job, gate_job=gate_job)
    print("This run is idle. Waiting for the run that has the same commit and plan.", file=sys.stderr, flush=True)
    digest = plan_digest(plan.fingerprint, payload, environment)
    outlives_gate = any(decision.matrix and not decision.required for decision in plan.jobs.values())
    try:
        verdict = twins.verdict(digest, args.wait, outlives_gate=outlives_gate)
    except ControlPlaneError as error:
        return Finding(name="all", planned="idle", actual="no verdict", problem=str(error))

    actual = f"run {verdict.twin.run.id}"
    note = "the gate of that run passed"
    return Finding(name="all", planned="idle", actual=actual, problem=verdict.problem, note=note)
