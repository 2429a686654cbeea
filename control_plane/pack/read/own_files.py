"""Tells what a pack wrote itself from what it inherits."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from control_plane.common.files import read_toml
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Origin
from control_plane.pack.read.folders import File
from control_plane.pack.read.places import existing_part


class OwnFiles:
    def __init__(self, origin: Origin) -> None:
        files = [
            File(
                name=name,
                path=path,
                data=read_toml(path),
                depth=int(path.parent != origin.folders[0]),
            )
            for name, path in origin.files.items()
        ]
        self.files = [file for file in files if not file.depth]
        self.inherited = [file for file in files if file.depth]
        self._data = {file.name: file.data for file in self.files}

    def has(self, at: Location) -> bool:
        """Whether a place is in one of the pack's own files. One that names no file is looked for in them."""
        if at.file:
            return at.file in self._data
        path = at.keys
        return bool(path) and any(existing_part(data, path) == path for data in self._data.values())

    def place_of(self, text: str, at: Location) -> Location:
        """Where the pack's own files hold a text, as near to a place as may be. Empty if they do not."""
        wanted = at.keys
        found = [(name, path) for name, path in self._texts.get(text, ()) if path[:1] == wanted[:1]]
        if not found:
            return NOWHERE
        name, path = max(found, key=lambda own: sum(a == b for a, b in zip(own[1], wanted, strict=False)))
        return Location(file=name, keys=path)

    @cached_property
    def _texts(self) -> dict[str, list[tuple[str, KeyPath]]]:
        found: dict[str, list[tuple[str, KeyPath]]] = {}
        for name, data in self._data.items():
            for path, text in _texts_in(data, ()):
                found.setdefault(text, []).append((name, path))
        return found


def _texts_in(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, dict | list):
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _texts_in(inner, (*path, key))
