"""Turns a rule's place into a file and a line. The TOML parser keeps no positions, so this parses parts of the file."""

import re
import tomllib
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path
from typing import Any

from control_plane.common.files import read_text
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import Location
from control_plane.model.program import Origin


def place(origin: Origin, at: Location) -> str:
    """`file:line` for a decision's `rule`. One that names no file is looked for in all of them."""
    file = origin.files.get(at.file)
    return place_of_key([file] if file else list(origin.files.values()), at.keys)


def place_of_item(origin: Origin, key: str, item: str) -> Location:
    """The place of an item in a list that several files may add to. The list may be in a table."""
    for name, file in origin.files.items():
        data = _parsed(read_text(file)) or {}
        for lead, table in (((), data), *(((own,), inner) for own, inner in data.items())):
            if isinstance(table, dict) and isinstance(table.get(key), list) and item in table[key]:
                return Location(file=name, keys=(*lead, key, table[key].index(item)))
    return Location(keys=(key,))


def place_of_key(files: list[Path], path: KeyPath) -> str:
    """The line of the first file that has most of the key."""
    return line_in(max(files, key=lambda file: len(existing_part(_parsed(read_text(file)), path))), path)


def line_in(file: Path, path: KeyPath) -> str:
    text = read_text(file)
    return f"{file}:{_line_of(text, existing_part(_parsed(text), path))}"


def key_path(text: str) -> KeyPath:
    """The reverse of `dotted`."""
    parts = re.findall(r'\[(\d+)\]|"([^"]*)"|([^.\["]+)', text)
    return tuple(int(index) if index else quoted or bare for index, quoted, bare in parts)


def existing_part(data: Any, path: KeyPath) -> KeyPath:
    """The longest start of `path` that `data` has. A lone rule stands for a list of one."""
    found: list[str | int] = []
    for key in path:
        if isinstance(data, dict) and key == 0:
            continue
        if not (key in data if isinstance(data, dict) else isinstance(data, list) and key in range(len(data))):
            break
        data = data[key]
        found.append(key)
    return tuple(found)


@lru_cache(maxsize=256)
def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _line_of(text: str, path: KeyPath) -> int:
    lines = text.split("\n")

    def reaches(count: int) -> bool:
        for end in range(count, len(lines) + 1):
            for closing in ("", "\n]", "\n] }", "\n]]"):
                if (data := _parsed("\n".join(lines[:end]) + closing)) is not None:
                    return existing_part(data, path) == path
        return True

    return max(1, bisect_left(range(len(lines)), True, key=reaches))
