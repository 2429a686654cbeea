"""Binds the URLs that producers really reported into a job group's rows."""

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from control_plane.analysis.chain import WRONG_PACK, chain, row_failures
from control_plane.analysis.results import NO_PLAN, jobs_by_group, known_groups
from control_plane.commands import options
from control_plane.errors import ControlPlaneError, InputError
from control_plane.render.outputs import check_size, group_outputs, write_step_files
from control_plane.render.safe import hide_queries, log_json
from control_plane.sources.results import read_needs, read_plan


def add_result_options(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", required=True, metavar="FILE", help="the JSON of toJSON(needs)")
    parser.add_argument("--plan", metavar="FILE", help="the plan (default: the `plan` output of a job in needs)")
    parser.add_argument("--map", action="append", default=[], metavar="JOB=GROUP[,GROUP]", help="a job's groups")


def arguments(parser: ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument("--job", required=True, metavar="GROUP", help="the job group whose rows to bind")
    parser.add_argument("--verify", action="store_true", help="probe each distinct URL")
    parser.add_argument("--timeout", type=_seconds, default=10, metavar="SECONDS", help="for each probe (default: 10)")


def _seconds(given: str) -> float:
    if not 0 < (seconds := float(given)) <= 600:
        raise ArgumentTypeError("must be above 0 and at most 600")
    return seconds


def run(args: Namespace) -> int:
    rules, needs = options.load_pack(args).rules, read_needs(args.needs)
    if (plan := read_plan(args.plan, needs)) is None:
        raise ControlPlaneError(NO_PLAN)
    if len(groups := known_groups(plan, [args.job], "--job")) != 1:
        raise InputError("--job takes one job group")
    if (group := groups[0]) not in rules.jobs:
        raise InputError(f"the rules have no job group {group}; {WRONG_PACK}")
    decision = chain(rules, plan, group, needs, jobs_by_group(plan, needs, args.map))
    if args.verify:
        from control_plane.sources.verify import unusable_urls

        if problems := unusable_urls(rules, group, decision.matrix, args.timeout):
            raise row_failures(group, problems)
    outputs = group_outputs(group, decision)
    check_size(outputs)
    write_step_files(os.environ, outputs=outputs)
    print(log_json(hide_queries(json.dumps(decision.model_dump(), indent=2))))
    return 0
