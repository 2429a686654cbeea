"""Compares submodule pins with their upstreams, and prints the pull requests to open, label and close."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from control_plane.cli import options
from control_plane.cli.write_options import add_write_options, connect
from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.errors import ControlPlaneError, InputError, ServiceError, unknown
from control_plane.gather.actions import today
from control_plane.maintenance.back_reference import BackReference
from control_plane.maintenance.bumps import Submodule
from control_plane.maintenance.proposals import State, steps
from control_plane.maintenance.repository import Repository
from control_plane.maintenance.steps import Report
from control_plane.model.base import parse
from control_plane.planning.planner import Planner


class _Account(Answer):
    login: str


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "submodules", nargs="*", metavar="SUBMODULE", help="a submodule's path (default: all in the pack)"
    )
    parser.add_argument("--author", metavar="LOGIN", help="with a GitHub App's token, the App's account: NAME[bot]")
    add_write_options(parser)


def run(args: Namespace) -> int:
    rules = options.rules(args)
    paths = _chosen(args.submodules, list(rules.bump))
    references = {
        path: parse(BackReference, spec, f"bump.{path}.back_reference")
        for path in paths
        if (spec := rules.bump[path].back_reference) is not None
    }
    clients: dict[str, GitHub] = {}
    report, planner, authors = Report(args.apply), Planner(rules), dict[str, str]()
    for path in paths:
        try:
            clients[path] = connect(args, rules.bump[path].token_variable)
        except InputError as error:
            if path == paths[-1] and not clients:
                raise
            report.errors.append(f"{path}: {error}")
    server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
    for path, api in clients.items():
        try:
            author = authors[api.variable] = authors.get(api.variable) or _account(api, args.author or "")
        except ControlPlaneError as error:
            report.errors.append(f"{path}: {error}")
            continue
        home, upstream = (Repository(api, name, author) for name in (args.repo, rules.bump[path].upstream))
        submodule = Submodule(path, planner, home, upstream, server, today())
        _reconcile(path, submodule.bump, report)
        if path in references:
            _reconcile(path, partial(submodule.back_reference, references[path]), report)
    if "" in authors.values():
        report.notes.append("Without a token or --author, bump cannot tell which pull requests it opened.")
    return report.finish(args.format)


def _chosen(given: list[str], known: list[str]) -> list[str]:
    if not known:
        raise InputError("the pack has no [bump] table; add one")
    paths = list(dict.fromkeys(path.strip("/") for path in given))
    for path in paths:
        if path not in known:
            raise InputError(unknown("submodule", path, known))
    return paths or known


def _account(api: GitHub, given: str) -> str:
    """GitHub's word comes first, so that a wrong --author cannot claim someone else's branches."""
    try:
        return api.get(_Account, "/user").login if api.variable else given
    except ServiceError as error:
        if error.status != 403 or isinstance(error, RateLimited):
            raise
        if given:
            return given
        raise ServiceError(
            f"GitHub does not say whose token {api.variable} is; give --author 'APP-NAME[bot]'"
        ) from None


def _reconcile(path: str, observe: Callable[[], tuple[Repository, State]], report: Report) -> None:
    """A failure ends this series of pull requests only. The next run reads what it left, and goes on."""
    try:
        repository, state = observe()
        todo, notes = steps(state)
        report.notes += [f"{path}: {note}" for note in notes]
        entries = [report.plan(path, step.action, state.repository, step.description) for step in todo]
        opened, spared = 0, set()
        for step, entry in zip(todo, entries, strict=True) if report.applying else ():
            if step.branch in spared:
                continue
            if reason := repository.obstacle(step, state):
                report.notes.append(f"{path}: the branch {step.branch} is left alone, because {reason}")
                spared.add(step.branch)
                continue
            entry["status"] = "failed"
            opened = repository.take(step, state, opened)
            entry["status"] = "done"
    except ControlPlaneError as error:
        report.errors.append(f"{path}: {error}")
