"""`control-plane`: finds the command, and imports only that one."""

import argparse
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from control_plane.common.environment import Environment
from control_plane.errors import InputError, clip, nearest, unknown

COMMANDS = {
    "plan": "show what a run would do",
    "explain": "say what happens to a job, stage, test, label or path, why, and what would change it",
    "labels": "list the pack's labels and what each does",
    "diff": "compare two plans: other labels, or other rules",
    "replay": "plan many changes and add up the results",
    "check": "lint the rules, run fixtures' expectations and check workflows",
    "timings": "learn how long jobs take from recent runs",
    "chain": "put the URLs that earlier jobs reported into a job group's rows",
    "wait": "wait for the stages that another run is building",
    "gate": "compare a run's results with its plan",
    "bump": "open, label and close submodule bump pull requests",
    "pin": "find the version of a package that was built for one ROCm version",
    "prune": "delete old release assets and dated releases",
    "workflow": "write the GitHub workflow that runs the rules",
    "adopt": "put an existing workflow under the planner, and draft its rules",
    "init": "write a rule pack, with fixtures and a workflow",
    "snapshot": "store TheRock's tables in the rule pack, for dry runs with no checkout",
    "schema": "print the JSON Schemas of rules, fixtures and plans",
}


_RULES_HELP = "the rule pack (default: $CONTROL_PLANE_RULES, else the repository's ci-rules/, else therock)"
_OWN_RULES_HELP = {
    "adopt": "the folder of the pack to write or add to (default: as in the file, else the repository's ci-rules/)",
    "init": "the built-in pack to copy (default: starter)",
    # These take the option as every command does, and read no rules.
    "gate": argparse.SUPPRESS,
    "wait": argparse.SUPPRESS,
    "schema": argparse.SUPPRESS,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def parse_command(self, arguments: list[str], known: argparse.Namespace) -> argparse.Namespace:
        """Add a command's arguments to those already known, and refuse any that it does not have."""
        args, extra = self.parse_known_intermixed_args(arguments, known)
        for word in extra:
            if word.startswith("--"):
                self._refuse_option(word.partition("=")[0])
        if extra:
            self.error(f"{self.prog} has no use for the argument {clip(extra[0], 80)!r}")
        return args

    def _refuse_option(self, option: str) -> NoReturn:
        known = []
        for action in self._actions:
            known += [spelling.lstrip("-") for spelling in action.option_strings]
        problem = f"{self.prog} has no option {clip(option, 80)}"
        meant = nearest(option.lstrip("-"), known)
        if meant:
            raise InputError(f"{problem}; did you mean --{meant}?")
        self.error(problem)


def main(arguments: list[str], environment: Environment) -> int:
    shared = _Parser(prog="control-plane", add_help=False, allow_abbrev=False)
    rules_option = shared.add_argument("--rules", metavar="NAME_OR_DIR")
    args, words = shared.parse_known_args(arguments)
    name, *rest = words or ["help"]
    if name == "help" and rest:
        name = rest[0]
        rest = ["--help"]
    if name == "--version":
        print(f"control-plane {version('control-plane')}")
        return 0
    if name in ("-h", "--help", "help"):
        _print_commands()
        return 0
    if name not in COMMANDS:
        raise InputError(unknown("command", name, COMMANDS))

    command = import_module(f"control_plane.cli.commands.{name}")
    rules_option.help = _OWN_RULES_HELP.get(name, _RULES_HELP)
    parser = _Parser(prog=f"control-plane {name}", description=command.__doc__, parents=[shared], allow_abbrev=False)
    command.arguments(parser)
    args.environment = environment
    status: int = command.run(parser.parse_command(rest, args))
    return status


def _print_commands() -> None:
    print("usage: control-plane COMMAND [OPTIONS]\n")
    for name, purpose in COMMANDS.items():
        print(f"  {name:9}{purpose}")
    print("\nEach command has its own --help. Try: control-plane plan --rules therock --label ci:build-jax")
