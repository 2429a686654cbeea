"""Reads fixtures: the planner's own, raw event payloads, and the output of `gh pr view`."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, field_validator

from control_plane.common.files import (
    check_json_size,
    has_more_values,
    parse_json,
    parse_toml,
    read_text,
    within_memory,
)
from control_plane.errors import InputError, clip, nearest, suggestion, unknown
from control_plane.gather.actions import today
from control_plane.gather.github_fixtures import from_gh, from_payload
from control_plane.gather.secret_inputs import keep_inputs_secret
from control_plane.model.base import parse
from control_plane.model.facts import MAX_LABELS, MAX_PATHS
from control_plane.model.phases import Action
from control_plane.model.plan import Row
from control_plane.model.program import Program
from control_plane.model.stated_facts import Facts

SUFFIXES = (".json", ".jsonl", ".ndjson", ".toml")
MAX_FIXTURES = 100_000  # In one file.
MAX_KEYS = 1000
MAX_PATH_LENGTH = 32_767  # No file system takes a longer one.
MAX_OTHER_VALUES = 100_000  # In one fixture, besides its paths. pydantic keeps a message for each wrong one.
_STATUS_KEYS = ("added_paths", "deleted_paths")
_PATH_KEYS = ("changed_paths", *_STATUS_KEYS, "changed_submodules")
_BASELINE_PATH_KEYS = ("changed_paths", "caller_paths")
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
    """Return each fixture in a file, unchecked, with its place."""
    text = read_text(name, "fixture")
    with within_memory(name):
        return _split(text, name)


def _split(text: str, name: str) -> list[tuple[str, Any]]:
    suffix = Path(name).suffix.lower()
    first = next(_lines(text), (0, ""))[1].strip()
    if not first:
        raise InputError(f'{name}: it is empty; a fixture needs at least {{"event": "pull_request"}}')
    if suffix == ".toml" or (suffix not in SUFFIXES and first[0] not in "{["):
        return [(name, parse_toml(text, name))]
    check_json_size(text, name)
    if _is_json_lines(text, first, suffix):
        lines = list(islice(_lines(text), MAX_FIXTURES + 1))
        _check_count(lines, name)
        fixtures = []
        for number, line in lines:
            # Joining files leaves each one's byte order mark at the start of a line.
            data = parse_json(line.lstrip("\ufeff"), name, number, lists_paths=True)
            fixtures.append((f"{name}:{number}", data))
        return fixtures
    data = parse_json(text, name, lists_paths=True)
    if not isinstance(data, list):
        return [(name, data)]
    if not data:
        raise InputError(f"{name}: the list holds no fixture; add one")
    _check_count(data, name)
    return [(f"{name}[{index}]", item) for index, item in enumerate(data)]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank."""
    number, position = 1, 0
    for found in re.finditer(r"\S.*", text):
        number += text.count("\n", position, found.start())
        position = found.start()
        line_start = text.rfind("\n", 0, position) + 1  # So that errors give the right column.
        yield number, text[line_start : found.end()]


def _is_json_lines(text: str, first: str, suffix: str) -> bool:
    if not first.startswith("{") or first == "{":
        return False
    if suffix in (".jsonl", ".ndjson"):
        return True
    if len(list(islice(_lines(text), 2))) < 2:
        return False
    try:
        return isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        return False


def _check_count(fixtures: list[Any], name: str) -> None:
    if len(fixtures) > MAX_FIXTURES:
        raise InputError(f"{name}: more than {MAX_FIXTURES:,} fixtures; split it")


def to_fixture(where: str, data: Any, rules: Program, overrides: dict[str, Any]) -> Fixture:
    """Check a file's data, or a fixture that was read before, with some keys replaced by `overrides`."""
    was_read = isinstance(data, Fixture)
    if was_read:
        data = data.model_dump(exclude_unset=True)
    if not isinstance(data, dict):
        raise InputError(f'{where}: a fixture must be an object such as {{"event": "pull_request"}}')
    fields = _lower_keys(where, data)
    from_github = None
    if "event" not in fields:
        from_github = from_payload(where, data, rules, overrides.get("event", "")) or from_gh(where, fields)
    fields = {key: value for key, value in (from_github or fields).items() if value is not None}
    _check_size(where, fields)
    _drop_unknown_keys(where, fields)
    if isinstance(inputs := fields.get("inputs", {}), dict):
        overrides = overrides | {"inputs": _lower_keys(f"{where}: inputs", inputs) | overrides.get("inputs", {})}
    if "changed_paths" in overrides:
        fields = {key: value for key, value in fields.items() if key not in _PATH_KEYS}
    fields = {"id": Path(where).stem if where.endswith(SUFFIXES) else where, "date": today()} | fields | overrides
    if isinstance(labels := fields.get("labels"), str):
        fields["labels"] = re.split(r"[,;\n]", labels, maxsplit=MAX_LABELS)
    elif isinstance(labels, list):
        fields["labels"] = [label.get("name") if isinstance(label, dict) else label for label in labels]
    # Whatever takes its paths from git or the API states both of these keys. People hardly ever type both.
    is_recorded = "changed_submodules" in fields and "sha" in fields
    is_typed = "changed_paths" in overrides or not (is_recorded or from_github or was_read)
    for key in _PATH_KEYS:
        if key in fields:
            fields[key] = _tidy_paths(where, key, fields[key], is_typed=is_typed)
    fixture = parse(Fixture, fields, where)
    keep_inputs_secret(rules, fixture.inputs)
    statuses = {*(fixture.added_paths or ()), *(fixture.deleted_paths or ())}
    if statuses and (strays := statuses.difference(fixture.changed_paths or ())):
        raise InputError(f"{where}: {clip(min(strays))!r} is added or deleted, so list it in changed_paths too")
    return fixture


def _check_size(where: str, fields: dict[str, Any]) -> None:
    others = _without_paths(where, fields, _PATH_KEYS)
    baselines = others.get("baselines")
    if isinstance(baselines, list):
        others["baselines"] = [_without_paths(where, baseline, _BASELINE_PATH_KEYS) for baseline in baselines]
    if has_more_values(others, MAX_OTHER_VALUES):
        raise InputError(f"{where}: more than {MAX_OTHER_VALUES:,} values besides its paths; remove some")


def _without_paths(where: str, data: Any, keys: tuple[str, ...]) -> Any:
    """Return an object without its lists of paths, once those are known to be within the limit."""
    if not isinstance(data, dict):
        return data
    others = dict(data)
    for key in keys:
        paths = data.get(key)
        if isinstance(paths, list) and {*map(type, paths)} <= {str}:
            if len(paths) > MAX_PATHS:
                raise InputError(f"{where}: {key} has more than {MAX_PATHS:,} paths; leave it out, so that all count")
            if max(map(len, paths), default=0) > MAX_PATH_LENGTH:
                raise InputError(f"{where}: {key} has a path of over {MAX_PATH_LENGTH:,} characters; list each apart")
            del others[key]
    return others


def _lower_keys(where: str, data: dict[str, Any]) -> dict[str, Any]:
    if len(data) > MAX_KEYS:
        raise InputError(f"{where}: more than {MAX_KEYS:,} keys; remove some")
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


def _tidy_paths(where: str, key: str, paths: Any, *, is_typed: bool) -> Any:
    """Spell paths as git does. In those that git gave, a backslash or a space is a part of the name."""
    if not isinstance(paths, list) or {*map(type, paths)} - {str}:
        if isinstance(paths, str):
            raise InputError(f'{where}: {key} must be a list, such as ["a.py", "b.py"], not one text')
        return paths
    # One search over all paths is far quicker than tidying each, and most lists are tidy.
    joined = "/".join(["", *paths, ""])
    if not any(sign in joined for sign in _UNTIDY):
        return paths
    tidy = []
    for path in paths:
        spelt = _as_meant(where, path) if is_typed else path
        parts = [part for part in spelt.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise InputError(f"{where}: write the path {clip(spelt)!r} from the repository's root, without ..")
        if parts:
            tidy.append("/".join(parts))
    return tidy


def _as_meant(where: str, typed: str) -> str:
    path = typed.strip()
    if re.search("[\b\f]", typed) or re.search("[\t\r\n]", path):
        fix = r"give each path by itself, with / or \\ between folders, since a single \ starts an escape"
        raise InputError(f"{where}: the path {clip(typed)!r} holds a control character; {fix}")
    return path.replace("\\", "/")


def read_fixtures(names: list[str], rules: Program, overrides: dict[str, Any]) -> Iterator[tuple[str, Fixture]]:
    for name in fixture_files(names):
        for where, data in read_records(name):
            yield where, to_fixture(where, data, rules, overrides)
