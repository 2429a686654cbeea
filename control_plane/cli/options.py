"""The options that several commands share, and the facts that they stand for."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.clients.git import enclosing_repository
from control_plane.common.escaping import log_line
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.started import check_workflow
from control_plane.gather.fixtures.files import read_raw_fixtures
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.read import to_fixture
from control_plane.gather.rules import chosen_rules
from control_plane.model.program import Program


def rules(args: Namespace) -> Program:
    """Load the pack that --rules or the environment picks, and check that --workflow names one of its workflows."""
    pack = chosen_rules(args.rules, args.environment)
    if getattr(args, "workflow", None):
        check_workflow(args.workflow, pack, _repository_or_here())
    return pack


def _repository_or_here() -> Path:
    return enclosing_repository(Path()) or Path()


def add_format(parser: ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=formats, default=formats[0], help="how to print it (default: %(default)s)"
    )


def add_fact_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the run to plan; these override a fixture")
    group.add_argument("--event", help="the event (default: pull_request)")
    group.add_argument("--label", action="append", metavar="L", help="a PR label; repeatable")
    group.add_argument("--changed", action="append", metavar="PATH", help="a changed path; repeatable")
    group.add_argument("--input", action="append", metavar="NAME=VALUE", help="an input; repeatable")
    group.add_argument("--workflow", metavar="FILENAME", help="the running workflow, such as ci.yml")
    group.add_argument(
        "--assume-baseline",
        action="store_true",
        help="suppose that an earlier run built every stage at the base commit",
    )


def split_labels(given: list[str] | None) -> list[str]:
    """Return the labels of a repeated option, each use of which may list several with commas."""
    labels = []
    for option in given or ():
        labels += option.split(",")
    return labels


def given_inputs(args: Namespace) -> dict[str, str]:
    inputs = {}
    for option in args.input or ():
        name, equals, value = option.partition("=")
        if not equals:
            raise InputError(f"--input {clip(option, 80)!r} has no value; write NAME=VALUE")
        inputs[name] = value
    return inputs


def overrides(args: Namespace) -> dict[str, Any]:
    """Return the keys of a fixture that the options set."""
    for path in args.changed or ():
        _refuse_several_paths(path)
    fields = {
        "event": args.event,
        "changed_paths": args.changed,
        "inputs": given_inputs(args),
        "workflow": args.workflow,
        "labels": split_labels(args.label),
        "assume_baseline": args.assume_baseline,
    }
    return {key: value for key, value in fields.items() if value}


def _refuse_several_paths(path: str) -> None:
    """Refuse a.c,b.md unless it is a file. Read as one path, it would match the patterns for b.md alone."""
    if "," in path and not os.path.lexists(_repository_or_here() / path):
        raise InputError(
            f"--changed: no file is named {clip(path, 80)!r}. Repeat --changed for several paths, "
            "or list a name that has a comma in a fixture's changed_paths."
        )


@dataclass(frozen=True, kw_only=True)
class PlacedFixture:
    fixture: Fixture
    where: str = ""  # Its place in a file, if it comes from one.


def fixtures_or_flags(names: list[str], pack: Program, given: dict[str, Any]) -> list[PlacedFixture]:
    """Read the named fixtures, with the given keys replaced. With no names, make one of those keys alone."""
    if not names:
        return [PlacedFixture(fixture=to_fixture("the options", {"event": "pull_request"}, pack, given))]
    fixtures = []
    for raw in read_raw_fixtures(names):
        fixtures.append(PlacedFixture(fixture=to_fixture(raw.where, raw.data, pack, given), where=raw.where))
    return fixtures


def print_note(note: str) -> None:
    if note:
        print(log_line(f"note: {note}"), file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_note(note)
