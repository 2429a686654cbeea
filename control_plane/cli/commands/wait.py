"""Waits for the stages that the plan leaves to another run, and fails unless they pass there."""

import sys
from argparse import ArgumentParser, Namespace

from control_plane.cli.result_options import add_plan_options, minutes
from control_plane.errors import ControlPlaneError, InputError, unknown
from control_plane.gather.history.awaited_rows import awaited_rows, wait_for_rows
from control_plane.model.plan import Plan
from control_plane.report.document import Bullets, count, show
from control_plane.workflow.read_results import read_needs, read_plan
from control_plane.workflow.results import NO_PLAN


def arguments(parser: ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument("--platform", default="", help="wait only for this platform's stages")
    parser.add_argument("--minutes", type=minutes, help="how long to wait (default: the pack's reuse.wait_minutes)")


def run(args: Namespace) -> int:
    plan = read_plan(args.plan, read_needs(args.needs))
    if plan is None:
        raise ControlPlaneError(NO_PLAN)
    _check_platform(plan, args.platform)

    rows = awaited_rows(plan, args.platform)
    if not rows:
        show(["The plan leaves no stage to another run."])
        return 0

    limit = args.minutes
    if limit is None:
        limit = plan.savings.wait_minutes if plan.savings else 0
    print(f"Waiting up to {limit:g} minutes for {count(len(rows), 'row')}.", file=sys.stderr, flush=True)
    wait_for_rows(rows, plan, limit, args.environment)
    show(["These have passed:", Bullets([f"{row.name}, in run {row.proof.run_id}" for row in rows if row.proof])])
    return 0


def _check_platform(plan: Plan, platform: str) -> None:
    """Refuse a misspelt platform, for which there would seem to be nothing to wait for."""
    known = {*plan.targets, *plan.platform_jobs}
    for decision in plan.jobs.values():
        known.update(decision.platforms, (row.platform for row in decision.left_out))
    if platform and platform not in known:
        raise InputError(f"--platform: {unknown('platform', platform, sorted(known - {''}))}")
