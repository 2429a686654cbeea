"""Prints JSON Schemas, for editors and validators: one of them, or all three by name."""

import json
from argparse import ArgumentParser, Namespace

from control_plane.errors import InputError
from control_plane.report.schemas import (
    any_rules_schema,
    fixture_schema,
    format1_rules_schema,
    plan_schema,
    rules_schema,
)

_RULES = {None: any_rules_schema, 1: format1_rules_schema, 2: rules_schema}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", type=str.lower, choices=("rules", "fixture", "plan"), help="which one (default: all three)"
    )
    parser.add_argument(
        "--rules-format",
        type=int,
        choices=(1, 2),
        help="describe this format alone, which gives an editor better hints (default: either)",
    )


def run(args: Namespace) -> int:
    if args.rules_format and args.name not in (None, "rules"):
        raise InputError(f"--rules-format has no meaning for the {args.name} schema. Remove it.")
    makers = {"rules": _RULES[args.rules_format], "fixture": fixture_schema, "plan": plan_schema}
    found = makers[args.name]() if args.name else {name: make() for name, make in makers.items()}
    print(json.dumps(found, indent=2))
    return 0
