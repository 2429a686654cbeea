"""Finds where a pack uses a name. It goes by words, so it sees names in commands and GitHub's expressions too."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from control_plane.model.key_paths import KeyPath

_NAME_NOTHING = ("help", "paths", "ignore", "files", "replace")
_CONDITIONS = ("when", "unless")


class Mentions:
    """The words of some files' values and conditions, each with its places."""

    def __init__(self, files: Iterable[dict[str, Any]]) -> None:
        self._places: dict[str, list[KeyPath]] = defaultdict(list)
        self._alone: set[str] = set()
        for data in files:
            self._read(data, ())

    def outside(self, name: str, definition: KeyPath) -> bool:
        """Tell whether something other than its own definition uses the name."""
        places = self._places.get(_plain(name), ())
        return any(place[: len(definition)] != definition for place in places)

    def has_alone(self, name: str) -> bool:
        """Tell whether a value uses the name by itself, and not as a part of a dotted name."""
        return name in self._alone

    def _read(self, value: Any, path: KeyPath) -> None:
        if isinstance(value, dict):
            self._read_table(value, path)
        elif isinstance(value, list):
            for item in value:
                self._read(item, path)
        elif isinstance(value, str) and path[-1] == "why":
            for placeholder in re.findall(r"\{([\w.-]+)\}", value):
                self._add(placeholder, path)
        elif isinstance(value, str):
            self._add(value, path)

    def _read_table(self, table: dict[str, Any], path: KeyPath) -> None:
        is_condition = any(part in _CONDITIONS for part in path)
        for key, value in table.items():
            if is_condition:  # Elsewhere a key defines a name, and uses none.
                self._add(key, path, is_alone=isinstance(value, bool))
            names_nothing = key in _NAME_NOTHING and not isinstance(value, dict) and "{" not in str(value)
            if is_condition or not names_nothing:
                self._read(value, (*path, key))

    def _add(self, text: str, path: KeyPath, *, is_alone: bool = True) -> None:
        dotted_names = re.findall(r"[\w.-]+", text)
        if is_alone:
            self._alone.update(dotted_names)
        words = {text}  # A label, or a catalog entry's name, may hold any character.
        words.update(dotted_names)
        words.update(re.findall(r"[\w-]+", text))
        words.update(re.findall(r"\w+", text))  # In a command, a name may end at a hyphen.
        for word in words:
            self._places[_plain(word)].append(path)


def _plain(name: str) -> str:
    """Spell a row key and its environment variable alike."""
    return name.lower().replace("-", "_")
