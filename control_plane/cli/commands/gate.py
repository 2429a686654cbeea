"""The required check: passes only if everything that was planned succeeded, and nothing failed."""

import os
from argparse import ArgumentParser, Namespace

from control_plane.cli.result_options import add_result_options
from control_plane.errors import ControlPlaneError
from control_plane.report.document import Block, Heading, Table, count, show, to_markdown
from control_plane.report.outputs import SUMMARY_BYTES, write_step_files
from control_plane.workflow.gate import gate
from control_plane.workflow.read_results import read_needs, read_plan
from control_plane.workflow.results import jobs_by_group, known_groups


def arguments(parser: ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument("--ignore", action="append", default=[], metavar="GROUP", help="a group that need not run here")


def run(args: Namespace) -> int:
    needs = read_needs(args.needs)
    plan = read_plan(args.plan, needs)
    jobs = jobs_by_group(plan, needs, args.map) if plan else {}
    findings = gate(plan, needs, jobs, known_groups(plan, args.ignore, "--ignore") if plan else [])
    problems = [f"{finding.name}: {finding.problem}" for finding in findings if finding.problem]
    rows = [(f.name, f.planned, f.actual, "FAIL" if f.problem else "pass", f.problem or f.note) for f in findings]
    report: list[Block] = [
        Heading(f"The gate fails: {count(len(problems), 'problem')}" if problems else "The gate passes"),
        Table(("job group", "planned", "actual", "verdict", "why"), rows),
    ]
    write_step_files(os.environ, summary=to_markdown(report, SUMMARY_BYTES))
    show(report)
    if problems:
        raise ControlPlaneError(*problems)
    return 0
