"""Tells what a pack wrote itself from what it inherits."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from control_plane.common.files import read_toml
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Origin
from control_plane.pack.read.folders import File
from control_plane.pack.read.places import existing_part


class OwnFiles:
    """A pack's files as they were written, before `replace` removed anything."""

    def __init__(self, origin: Origin) -> None:
        self.files: list[File] = []
        self.inherited: list[File] = []
        for name, path in origin.files.items():
            data = read_toml(path)
            depth = origin.folders.index(path.parent)
            file = File(name=name, path=path, data=data, depth=depth)
            if depth == 0:
                self.files.append(file)
            else:
                self.inherited.append(file)

    def has(self, at: Location) -> bool:
        """Tell whether a location is in one of the pack's own files. If it names no file, look for its keys."""
        if not at:
            return False
        if at.file:
            return any(file.name == at.file for file in self.files)
        return any(existing_part(file.data, at.keys) == at.keys for file in self.files)

    def place_of(self, text: str, near: Location) -> Location:
        """Return the nearest location, under the same top key, at which the pack's own files hold a text."""

        def count_shared_keys(at: Location) -> int:
            return sum(one == other for one, other in zip(at.keys, near.keys, strict=False))

        candidates = [at for at in self._locations_by_text[text] if at.keys[:1] == near.keys[:1]]
        return max(candidates, key=count_shared_keys, default=NOWHERE)

    @cached_property
    def _locations_by_text(self) -> dict[str, list[Location]]:
        found = defaultdict(list)
        for file in self.files:
            for text, at in _texts_in(file.data, Location(file=file.name)):
                found[text].append(at)
        return found


def _texts_in(data: Any, at: Location) -> Iterator[tuple[str, Location]]:
    if isinstance(data, str):
        yield data, at
    elif isinstance(data, dict):
        for key, inner in data.items():
            yield from _texts_in(inner, at.child(key))
    elif isinstance(data, list):
        for index, inner in enumerate(data):
            yield from _texts_in(inner, at.child(index))
