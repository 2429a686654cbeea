"""Says why a job group, stage or target got its decision, and what would change it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.cli import options
from control_plane.report.document import show
from control_plane.report.explain import Explainer


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="JOB", help="a job group, a stage or a target")
    options.add_one_source(parser)


def run(args: Namespace) -> int:
    dry_run, evaluation = options.plan_one(args)

    def place(rule: str) -> str:
        return "/".join(Path(dry_run.pack.place(rule)).parts[-2:])

    show(Explainer(dry_run.planner, evaluation, place).explain(args.subject))
    return 0
