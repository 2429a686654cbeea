"""Builds the JSON Schemas of rule files, fixtures and plans."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.timeline import Timing
from control_plane.model.plan import Plan
from control_plane.pack.read.schema import CATALOG_ENTRY, PACK, RULE, SECTIONS, Key, Section
from control_plane.report.descriptions import DESCRIPTIONS

Schema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_CATALOG_ENTRIES = ("record", "component", "stage")  # The sections that each describe one entry of a catalog.
_WRITTEN_AS_LABELS = ("switch",)  # In these sections a label stands for the rule that tests for it.

_TEXT: Schema = {"type": "string"}
_PLAIN_VALUE: Schema = {"type": ["string", "boolean", "integer", "array"], "items": _TEXT}
_SHORTHANDS = {"entry": _PLAIN_VALUE, "setting": _PLAIN_VALUE, "submodule": _TEXT, "source": _TEXT}


def rules_schema() -> Schema:
    """Return the schema of one rule file. A file holds any part of a pack, so no key is required."""
    definitions = {name: _section(name, section) for name, section in SECTIONS.items()}
    definitions |= _basic_types()

    pack = definitions.pop("pack")
    pack["properties"]["format"]["const"] = 2
    # A file may add to a catalog whose keys another file declares, so any other name may be a catalog.
    pack["additionalProperties"] = _catalog("record")
    # But a name such as `job` is taken for a slip of `jobs`, unless its table declares keys.
    slips = "|".join(_singulars(PACK.keys))
    pack["patternProperties"] = {f"^({slips})$": {**_catalog("record"), "required": ["keys"]}}
    return {**_DIALECT, "title": "control-plane rules", **pack, "$defs": definitions}


def fixture_schema() -> Schema:
    """Return the schema of a fixture, also in a timeline. Its labels may be one text, and $ or _ starts a free key."""
    schema = _described(Fixture)
    label_list = schema["properties"]["labels"]
    description = label_list.pop("description")
    schema["properties"]["labels"] = {"description": description, "anyOf": [label_list, _TEXT]}
    schema["properties"] |= _described(Timing)["properties"]
    del schema["properties"]["time"]["format"]  # That format demands a zone.
    schema["patternProperties"] = {"^[$_]": {}}
    return schema


def plan_schema() -> Schema:
    """Return the schema of a plan."""
    return _described(Plan)


def _described(model: type[BaseModel]) -> Schema:
    """Return a model's schema, with a description of each key."""
    schema = model.model_json_schema()
    definitions = {model.__name__: schema, **schema.get("$defs", {})}
    for name, definition in definitions.items():
        descriptions = DESCRIPTIONS.get(name, {})
        for key, key_schema in definition.get("properties", {}).items():
            if key in descriptions:
                key_schema["description"] = descriptions[key]
    return _DIALECT | schema


def _basic_types() -> dict[str, Schema]:
    """Return the definitions of the types that are not sections."""
    wanted = {**_PLAIN_VALUE, "minItems": 1}
    runner_keys = {"group": _ref("value"), "labels": _ref("value"), "value": _ref("runner")}
    runner_table = {"type": "object", "properties": _section("rule", RULE)["properties"] | runner_keys}
    return {
        "runner": _one_or_more({"anyOf": [_ref("entry"), runner_table | {"additionalProperties": False}]}),
        "value": _one_or_more(_ref("entry")),
        "clause": {"type": "object", "minProperties": 1, "additionalProperties": {"anyOf": [wanted, _ref("clause")]}},
        "condition": _one_or_more(_ref("clause")),
        "minutes": {"type": ["number", "object"], "additionalProperties": {"type": "number"}},
    }


def _section(name: str, section: Section) -> Schema:
    properties = {}
    for key_name, key in section.keys.items():
        properties[key_name] = {"description": key.description, **_key(name, key)}
    table = {
        "type": "object",
        "properties": properties,
        "additionalProperties": name in _CATALOG_ENTRIES,  # A catalog declares further keys.
    }
    if section.shorthand:
        return {"description": section.description, "anyOf": [table, _SHORTHANDS[name]]}
    return {"description": section.description, **table}


def _key(section: str, key: Key) -> Schema:
    """Return the schema of a key whose type is written `NAME`, `[NAME]` for a list, or `{NAME}` for a table."""
    name = key.type.strip("[]{}")
    is_table = key.type.startswith("{")
    is_list = key.type.startswith("[")
    if is_table and name in _CATALOG_ENTRIES:
        return _catalog(name)
    if is_table:
        return {"type": "object", "additionalProperties": _type(name)}
    if is_list and section in _WRITTEN_AS_LABELS:
        return _one_or_more({"anyOf": [_ref(name), _TEXT]})
    if is_list:
        return _one_or_more(_ref(name))
    return _type(name, key.choices)


def _type(name: str, choices: tuple[str, ...] = ()) -> Schema:
    text = dict(_TEXT)
    if choices:
        text["enum"] = list(choices)
    match name:
        case "any":
            return {}
        case "text":
            return text
        case "texts":
            return _one_or_more(text)
        case "boolean":
            return {"type": "boolean"}
        case "number":
            return {"type": "integer"}
    return _ref(name)


def _catalog(entry_section: str) -> Schema:
    """Return the schema of a catalog whose entries are described by this section."""
    declared_keys = {
        "description": "The keys that its entries may have.",
        "type": "object",
        "additionalProperties": _ref("setting"),
    }
    catalog: Schema = {
        "type": "object",
        "properties": {"keys": declared_keys},
        "additionalProperties": _ref(entry_section),
    }
    # A key such as `path` is taken for a slip of `paths`, unless the file has a `keys` table that may declare it.
    own_keys = [key for key in SECTIONS[entry_section].keys if key not in CATALOG_ENTRY.keys]
    slips = _singulars(own_keys)
    if slips:
        catalog["if"] = {"required": ["keys"]}
        catalog["else"] = {"additionalProperties": {"propertyNames": {"not": {"enum": slips}}}}
    return catalog


def _singulars(keys: Collection[str]) -> list[str]:
    return sorted(key.removesuffix("s") for key in keys if key.endswith("s"))


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
