"""The options that `chain` and `gate` share."""

from argparse import ArgumentParser


def add_result_options(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", required=True, metavar="FILE", help="the JSON of toJSON(needs)")
    parser.add_argument("--plan", metavar="FILE", help="the plan (default: the `plan` output of a job in needs)")
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="JOB=GROUP[,GROUP]",
        help="a job's groups; GROUP@PLATFORM is a group on one platform, and @PLATFORM is every group on it",
    )
