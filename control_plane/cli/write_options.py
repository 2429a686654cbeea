"""The options of the commands that can write to GitHub."""

import re
from argparse import ArgumentParser, Namespace

from control_plane.cli import options
from control_plane.clients.github import GitHub
from control_plane.errors import InputError
from control_plane.model.facts import REPOSITORY


def add_write_options(parser: ArgumentParser) -> None:
    parser.add_argument("--repo", required=True, metavar="OWNER/NAME", help="the repository to work on")
    parser.add_argument("--apply", action="store_true", help="make the changes; without it, they are only listed")
    options.add_format(parser, "text", "json")


def connect(args: Namespace, variable: str = "") -> GitHub:
    if not re.fullmatch(REPOSITORY, args.repo, re.ASCII):
        raise InputError(f"--repo {args.repo!r}: give OWNER/NAME")
    api = GitHub(args.environment, variable)
    if args.apply and not api.variable:
        raise InputError(f"--apply needs a token; set {' or '.join(filter(None, (variable, 'GITHUB_TOKEN')))}")
    return api
