"""Prints JSON Schemas, for editors and validators: one of them, or all three by name."""

import json
from argparse import ArgumentParser, Namespace

from control_plane.report.schemas import fixture_schema, plan_schema, rules_schema

_SCHEMAS = {"rules": rules_schema, "fixture": fixture_schema, "plan": plan_schema}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", type=str.lower, choices=_SCHEMAS, help="which one (default: all three)")


def run(args: Namespace) -> int:
    schemas = {name: make() for name, make in _SCHEMAS.items()}
    print(json.dumps(schemas[args.name] if args.name else schemas, indent=2))
    return 0
