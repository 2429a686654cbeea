"""The options that several commands share, and the facts they stand for."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from control_plane.clients.git import enclosing_repository
from control_plane.common.escaping import log_line
from control_plane.errors import InputError, clip
from control_plane.gather.checkout import Checkout
from control_plane.gather.fixtures import Fixture, read_fixtures, to_fixture
from control_plane.gather.rules import chosen_rules
from control_plane.gather.started import check_workflow, started_workflows, workflow_notes
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.planning.planner import Evaluation, Planner


def rules(args: Namespace) -> Program:
    pack = chosen_rules(args.rules, os.environ)
    if getattr(args, "workflow", None):
        check_workflow(args.workflow, pack, enclosing_repository(Path()) or Path())
    return pack


def add_format(parser: ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=formats, default=formats[0], help="how to print it (default: %(default)s)"
    )


def add_fact_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the run to plan; these override a fixture")
    group.add_argument("--event", help="the event (default: pull_request)")
    group.add_argument("--label", action="append", metavar="L", help="a PR label; repeatable")
    group.add_argument("--changed", action="append", metavar="PATH", help="a changed path; repeatable")
    group.add_argument("--input", action="append", metavar="NAME=VALUE", help="an input; repeatable")
    group.add_argument("--workflow", metavar="FILENAME", help="the running workflow, such as ci.yml")
    group.add_argument(
        "--assume-baseline",
        action="store_true",
        help="suppose that an earlier run built every stage at the base commit",
    )


def add_one_source(parser: ArgumentParser) -> None:
    parser.add_argument("fixture", nargs="?", metavar="FIXTURE", help="a JSON or TOML file, or - for stdin")
    parser.add_argument("--pr", metavar="OWNER/REPO#N", help="a real pull request, or its URL")
    parser.add_argument("--run", metavar="OWNER/REPO#ID", help="a real run, or its URL, by the record that it left")
    parser.add_argument("--base", metavar="REF", help="the current branch, as a pull request into REF")
    add_fact_options(parser)


def split_labels(given: list[str] | None) -> list[str]:
    return [label for option in given or () for label in option.split(",")]


def overrides(args: Namespace) -> dict[str, Any]:
    inputs = {}
    for option in args.input or ():
        name, equals, value = option.partition("=")
        if not equals:
            raise InputError(f"--input {clip(option, 80)!r} has no value; write NAME=VALUE")
        inputs[name] = value
    if joined := next((path for path in args.changed or () if "," in path), ""):
        message = f"warning: {clip(joined, 80)!r} counts as one path; repeat --changed for several"
        print(log_line(message), file=sys.stderr)
    found = {"event": args.event, "changed_paths": args.changed, "inputs": inputs, "workflow": args.workflow}
    found |= {"labels": split_labels(args.label), "assume_baseline": args.assume_baseline}
    return {key: value for key, value in found.items() if value}


class DryRun:
    """Plans fixtures with one pack, and with whatever the current folder holds of a checkout."""

    def __init__(self, rules: Program, root: Path = Path()) -> None:
        self.rules, self.planner, self.checkout = rules, Planner(rules), Checkout(rules, root)

    def evaluate(self, fixture: Fixture, where: str = "", trace: Trace | None = None) -> Evaluation:
        try:
            return self.planner.evaluate(self.checkout.complete(fixture.plain()), trace)
        except InputError as error:
            raise InputError(f"{where}: {error}" if where else str(error)) from None


def fixtures_or_flags(names: list[str], pack: Program, given: dict[str, Any]) -> list[tuple[str, Fixture]]:
    if names:
        return list(read_fixtures(names, pack, given))
    return [("", to_fixture("the options", {"event": "pull_request"}, pack, given))]


def plan_one(args: Namespace, trace: Trace | None = None) -> tuple[DryRun, Evaluation]:
    if sum(source is not None for source in (args.fixture, args.pr, args.run, args.base)) > 1:
        raise InputError("give only one of a fixture, --pr, --run and --base")
    pack, given, root = rules(args), overrides(args), Path()
    if args.run is not None:
        return _plan_recorded(args.run, pack, given, trace)
    if args.pr is not None:
        from control_plane.gather.pull_request import pull_request_facts

        fixture = to_fixture(args.pr, pull_request_facts(args.pr, pack, os.environ), pack, given)
        workflow = next(iter(started_workflows(pack, fixture.plain())), fixture.workflow)
        found = [("", fixture.model_copy(update={"workflow": workflow}))]
    elif args.base is not None:
        from control_plane.gather.history import branch_facts

        root, data = branch_facts(args.base)
        found = [("", to_fixture("--base", data, pack, given))]
    else:
        found = fixtures_or_flags([args.fixture] if args.fixture else [], pack, given)
    if len(found) > 1:
        raise InputError(f"{args.fixture} holds {len(found)} fixtures; give one, or use `control-plane replay`")
    for note in workflow_notes(pack, found[0][1].plain()) if args.workflow else ():
        print(log_line(f"note: {note}"), file=sys.stderr)
    dry_run = DryRun(pack, root)
    return dry_run, dry_run.evaluate(found[0][1], found[0][0], trace)


def _plan_recorded(
    reference: str, pack: Program, given: dict[str, Any], trace: Trace | None
) -> tuple[DryRun, Evaluation]:
    """Plans a real run's facts with today's rules, and says on standard error how that compares with the run."""
    from control_plane.gather.recorded_run import recorded_run

    run, dry_run = recorded_run(reference, os.environ), DryRun(pack)
    sys.stderr.writelines(f"{log_line(f'note: {note}')}\n" for note in run.about_rules(pack))
    evaluation = dry_run.evaluate(to_fixture(f"the record of {run.name}", run.facts, pack, given), run.name, trace)
    if not given:
        sys.stderr.writelines(f"{log_line(f'note: {note}')}\n" for note in run.about_plan(evaluation.plan))
    return dry_run, evaluation
