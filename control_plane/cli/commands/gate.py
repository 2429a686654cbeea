"""The required check: passes only if everything that was planned succeeded, and nothing failed."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from control_plane.cli.result_options import add_result_options
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, InputError
from control_plane.model.plan import Plan
from control_plane.report.document import Block, Heading, Table, count, show, to_markdown
from control_plane.report.outputs import SUMMARY_BYTES, write_step_files
from control_plane.workflow.gate import Finding, gate, other_jobs, refusal
from control_plane.workflow.read_results import is_idle, read_needs, read_plan
from control_plane.workflow.results import known_groups, shares

WAIT_MINUTES = 350  # GitHub's own runners end a job after 360.


def arguments(parser: ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument("--ignore", action="append", default=[], metavar="GROUP", help="a group that need not run here")
    idle = parser.add_argument_group("on an idle run, which repeats the verdict of another")
    idle.add_argument(
        "--wait", type=_minutes, default=WAIT_MINUTES, metavar="MINUTES", help="how long (default: %(default)s)"
    )
    idle.add_argument("--name", help="the name of the gate's job, if it is not its id")


def _minutes(given: str) -> float:
    if not given.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError("must be a number of minutes, 0 or more")
    return float(given)


def run(args: Namespace) -> int:
    needs = read_needs(args.needs)
    plan = read_plan(args.plan, needs)
    jobs, ignored = (shares(plan, needs, args.map), known_groups(plan, args.ignore, "--ignore")) if plan else ({}, [])
    if plan and is_idle(plan, needs):
        findings = refusal(plan) + [finding for finding in other_jobs(needs, ()) if finding.problem]
        findings = findings or [_repeated_verdict(plan, args)]
    else:
        findings = gate(plan, needs, jobs, ignored)
    problems = [f"{finding.name}: {finding.problem}" for finding in findings if finding.problem]
    rows = [(f.name, f.planned, f.actual, "FAIL" if f.problem else "pass", f.problem or f.note) for f in findings]
    report: list[Block] = [
        Heading(f"The gate fails: {count(len(problems), 'problem')}" if problems else "The gate passes"),
        Table(("job group", "planned", "actual", "verdict", "why"), rows),
    ]
    write_step_files(args.environment, summary=to_markdown(report, SUMMARY_BYTES))
    show(report)
    if problems:
        raise ControlPlaneError(*problems)
    return 0


def _repeated_verdict(plan: Plan, args: Namespace) -> Finding:
    from control_plane.gather.history.idle.other_runs import DEFAULT_GATE_NAME, OtherRuns
    from control_plane.gather.history.idle.verdict import wait_for_verdict
    from control_plane.gather.history.record_name import plan_digest
    from control_plane.gather.payload.read import load_payload

    environment: Environment = args.environment
    if not environment.token:
        raise InputError("this run is idle, so the gate must read another run; give it GITHUB_TOKEN with actions: read")
    payload = load_payload(environment.event_name, environment)
    others = OtherRuns(payload, environment, args.name or environment.job or DEFAULT_GATE_NAME)
    print("This run is idle. Waiting for the run that has the same commit and plan.", file=sys.stderr, flush=True)
    try:
        verdict = wait_for_verdict(others, plan_digest(plan.fingerprint, payload, environment), args.wait)
        run_id, problem = verdict.run_id, verdict.problem
    except ControlPlaneError as error:
        run_id, problem = None, str(error)
    return Finding("all", "idle", f"run {run_id}" if run_id else "no run", problem, "the gate of that run passed")
