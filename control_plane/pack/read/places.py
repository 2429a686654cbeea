"""Finds the file and line of a location. The TOML parser keeps no positions, so this parses the starts of the file."""

import os
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli
import yaml

from control_plane.actions.yaml_nodes import compose
from control_plane.common.files import MAX_NESTING, read_text
from control_plane.errors import InputError
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import Location
from control_plane.model.program import Origin

# One of these makes valid TOML of a file that is cut off inside a list.
_CLOSINGS = ("", "\n]", "\n] }", "\n]]")


def place(origin: Origin, at: Location) -> str:
    """Return a location as `file:line`. If it names no file, take the first file that has most of its keys."""

    def count_keys_in(file: Path) -> int:
        data = _parse(read_text(file))
        return len(existing_part(data, at.keys))

    if at.file not in origin.files and os.path.isfile(origin.checkout / at.file):
        return f"{origin.checkout / at.file}:{line_in_checkout(origin, at)}"
    file = origin.files.get(at.file) or max(origin.files.values(), key=count_keys_in)
    return line_in(file, at.keys)


def line_in_checkout(origin: Origin, at: Location) -> int:
    """Return the line of something that was discovered, or the first if the file no longer shows it."""
    if at.line:
        return at.line
    try:
        text = read_text(origin.checkout / at.file)
        if at.file.endswith((".json", ".yaml", ".yml", "yarn.lock")):
            return _line_in_yaml(text, at.keys)
    except (InputError, yaml.YAMLError):
        return 1
    return _line_in_toml(text, at.keys)


def _line_in_yaml(text: str, path: KeyPath) -> int:
    """Return the line of a key in YAML, or in JSON, which is YAML but for its tabs."""
    node = compose(text.expandtabs(), "", max_nesting=MAX_NESTING)
    line = 1
    for key in path:
        if isinstance(node, yaml.MappingNode):
            inner = {name.value: (name, value) for name, value in node.value if isinstance(name, yaml.ScalarNode)}
        elif isinstance(node, yaml.SequenceNode):
            inner = {index: (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if key not in inner:
            break
        start, node = inner[key]
        line = start.start_mark.line + 1
    return line


def place_of_item(origin: Origin, key: str, item: str) -> Location:
    """Return the location of an item in a list at the top of the pack, which several files may add to."""
    for name, file in origin.files.items():
        data = _parse(read_text(file)) or {}
        items = data.get(key)
        if isinstance(items, list) and item in items:
            return Location(file=name, keys=(key, items.index(item)))
    return Location(keys=(key,))


def line_in(file: Path, path: KeyPath) -> str:
    """Return `file:line` for a key, or for the nearest table around it if the file lacks the key."""
    return f"{file}:{_line_in_toml(read_text(file), path)}"


def _line_in_toml(text: str, path: KeyPath) -> int:
    lines = text.split("\n")
    wanted = existing_part(_parse(text), path)

    def is_within(line_count: int) -> bool:
        data = _parse_start(lines, line_count)
        return existing_part(data, wanted) == wanted

    line = bisect_left(range(len(lines)), True, key=is_within)
    return max(line, 1)


def existing_part(data: Any, path: KeyPath) -> KeyPath:
    """Return the longest start of a path that the data has."""
    found: list[str | int] = []
    for key in path:
        if isinstance(data, dict) and key == 0:
            continue  # A lone rule stands for a list of one.
        is_key = isinstance(data, dict) and key in data
        is_index = isinstance(data, list) and key in range(len(data))
        if not is_key and not is_index:
            break
        data = data[key]
        found.append(key)
    return tuple(found)


def _parse_start(lines: list[str], line_count: int) -> dict[str, Any] | None:
    """Parse a file's first lines, and as many more as it takes to end the value that they cut off."""
    for end in range(line_count, len(lines) + 1):
        start = "\n".join(lines[:end])
        for closing in _CLOSINGS:
            data = _parse(start + closing)
            if data is not None:
                return data
    return None


@lru_cache(maxsize=256)
def _parse(text: str) -> dict[str, Any] | None:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return None
