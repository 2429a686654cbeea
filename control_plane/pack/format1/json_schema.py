"""The JSON Schema of a file of rules format 1."""

from typing import Any

from control_plane.pack.format1.merge import INHERITED
from control_plane.pack.format1.schema import Rules

_PLAIN = [{"type": ["string", "boolean", "integer"]}, {"type": "array", "items": {"type": "string"}}]


def file_schema() -> dict[str, Any]:
    """One file holds any part of a pack, and may use the shorthands."""
    schema: dict[str, Any] = _loosen(Rules.model_json_schema())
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
