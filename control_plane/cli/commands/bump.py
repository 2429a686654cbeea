"""Compares submodule pins with their upstreams, and prints the pull requests to open, label and close."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from control_plane.cli import options
from control_plane.cli.write_options import add_write_options, connect
from control_plane.clients.github import GitHub
from control_plane.errors import ControlPlaneError, InputError, clip, unknown
from control_plane.gather.event.actions import today
from control_plane.maintenance.bump.accounts import own_logins
from control_plane.maintenance.bump.back_reference import BackReferenceLine
from control_plane.maintenance.bump.identity import Identity
from control_plane.maintenance.bump.plans import BumpPlanner
from control_plane.maintenance.bump.reconcile import reconcile
from control_plane.maintenance.bump.repository import Repository
from control_plane.maintenance.bump.wanted import Submodule
from control_plane.maintenance.steps import Report
from control_plane.model.program import Program


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "submodules", nargs="*", metavar="SUBMODULE", help="a submodule's path (default: all in the pack)"
    )
    parser.add_argument(
        "--author",
        action="append",
        default=[],
        metavar="LOGIN",
        help="with a GitHub App's token, the App's account: NAME[bot]; repeat it for several Apps",
    )
    parser.add_argument(
        "--commit-as", metavar="'NAME <EMAIL>'", help="the author of the commits (default: the token's account)"
    )
    parser.add_argument(
        "--input",
        action="append",
        metavar="NAME=VALUE",
        help="an input that the pull request's runs get from a repository variable; repeatable",
    )
    add_write_options(parser)


def run(args: Namespace) -> int:
    rules = options.rules(args)
    paths = _chosen(args.submodules, list(rules.bump))
    name, email = _commit_author(args.commit_as)
    report = Report(args.apply)
    planner = BumpPlanner(rules, options.given_inputs(args))
    logins: dict[str, frozenset[str]] = {}  # By the variable that holds the token.
    for path, api in _clients(args, rules, paths, report).items():
        try:
            if api.variable not in logins:
                logins[api.variable] = own_logins(api, args.author)
        except ControlPlaneError as error:
            report.errors.append(f"{path}: {error}")
            continue
        identity = Identity(logins=logins[api.variable], name=name, email=email)
        submodule = Submodule(
            path=path,
            planner=planner,
            home=Repository(api, args.repo, identity),
            upstream=Repository(api, rules.bump[path].upstream, identity),
            server_url=args.environment.server_url or "https://github.com",
            date=today(),
        )
        reconcile(path, submodule.bump, report)
        back_reference = rules.bump[path].back_reference
        if back_reference:
            reconcile(path, BackReferenceLine(submodule, back_reference).observe, report)
    if not all(logins.values()):
        report.notes.append("Without a token or --author, bump cannot tell which pull requests it opened.")
    return report.finish(args.format)


def _chosen(given: list[str], known: list[str]) -> list[str]:
    """Return the submodules that were named or, if none was, all that the pack bumps."""
    if not known:
        raise InputError("the pack has no submodule to bump; give one of its `submodules` a `branch`")
    paths = list(dict.fromkeys(path.removeprefix("./").strip("/") for path in given))
    for path in paths:
        if path not in known:
            raise InputError(unknown("submodule", path, known))
    return paths or known


def _commit_author(option: str | None) -> tuple[str, str]:
    """Split --commit-as into a name and an address. Both are empty if it was not given."""
    if option is None:
        return "", ""
    found = re.fullmatch(r"([^<>\n]+)<([^<>@\s]+@[^<>@\s]+)>", option.strip())
    if not found:
        raise InputError(f"--commit-as {clip(option, 80)!r}: write 'NAME <EMAIL>', in quotes")
    return found[1].strip(), found[2]


def _clients(args: Namespace, rules: Program, paths: Sequence[str], report: Report) -> dict[str, GitHub]:
    """Connect with each submodule's token. One that lacks its token stops no other."""
    clients = {}
    for path in paths:
        try:
            clients[path] = connect(args, rules.bump[path].token_variable)
        except InputError as error:
            if path == paths[-1] and not clients:
                raise
            report.errors.append(f"{path}: {error}")
    return clients
