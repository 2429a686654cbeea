"""Puts the URLs that earlier jobs really reported into a job group's rows, in place of the expected ones."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from control_plane.cli.result_options import add_result_options
from control_plane.common.escaping import log_json
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.rules import chosen_rules
from control_plane.model.plan import Plan
from control_plane.model.program import Program
from control_plane.report.outputs import check_size, group_outputs, write_step_files
from control_plane.workflow.chain.bind import WRONG_PACK, chain, row_failures, rows_by_stage
from control_plane.workflow.chain.reports import read_reports
from control_plane.workflow.read_results import read_needs, read_plan
from control_plane.workflow.results import NO_PLAN, known_groups, shares


def arguments(parser: ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument("--job", required=True, metavar="GROUP", help="the job group whose rows get the URLs")
    parser.add_argument(
        "--row",
        action="append",
        default=[],
        type=_cell,
        metavar="KEY=VALUE",
        help="keep only the rows with this value, and ask only for their producers; may be repeated",
    )
    parser.add_argument("--reports", type=Path, metavar="DIR", help="a folder with what each job of a matrix reported")
    parser.add_argument("--by-stage", action="store_true", help="write the rows of each stage as the output `stages`")
    parser.add_argument("--verify", action="store_true", help="also check that each URL can be downloaded")
    parser.add_argument("--timeout", type=_seconds, default=10, metavar="SECONDS", help="for each URL (default: 10)")


def _cell(given: str) -> tuple[str, str]:
    key, equals, value = given.partition("=")
    if not key or not equals:
        raise ArgumentTypeError("must be KEY=VALUE, such as python_version=3.12")
    return key, value


def _seconds(given: str) -> float:
    seconds = float(given)
    if not 0 < seconds <= 600:
        raise ArgumentTypeError("must be above 0 and at most 600")
    return seconds


def _chosen_group(args: Namespace, rules: Program, plan: Plan) -> str:
    groups = known_groups(plan, [args.job], "--job")
    if len(groups) != 1:
        raise InputError("--job takes one job group")
    group = groups[0]
    if group not in rules.jobs:
        raise InputError(f"the rules have no job group {group}; {WRONG_PACK}")
    if args.by_stage and not rules.jobs[group].stage:
        raise InputError(f"--by-stage: {group} builds no stages; leave this option out")
    return group


def run(args: Namespace) -> int:
    rules = chosen_rules(args.rules, args.environment)
    needs = read_needs(args.needs)
    plan = read_plan(args.plan, needs)
    if plan is None:
        raise ControlPlaneError(NO_PLAN)
    group = _chosen_group(args, rules, plan)
    legs = read_reports(args.reports, rules, plan) if args.reports else {}
    decision = chain(rules, plan, group, needs, shares(plan, needs, args.map), legs, args.row)
    if args.verify:
        from control_plane.workflow.chain.verify import unusable_urls  # It loads requests.

        problems = unusable_urls(rules, group, decision.matrix, args.timeout)
        if problems:
            raise row_failures(group, problems)
    outputs = group_outputs(group, decision.action, decision.matrix)
    if args.by_stage:
        outputs["stages"] = json.dumps(rows_by_stage(rules, group, decision.matrix), separators=(",", ":"))
    check_size(outputs)
    write_step_files(args.environment, outputs=outputs)
    print(log_json(hide_secrets(json.dumps(decision.model_dump(), indent=2))))
    return 0
