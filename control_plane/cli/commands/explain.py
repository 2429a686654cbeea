"""Says why a run treats something as it does, and what would change that."""

from argparse import ArgumentParser, Namespace

from control_plane.cli import options
from control_plane.cli.dry_run import other_workflows_note
from control_plane.cli.one_run import add_run_options, plan_one
from control_plane.model.trace import Trace
from control_plane.report.document import show
from control_plane.report.explain.page import explain
from control_plane.report.explain.run import Run


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="NAME",
        help="a job group, stage, target, component, test or other catalog entry, fact, input, label, "
        "workflow or path; a prefix such as stage: says which",
    )
    add_run_options(parser)
    parser.add_argument("--all", action="store_true", help="also show the rules that were tried and did not apply")


def run(args: Namespace) -> int:
    planned = plan_one(args, Trace())
    is_of_this_checkout = planned.fixture is not None and planned.fixture.checkout is None
    explained = Run(
        planned.dry_run.planner,
        planned.evaluation,
        all_rules=args.all,
        inputs_never_passed=planned.inputs_never_passed,
        through_links=planned.dry_run.checkout.through_links if is_of_this_checkout else None,
    )
    show(explain(explained, args.subject))
    options.print_note(other_workflows_note(planned.evaluation.facts.event, planned.started))
    return 0
