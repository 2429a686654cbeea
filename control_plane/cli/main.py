"""`control-plane`: finds the command, and imports only that one."""

import argparse
from importlib import import_module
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
    "gate": "compare a run's results with its plan",
    "bump": "open, label and close submodule bump pull requests",
    "pin": "find the version of a package that was built for one ROCm version",
    "prune": "delete old release assets and dated releases",
    "workflow": "write the GitHub workflow that runs the rules",
    "init": "write a rule pack, with fixtures and a workflow",
    "schema": "print the JSON Schemas of rules, fixtures and plans",
}


_RULES_HELP = "the rule pack (default: $CONTROL_PLANE_RULES, else the repository's ci-rules/, else therock)"
_OWN_RULES_HELP = {"init": "the built-in pack to copy (default: starter)"} | dict.fromkeys(
    ("gate", "schema"),
    argparse.SUPPRESS,  # They take it as every command does, and read no rules.
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def parse_command(self, arguments: list[str], known: argparse.Namespace) -> argparse.Namespace:
        args, extra = self.parse_known_intermixed_args(arguments, known)
        for word in extra:
            if word.startswith("--"):
                name, options = word.partition("=")[0], [o for action in self._actions for o in action.option_strings]
                meant = nearest(name.lstrip("-"), (option.lstrip("-") for option in options))
                hint = f"did you mean --{meant}?" if meant else f"see `{self.prog} --help`"
                raise InputError(f"{self.prog} has no option {clip(name, 80)}; {hint}")
        if extra:
            self.error(f"{self.prog} has no use for the argument {clip(extra[0], 80)!r}")
        return args


def main(arguments: list[str], environment: Environment) -> int:
    shared = _Parser(prog="control-plane", add_help=False, allow_abbrev=False)
    rules = shared.add_argument("--rules", metavar="NAME_OR_DIR")
    args, rest = shared.parse_known_args(arguments)
    if rest[:1] == ["help"] and rest[1:]:
        rest = [rest[1], "--help"]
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
    rules.help = _OWN_RULES_HELP.get(name, _RULES_HELP)
    parser = _Parser(prog=f"control-plane {name}", description=command.__doc__, parents=[shared], allow_abbrev=False)
    command.arguments(parser)
    args.environment = environment
    status: int = command.run(parser.parse_command(rest[1:], args))
    return status
