"""Reads fixtures: the planner's own, raw event payloads, and the output of `gh pr view`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, field_validator

from control_plane.common.files import parse_json, parse_toml, read_text
from control_plane.errors import InputError, clip, nearest, suggestion, unknown
from control_plane.gather.actions import today
from control_plane.gather.github_fixtures import from_gh, from_payload
from control_plane.model.base import parse
from control_plane.model.phases import Action
from control_plane.model.plan import Row
from control_plane.model.program import Program
from control_plane.model.stated_facts import Facts

SUFFIXES = (".json", ".jsonl", ".ndjson", ".toml")
_STATUS_KEYS = ("added_paths", "deleted_paths")
# Stored fixtures may hold notes under keys that look like these, such as `author`.
_NEWER_EXPECTATIONS = ("expect_no_rows", "expect_outputs", "expect_warnings")
_NEVER_MISTYPED = {"actor", "tag", "draft", "pack_paths", *_NEWER_EXPECTATIONS, *_STATUS_KEYS}
_UNTIDY = ("\\", "//", "./", " ", "\t", "\r", "\n", "\b", "\f", "\xa0")


class Fixture(Facts):
    """A run's facts with a name and, optionally, what the plan should say."""

    id: str = ""
    description: str = ""
    expect: dict[str, Action] = {}
    expect_rows: dict[str, int | list[Row]] = {}  # How many rows a group has, or some cells of rows that it has.
    expect_no_rows: dict[str, list[Row]] = {}
    expect_outputs: dict[str, Any] = {}
    expect_warnings: list[str] | None = None  # Some words of each warning; [] asks for none.

    @field_validator("expect_rows", "expect_no_rows", mode="wrap")
    @classmethod
    def _rows(cls, expected: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        """One message for a wrong shape, in place of one for each type that is allowed."""
        shape = "a number or a list of rows" if info.field_name == "expect_rows" else "a list of rows"
        try:
            checked = handler(expected)
        except ValidationError:
            raise ValueError(f'give each job group {shape}, such as [{{"python": "3.12"}}]') from None
        for group, rows in checked.items():
            if isinstance(rows, list) and not (rows and all(rows)):
                raise ValueError(f"an empty list or row for {clip(group, 80)} asserts nothing; give a key and a value")
        return checked

    @field_validator("expect_rows", "expect_no_rows", mode="before")
    @classmethod
    def _no_fractions(cls, expected: Any) -> Any:
        lists = [rows for rows in expected.values() if isinstance(rows, list)] if isinstance(expected, dict) else []
        for row in (row for rows in lists for row in rows if isinstance(row, dict)):
            if key := next((key for key, cell in row.items() if isinstance(cell, float)), ""):
                raise ValueError(f"put {clip(key, 80)} in quotes: as a number, 3.10 cannot be told from 3.1")
        return expected

    @field_validator("expect", "expect_rows", "expect_no_rows", mode="before")
    @classmethod
    def _any_case(cls, expected: Any) -> Any:
        if not isinstance(expected, dict):
            return expected
        return {k.strip().lower(): v.strip().lower() if isinstance(v, str) else v for k, v in expected.items()}


def fixture_files(names: list[str]) -> list[str]:
    """The names, with each folder replaced by the fixtures in it."""
    files = []
    for name in names:
        if not Path(name).is_dir():
            files.append(name)
        elif found := sorted(str(path) for path in Path(name).rglob("*") if path.suffix.lower() in SUFFIXES):
            files += found
        else:
            raise InputError(f"{name} holds no fixture; add a .json, .jsonl or .toml file")
    return files


def read_records(name: str) -> list[tuple[str, Any]]:
    """Each fixture in a file, unparsed, with its place."""
    text, suffix = read_text(name, "fixture"), Path(name).suffix.lower()
    if not text.strip():
        raise InputError(f'{name}: it is empty; a fixture needs at least {{"event": "pull_request"}}')
    if suffix == ".toml" or (suffix not in SUFFIXES and text.lstrip()[0] not in "{["):
        return [(name, parse_toml(text, name))]
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    first = lines[0][1].strip()
    if first.startswith("{") and first != "{" and (suffix in (".jsonl", ".ndjson") or _is_json(first, len(lines))):
        # Joining files leaves each one's byte order mark at the start of a line.
        return [(f"{name}:{n}", parse_json(line.lstrip("\ufeff"), name, n)) for n, line in lines]
    data = parse_json(text, name)
    if data == []:
        raise InputError(f"{name}: the list holds no fixture; add one")
    return [(f"{name}[{n}]", item) for n, item in enumerate(data)] if isinstance(data, list) else [(name, data)]


def _is_json(line: str, lines: int) -> bool:
    try:
        return lines > 1 and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def to_fixture(where: str, data: Any, rules: Program, overrides: dict[str, Any]) -> Fixture:
    if not isinstance(data, dict):
        raise InputError(f'{where}: a fixture must be an object such as {{"event": "pull_request"}}')
    fields = _lower_keys(where, data)
    if "event" not in fields:
        fields = from_payload(where, data, rules, overrides.get("event", "")) or from_gh(where, fields) or fields
    fields = {key: value for key, value in fields.items() if value is not None}
    _drop_unknown_keys(where, fields)
    if isinstance(inputs := fields.get("inputs", {}), dict):
        overrides = overrides | {"inputs": _lower_keys(f"{where}: inputs", inputs) | overrides.get("inputs", {})}
    if "changed_paths" in overrides:
        fields = {key: value for key, value in fields.items() if key not in ("changed_submodules", *_STATUS_KEYS)}
    fields = {"id": Path(where).stem if where.endswith(SUFFIXES) else where, "date": today()} | fields | overrides
    if isinstance(labels := fields.get("labels"), str):
        fields["labels"] = re.split(r"[,;\n]", labels)
    elif isinstance(labels, list):
        fields["labels"] = [label.get("name") if isinstance(label, dict) else label for label in labels]
    for key in ("changed_paths", *_STATUS_KEYS):
        if key in fields:
            fields[key] = _tidy_paths(where, key, fields[key], "changed_submodules" in fields)
    fixture = parse(Fixture, fields, where)
    statuses = {*(fixture.added_paths or ()), *(fixture.deleted_paths or ())}
    if statuses and (strays := statuses.difference(fixture.changed_paths or ())):
        raise InputError(f"{where}: {clip(min(strays))!r} is added or deleted, so list it in changed_paths too")
    return fixture


def _lower_keys(where: str, data: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower().replace("-", "_"): value for key, value in data.items()}
    if len(lowered) < len(data):
        raise InputError(f"{where}: two keys differ only in their spelling; keep one")
    return lowered


def _drop_unknown_keys(where: str, fields: dict[str, Any]) -> None:
    """Other tools' keys are let through with a warning, but a likely typo would lose facts."""
    for key in [key for key in fields if key not in Fixture.model_fields]:
        del fields[key]
        if key.startswith(("$", "_")):
            continue
        if key in _SYNONYMS or nearest(key, Fixture.model_fields.keys() - _NEVER_MISTYPED, cutoff=0.7):
            meant = _SYNONYMS.get(key) or nearest(key, Fixture.model_fields, cutoff=0.7)
            raise InputError(f"{where}: unknown key {clip(key, 80)!r}; did you mean {meant!r}?")
        if isinstance(warnings := fields.get("warnings", []), list):
            hint = suggestion(key, _NEWER_EXPECTATIONS)
            fields["warnings"] = [*warnings, f"the fixture's key {clip(key, 80)!r} is unknown and ignored{hint}"]


def unknown_expectations(data: dict[str, Any]) -> list[str]:
    """Why each key that reads as an assertion, and is not one, would never be tested."""
    known = [name for name in Fixture.model_fields if name.startswith("expect")]
    keys = [key for key in _lower_keys("", data) if key.startswith("expect") and key not in known]
    return [f"nothing tests the {unknown('key', key, known)}" for key in keys]


_SYNONYMS = {"paths": "changed_paths", "files": "changed_paths", "changed": "changed_paths", "env": "inputs"}


def _tidy_paths(where: str, key: str, paths: Any, from_git: bool) -> Any:
    if not isinstance(paths, list) or {*map(type, paths)} - {str}:
        if isinstance(paths, str):
            raise InputError(f'{where}: {key} must be a list, such as ["a.py", "b.py"], not one text')
        return paths
    # One search over all paths is far quicker than tidying each, and most lists are tidy.
    joined = "/".join(["", *paths, ""])
    if not any(sign in joined for sign in _UNTIDY):
        return paths
    if not from_git and (garbled := next((p for p in paths if re.search("[\b\f]|\\S\\s*[\t\r\n]\\s*\\S", p)), "")):
        fix = r"give each path by itself, with / or \\ between folders, since a single \ starts an escape"
        raise InputError(f"{where}: the path {clip(garbled)!r} holds a control character; {fix}")
    parts = (path.strip().replace("\\", "/").split("/") for path in paths)
    tidy = ["/".join(part for part in path if part not in ("", ".")) for path in parts]
    if outside := next((path for path in tidy if ".." in path.split("/")), ""):
        raise InputError(f"{where}: write the path {clip(outside)!r} from the repository's root, without ..")
    return [path for path in tidy if path]


def read_fixtures(names: list[str], rules: Program, overrides: dict[str, Any]) -> Iterator[tuple[str, Fixture]]:
    for name in fixture_files(names):
        for where, data in read_records(name):
            yield where, to_fixture(where, data, rules, overrides)
