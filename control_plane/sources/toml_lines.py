"""Finds the line on which a key stands. The parser keeps no positions, so this parses parts of the file."""

import re
from bisect import bisect_left
from typing import Any

import tomli

from control_plane.engine.model import KeyPath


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


def line_of(text: str, path: KeyPath) -> int:
    lines = text.split("\n")

    def reaches(count: int) -> bool:
        for end in range(count, len(lines) + 1):
            for closing in ("", "\n]"):
                try:
                    return existing_part(tomli.loads("\n".join(lines[:end]) + closing), path) == path
                except tomli.TOMLDecodeError:
                    continue
        return True

    return max(1, bisect_left(range(len(lines)), True, key=reaches))
