"""`control-plane`: finds the command, and imports only that one."""

import argparse
from importlib import import_module
from typing import NoReturn

from control_plane.errors import InputError, unknown

COMMANDS = {
    "plan": "show what a run would do",
    "explain": "say what happens to a job, stage, test, label or path, why, and what would change it",
    "labels": "list the pack's labels and what each does",
    "diff": "compare two plans: other labels, or other rules",
    "replay": "plan many changes and add up the results",
    "check": "lint the rules, run fixtures' expectations and check workflows",
    "timings": "learn how long jobs take from recent runs",
    "chain": "put the URLs that earlier jobs reported into a job group's rows",
    "gate": "compare a run's results with its plan",
    "bump": "open, label and close submodule bump pull requests",
    "pin": "find the version of a package that was built for one ROCm version",
    "prune": "delete old release assets and dated releases",
    "workflow": "write the GitHub workflow that runs the rules",
    "init": "write a rule pack, with fixtures and a workflow",
    "schema": "print the JSON Schemas of rules, fixtures and plans",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: list[str]) -> int:
    shared = _Parser(prog="control-plane", add_help=False, allow_abbrev=False)
    shared.add_argument(
        "--rules",
        metavar="NAME_OR_DIR",
        help="the rule pack (default: $CONTROL_PLANE_RULES, else the repository's ci-rules/, else therock)",
    )
    args, rest = shared.parse_known_args(arguments)
    if rest[:1] == ["--version"]:
        from importlib.metadata import version

        print(f"control-plane {version('control-plane')}")
        return 0
    if rest[:1] in (["-h"], ["--help"], ["help"], []):
        listing = "".join(f"  {name:9}{purpose}\n" for name, purpose in COMMANDS.items())
        ending = "Each command has its own --help. Try: control-plane plan --rules therock --label ci:build-jax"
        print(f"usage: control-plane COMMAND [OPTIONS]\n\n{listing}\n{ending}")
        return 0
    if (name := rest[0]) not in COMMANDS:
        raise InputError(unknown("command", name, COMMANDS))
    command = import_module(f"control_plane.cli.commands.{name}")
    parser = _Parser(prog=f"control-plane {name}", description=command.__doc__, parents=[shared], allow_abbrev=False)
    command.arguments(parser)
    status: int = command.run(parser.parse_intermixed_args(rest[1:], args))
    return status
