"""Judges the fake GitHub by GitHub's OpenAPI description, which `make tools` downloads."""

import json
from functools import cache

from jsonschema import Draft4Validator

from support.running import ROOT

DESCRIPTION = ROOT / ".tools/api.github.com.json"


@cache
def _description():
    def nullable(node):
        return {"anyOf": [{"type": "null"}, node]} if node.pop("nullable", None) is True else node

    return json.loads(
        DESCRIPTION.read_text("utf-8"), object_hook=lambda n: nullable(n) if n.get("nullable") is True else n
    )


def _resolve(node):
    while "$ref" in node:
        path, node = node["$ref"].split("/")[1:], _description()
        for key in path:
            node = node[key]
    return node


def _validator(schema):
    return Draft4Validator(schema | {"components": _description()["components"]})


def _complete(value, schema):
    """Adds the required fields that the fake leaves out, and refuses any field that GitHub does not have."""
    schema = _resolve(schema)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        for option in options:
            try:
                if _validator(option).is_valid(candidate := _complete(value, option)):
                    return candidate
            except ValueError:
                continue
        raise ValueError(f"{str(value)[:200]} fits no alternative")
    if value is ...:
        blanks = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "null": None}
        if schema.get("format") == "date-time":
            return "2020-01-01T00:00:00Z"
        value = schema["enum"][0] if "enum" in schema else blanks.get(schema.get("type"), {})
    if isinstance(value, list) and "items" in schema:
        return [_complete(item, schema["items"]) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        if strangers := value.keys() - schema["properties"].keys():
            raise ValueError(f"GitHub has no field {strangers}")
        value = dict.fromkeys(schema.get("required", ()), ...) | value
        return {key: _complete(item, schema["properties"].get(key, {})) for key, item in value.items()}
    return value


@cache
def checked_answer(method, template, status, text):
    """The answer as GitHub would send it. Raises if it cannot be made to fit the description."""
    response = _resolve(_description()["paths"][template][method.lower()]["responses"][str(status)])
    if not text:
        assert "content" not in response
        return text
    schema = response["content"]["application/json"]["schema"]
    answer = _complete(json.loads(text), schema)
    _validator(schema).validate(answer)
    return json.dumps(answer)


def check_request(method, template, query, body):
    operation = _description()["paths"][template][method.lower()]
    known = {_resolve(parameter)["name"] for parameter in operation.get("parameters", ())}
    assert query.keys() <= known | {"per_page"}, f"GitHub has no parameter {query.keys() - known}"
    if body is not None:
        _validator(operation["requestBody"]["content"]["application/json"]["schema"]).validate(body)
