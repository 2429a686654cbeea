"""Finds the table of entries in a JSON or TOML file, and checks the keys that a pack reads from each."""

from dataclasses import dataclass
from typing import Any

from pydantic import RootModel

from control_plane.discover.files import Files
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.discovery import FileOptions
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.location import Location

_Table = RootModel[dict[str, Any]]
_Text = RootModel[str]
_Texts = RootModel[list[str]]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What the file says of one component."""

    name: str
    data: dict[str, Any]
    at: Location
    is_bare_list: bool  # The file gives only what it needs, with no table around that.

    def text(self, key: str) -> str:
        """Return the text under a key that the entry must have."""
        if key not in self.data:
            raise InputError(f"{self.place}: it has no key {key!r}")
        return parse(_Text, self.data[key], f"{self.place}.{key}").root

    def texts(self, key: str) -> list[str]:
        """Return the list under a key. One text stands for a list of it, and an absent key or null for an empty one."""
        value = self.data.get(key)
        if value is None:
            return []
        if isinstance(value, str):
            return [value]
        return parse(_Texts, value, f"{self.place}.{key}").root

    def location_of(self, key: str, position: int) -> Location:
        """Return where an item of a list stands."""
        keys: KeyPath = (position,) if self.is_bare_list else (key, position)
        return Location(file=self.at.file, keys=(*self.at.keys, *keys))

    @property
    def place(self) -> str:
        """Name the entry for a message."""
        return f"{self.at.file}: {clip(dotted(self.at.keys))}"


@dataclass(frozen=True, kw_only=True)
class Document:
    """A file's entries, and all else that it holds."""

    entries: list[Entry]
    other_keys: dict[str, Any]  # By their dotted paths.


def read_document(files: Files, options: FileOptions) -> Document:
    """Read the file, and go down to the table that `pick` names."""
    path = options.path
    data = files.toml(path) if path.lower().endswith(".toml") else files.json(path)
    table = parse(_Table, data, path).root
    other_keys: dict[str, Any] = {}
    reached: KeyPath = ()
    for wanted in options.pick:
        other_keys |= {dotted((*reached, key)): value for key, value in table.items() if key != wanted}
        reached = (*reached, wanted)
        if wanted not in table:
            raise InputError(f"{path}: it has no key {dotted(reached)}")
        table = parse(_Table, table[wanted], f"{path}: {dotted(reached)}").root
    if not table:
        raise InputError(f"{path}: it has no entries")

    entries = [_entry(Location(file=path, keys=(*reached, name)), table[name], options) for name in table]
    return Document(entries=entries, other_keys=other_keys)


def _entry(at: Location, value: object, options: FileOptions) -> Entry:
    name = str(at.keys[-1])
    if isinstance(value, list):
        return Entry(name=name, data={options.needs: value}, at=at, is_bare_list=True)
    if not isinstance(value, dict):
        fix = "If the entries are under a key, name that in `pick`"
        raise InputError(f"{at.file}: {clip(dotted(at.keys))} is neither a table nor a list. {fix}")
    return Entry(name=name, data=value, at=at, is_bare_list=False)
