"""Fits the entries that were found in the checkout to the catalogs that a pack declares.

The checkout is not the pack's author, so what does not fit gives a doubt, and never an error.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from control_plane.errors import clip, unknown
from control_plane.model.catalog import COMPONENTS, KEYS, PLATFORMS, CatalogEntry, Setting
from control_plane.model.discovery import Discovery
from control_plane.model.key_paths import KeyPath
from control_plane.model.values import Pool, Value, as_list
from control_plane.pack.compile.settings import EntryNames

_Entries = dict[str, CatalogEntry]


def is_entry_name(name: str) -> bool:
    """Tell whether lists and catalogs can hold a name."""
    return bool(name) and name != KEYS and not any(character in name for character in " ,;")


class FoundEntries:
    """What a pack's catalogs start with, as if it were a parent's.

    It includes the entries that are gone from the checkout, so that the rules may still name them.
    """

    def __init__(self, discovery: Discovery, replaced: Collection[KeyPath]) -> None:
        """`replaced` are the keys of which the pack inherits nothing."""
        self.doubts: list[str] = []
        self.has_members = bool(discovery.sources_with_members)
        self._discovery = discovery
        self._catalogs: dict[str, _Entries] = {}
        for catalog in {**discovery.catalogs, **discovery.snapshot}:
            entries = self._with_fit_names(catalog)
            for name, entry in discovery.snapshot.get(catalog, {}).items():
                entries.setdefault(name, entry)
            self._catalogs[catalog] = entries
        self.were_replaced = {path for path in replaced if self._has(path)}
        for path in self.were_replaced:
            self._remove(path)

    def names(self, catalog: str) -> Collection[str]:
        """Return the names of a catalog's entries."""
        return self._catalogs.get(catalog, {}).keys()

    def gone(self, catalog: str) -> set[str]:
        """Return the names that only the snapshot has."""
        return set(self.names(catalog)).difference(self._discovery.catalogs.get(catalog, ()))

    def was_on(self, catalog: str, name: str, platform: str) -> bool:
        """Tell whether the snapshot has an entry on a platform."""
        stored = self._discovery.snapshot.get(catalog, {}).get(name)
        return stored is not None and platform in stored.platforms

    def fitted(self, catalog: str, keys: Mapping[str, Setting], known: EntryNames) -> _Entries:
        """Return a catalog's entries, with only the keys and platforms that the pack declares."""
        entries = {}
        for name, entry in self._catalogs.get(catalog, {}).items():
            by_platform = {}
            for platform, values in entry.by_platform.items():
                by_platform[platform] = self._fitted_values(catalog, name, values, keys, known)
            entries[name] = replace(
                entry,
                values=self._fitted_values(catalog, name, entry.values, keys, known),
                platforms=tuple(platform for platform in entry.platforms if platform in known[PLATFORMS]),
                by_platform=by_platform,
            )
        return entries

    def doubt(self, catalog: str, name: str, problem: str) -> None:
        """Note what is wrong with an entry."""
        entry = self._discovery.catalogs.get(catalog, {}).get(name)
        if entry:
            self.doubts.append(f"{entry.at.file}: {clip(name, 80)} does not fit the pack's {catalog}: {problem}")

    def _with_fit_names(self, catalog: str) -> _Entries:
        entries = {}
        for name, entry in self._discovery.catalogs.get(catalog, {}).items():
            if is_entry_name(name):
                entries[name] = entry
            else:
                self.doubt(catalog, name, "no entry can have this name")
        return entries

    def _fitted_values(
        self, catalog: str, name: str, values: Mapping[str, Value], keys: Mapping[str, Setting], known: EntryNames
    ) -> dict[str, Value]:
        fitted = {}
        for key, value in values.items():
            if key not in keys:
                continue
            try:
                fitted[key] = self._fitted_value(value, keys[key], known)
            except ValueError as error:
                self.doubt(catalog, name, f"{key}: {error}")
        return fitted

    def _fitted_value(self, value: Value, setting: Setting, known: EntryNames) -> Value:
        """Return a value as its key holds it. Raise ValueError if it does not fit."""
        if not _is_plain(value, setting):
            value = setting.checked(_as_written(value))
        if not setting.catalog:
            return value
        missing = [name for name in as_list(value) if name and name not in known[setting.catalog]]
        for name in missing:
            if name not in self._discovery.catalogs.get(setting.catalog, ()):  # Otherwise the pack has replaced it.
                raise ValueError(unknown(f"entry of {setting.catalog}", name, known[setting.catalog]))
        return without_names(value, missing)

    def _has(self, path: KeyPath) -> bool:
        """Tell whether the checkout or the snapshot has a key."""
        for catalogs in (self._discovery.catalogs, self._discovery.snapshot):
            table: Any = {name: _as_tables(entries) for name, entries in catalogs.items() if name in path}
            for key in path:
                table = table.get(key) if isinstance(table, dict) else None
            if path and table is not None:
                return True
        return False

    def _remove(self, path: KeyPath) -> None:
        catalog, *keys = map(str, path)
        entries = self._catalogs[catalog]
        if catalog == COMPONENTS and keys and keys[0] in entries and keys[1:] in ([], ["paths"]):
            _give_back_paths(entries, keys[0])
        if not keys:
            entries.clear()
        elif len(keys) == 1:
            entries.pop(keys[0], None)
        elif keys[0] in entries:
            entries[keys[0]] = _without_key(entries[keys[0]], keys[1:])


def _give_back_paths(components: _Entries, name: str) -> None:
    """Let the members around one have its files again. Taken out and owned by nobody, they would be ignored."""
    taking_out = {f"!{pattern}" for pattern in as_list(components[name].values.get("paths", ()))}
    for other, entry in components.items():
        paths = as_list(entry.values.get("paths", ()))
        if not taking_out.isdisjoint(paths):
            kept = tuple(pattern for pattern in paths if pattern not in taking_out)
            components[other] = replace(entry, values={**entry.values, "paths": kept})


def without_names(value: Value, names: Collection[str]) -> Value:
    """Return a key's value without some names of entries."""
    if isinstance(value, tuple):
        return tuple(name for name in value if name not in names)
    if isinstance(value, str) and value in names:
        return ""
    return value


def _is_plain(value: Value, setting: Setting) -> bool:
    """Tell whether a value needs no closer look. This keeps a workspace of thousands of members quick."""
    return type(value) is type(setting.default) is tuple and not setting.choices and not setting.pattern


def _as_written(value: Value) -> Any:
    if isinstance(value, Pool):
        return list(value.runners)
    if isinstance(value, tuple):
        return list(value)
    return value


def _as_tables(entries: Mapping[str, CatalogEntry]) -> dict[str, Any]:
    """Return entries with the keys that a pack would write them under."""
    tables = {}
    for name, entry in entries.items():
        tables[name] = {**entry.values, **entry.by_platform, PLATFORMS: entry.platforms}
    return tables


def _without_key(entry: CatalogEntry, keys: list[str]) -> CatalogEntry:
    first, *rest = keys
    if first == PLATFORMS:
        return replace(entry, platforms=())
    by_platform = {platform: _without(values, first) for platform, values in entry.by_platform.items()}
    if first in by_platform and rest:
        by_platform[first] = _without(by_platform[first], rest[0])
        return replace(entry, by_platform=by_platform)
    if rest and isinstance(entry.values.get(first), dict):
        table: Any = entry.values[first]
        return replace(entry, values={**entry.values, first: _without(table, rest[0])})
    return replace(entry, values=_without(entry.values, first), by_platform=_without(by_platform, first))


def _without(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {other: value for other, value in table.items() if other != key}
