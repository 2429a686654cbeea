"""The JSON Schemas of rule files, fixtures and plans."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from control_plane.gather.fixtures.fixture import Fixture
from control_plane.model.plan import Plan
from control_plane.pack.read.schema import PACK, RECORD, SECTIONS, Key, Section
from control_plane.report.descriptions import DESCRIPTIONS

Schema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_RECORDS = ("record", "component", "stage")
_TEXT: Schema = {"type": "string"}
_SHORTHANDS: dict[str, Schema] = {
    "entry": {"type": ["string", "boolean", "integer", "array"], "items": _TEXT},
    "setting": {"type": ["string", "boolean", "integer", "array"], "items": _TEXT},
    "submodule": _TEXT,
}
_WRITTEN_AS_LABELS = ("switch",)  # In these sections a label stands for the rule that tests for it.


def rules_schema() -> Schema:
    """Return the schema of one rule file. A file holds any part of a pack, so no key is required."""
    definitions = {name: _section(name, section) for name, section in SECTIONS.items()}
    pack = definitions.pop("pack")
    pack["properties"]["format"] |= {"const": 2}
    # A file may add to a catalog whose keys another file declares, so the name of a table proves nothing by itself.
    pack["additionalProperties"] = _catalog("record")
    pack["patternProperties"] = {f"^({'|'.join(_singulars(PACK.keys))})$": _catalog("record") | {"required": ["keys"]}}
    wanted = {"type": ["string", "boolean", "integer", "array"], "items": _TEXT, "minItems": 1}
    definitions |= {
        "value": _one_or_more(_ref("entry")),
        "clause": {"type": "object", "minProperties": 1, "additionalProperties": {"anyOf": [wanted, _ref("clause")]}},
        "condition": _one_or_more(_ref("clause")),
        "minutes": {"type": ["number", "object"], "additionalProperties": {"type": "number"}},
    }
    return _DIALECT | {"title": "control-plane rules"} | pack | {"$defs": definitions}


def fixture_schema() -> Schema:
    schema = _described(Fixture)
    labels = schema["properties"]["labels"]
    schema["properties"]["labels"] = {"description": labels.pop("description"), "anyOf": [labels, _TEXT]}
    return schema | {"patternProperties": {"^[$_]": {}}}


def plan_schema() -> Schema:
    return _described(Plan)


def _described(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    for name, part in {model.__name__: schema, **schema["$defs"]}.items():
        for key, own in part.get("properties", {}).items():
            if description := DESCRIPTIONS.get(name, {}).get(key):
                own["description"] = description
    return _DIALECT | schema


def _section(name: str, section: Section) -> Schema:
    table = {
        "type": "object",
        "properties": {key: {"description": own.description} | _key(name, own) for key, own in section.keys.items()},
        "additionalProperties": name in _RECORDS,  # A catalog declares further keys.
    }
    return {"description": section.description} | (
        {"anyOf": [table, _SHORTHANDS[name]]} if section.shorthand else table
    )


def _key(section: str, key: Key) -> Schema:
    inner = key.type.strip("[]{}")
    if key.type.startswith("{"):
        return _catalog(inner) if inner in _RECORDS else {"type": "object", "additionalProperties": _type(inner)}
    if key.type.startswith("["):
        return _one_or_more({"anyOf": [_ref(inner), _TEXT]} if section in _WRITTEN_AS_LABELS else _ref(inner))
    return _type(inner, key.choices)


def _type(name: str, choices: tuple[str, ...] = ()) -> Schema:
    text = _TEXT | {"enum": list(choices)} if choices else _TEXT
    plain = {"text": text, "texts": _one_or_more(text), "boolean": {"type": "boolean"}, "number": {"type": "integer"}}
    return {} if name == "any" else plain.get(name) or _ref(name)


def _catalog(record: str) -> Schema:
    """A key such as `path` is taken for a slip of `paths`, unless the file has a `keys` table that may declare it."""
    declared = {"description": "The keys that its records may have.", "type": "object"}
    slips = _singulars(SECTIONS[record].keys.keys() - RECORD.keys.keys())
    catalog = {
        "type": "object",
        "properties": {"keys": declared | {"additionalProperties": _ref("setting")}},
        "additionalProperties": _ref(record),
    }
    refusal = {
        "if": {"required": ["keys"]},
        "else": {"additionalProperties": {"propertyNames": {"not": {"enum": slips}}}},
    }
    return catalog | refusal if slips else catalog


def _singulars(keys: Collection[str]) -> list[str]:
    return sorted(key[:-1] for key in keys if key.endswith("s"))


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
