"""The options that `chain`, `wait` and `gate` share."""

from argparse import ArgumentParser, ArgumentTypeError


def add_plan_options(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", required=True, metavar="FILE", help="the JSON of toJSON(needs)")
    parser.add_argument("--plan", metavar="FILE", help="the plan (default: the `plan` output of a job in needs)")


def add_result_options(parser: ArgumentParser) -> None:
    add_plan_options(parser)
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="JOB=GROUP[,GROUP]",
        help="a job's groups; GROUP@PLATFORM is a group on one platform, and @PLATFORM is every group on it",
    )


def minutes(given: str) -> float:
    """Read an option's number of minutes."""
    if not given.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError("must be a number of minutes, 0 or more")
    return float(given)
