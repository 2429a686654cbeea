"""Prints JSON Schemas, for editors and validators: one of them, or all three by name."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from control_plane.gather.fixtures import Fixture
from control_plane.model.plan import Plan
from control_plane.model.program import Program
from control_plane.sources.packs import INHERITED

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_PLAIN = [{"type": ["string", "boolean", "integer"]}, {"type": "array", "items": {"type": "string"}}]


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", type=str.lower, choices=("rules", "fixture", "plan"))


def run(args: Namespace) -> int:
    fixture = Fixture.model_json_schema()
    fixture["properties"]["labels"] = {"anyOf": [fixture["properties"]["labels"], {"type": "string"}]}
    fixture["patternProperties"] = {"^[$_]": {}}
    schemas = {"rules": _rules(), "fixture": fixture, "plan": Plan.model_json_schema()}
    schemas = {name: _DIALECT | schema for name, schema in schemas.items()}
    print(json.dumps(schemas[args.name] if args.name else schemas, indent=2))
    return 0


def _rules() -> dict[str, Any]:
    """The schema of one file, which holds any part of a pack and may use the shorthands."""
    schema: dict[str, Any] = _loosen(Program.model_json_schema())
    for model in schema["$defs"].values():
        model["properties"].pop("at", None)
        for key in {"when", "unless"} & model["properties"].keys():
            clause = {"type": "object", "additionalProperties": {"anyOf": _PLAIN}}
            model["properties"][key] = {"anyOf": [clause, {"type": "array", "items": clause}]}
        if "why" not in model["properties"]:
            model.pop("required", None)  # A pack that extends another gives only what differs.
    return schema


def _loosen(node: Any) -> Any:
    if isinstance(node, list):
        return [_loosen(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: value if key == "default" and "type" in node else _loosen(value) for key, value in node.items()}
    item = node.get("items")
    if node.get("type") == "array" and isinstance(item, dict) and "$ref" in item:
        node["items"] = {"anyOf": [item, {"const": INHERITED}]}
        if item["$ref"].endswith("/Entry"):
            return {"anyOf": [node, item, *_PLAIN]}
    return node
