"""Catalogs: named entries with declared keys. Inputs are declared in the same way as those keys."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from control_plane.errors import InputError, clip, unknown
from control_plane.model.graph import Graph
from control_plane.model.location import NOWHERE, Location
from control_plane.model.value_types import VALUE_TYPES, SettingType
from control_plane.model.values import Pool, Value, as_list, regex, web_url

PLATFORMS = "platforms"
TARGETS = "targets"
STAGES = "stages"
COMPONENTS = "components"
KEYS = "keys"  # The table of a catalog that declares its keys. No entry can have this name.


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What an input, a label's `*` or a catalog's key may hold."""

    type: SettingType = SettingType.TEXT
    default: Value = ""
    at: Location = NOWHERE
    help: str = ""
    choices: tuple[str, ...] = ()
    catalog: str = ""  # Its entries are the choices or, with `catalog_key`, what they have under that key.
    catalog_key: str = ""
    pattern: str = ""
    example: str = ""
    platform: str = ""  # An input that counts for one platform only.
    placeholders: tuple[str, ...] = ()  # The names in braces that a URL may hold, for the rules to replace.

    @property
    def lists_targets(self) -> bool:
        """Tell whether the value is a list of targets' names."""
        return self.type is SettingType.LIST and self.catalog == TARGETS and not self.catalog_key

    def checked(self, given: Any) -> Value:
        """Return the value of a catalog's key, as TOML or JSON gave it. Raise ValueError if it does not fit."""
        value = VALUE_TYPES[self.type].checked(given)
        if isinstance(value, int):
            return value
        if self.type is SettingType.RUNNERS:
            return Pool([runner.model_dump(exclude_none=True) for runner in value])
        if isinstance(value, list):
            self._check_words(value)
            return tuple(value)
        if isinstance(value, dict):
            self._check_words(value.values())
            return value
        if not value:
            return ""
        self._check_words([value])
        return web_url(value) if self.type is SettingType.URL else str(value)

    def _check_words(self, words: Iterable[str]) -> None:
        for word in words:
            if self.choices and word not in self.choices:
                raise ValueError(unknown("value", word, self.choices))
            if self.pattern and not regex(self.pattern).fullmatch(word):
                raise ValueError(f"{clip(word, 80)!r} does not match the pattern {self.pattern}.")


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    """One catalog entry. It exists on `platforms`, where `by_platform` may give some of its keys other values."""

    values: Mapping[str, Value]
    platforms: tuple[str, ...]
    by_platform: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    at: Location = NOWHERE
    only_when_named: bool = False


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """Catalog entries by name, and the keys that they may have."""

    keys: Mapping[str, Setting] = field(default_factory=dict)
    entries: Mapping[str, CatalogEntry] = field(default_factory=dict)

    def value(self, name: str, key: str, platform: str = "") -> Value:
        """Return what an entry has under a key: its value for the platform, its own, or else the key's default."""
        entry = self.entries[name]
        on_platform = entry.by_platform.get(platform)
        if on_platform and key in on_platform:
            return on_platform[key]
        if key in entry.values:
            return entry.values[key]
        return self.keys[key].default

    def on(self, platform: str) -> tuple[str, ...]:
        """Return the entries that exist on a platform, or all of them if none is given."""
        if not platform:
            return tuple(self.entries)
        return tuple(name for name, entry in self.entries.items() if platform in entry.platforms)

    def values_of(self, key: str) -> list[str]:
        """Return every text that some entry has under a key. Of a map, that is its own keys."""
        found: set[str] = set()
        for name, entry in self.entries.items():
            for platform in entry.platforms:
                value = self.value(name, key, platform)
                if isinstance(value, tuple | dict):
                    found.update(value)
                else:
                    found.add(str(value))
        return sorted(found - {""})

    def graph(self, keys: Collection[str], platform: str = "") -> Graph[str]:
        """Return the edges under these keys, among the entries of one platform or of all."""
        edges: dict[str, list[str]] = {name: [] for name in self.on(platform)}
        for name, ends in edges.items():
            for key in keys:
                named = as_list(self.value(name, key, platform))
                ends += [end for end in named if end in edges]
        return Graph(edges)

    @cached_property
    def needed_by(self) -> Graph[str]:
        """Return each entry with those that need it, on any platform."""
        return self.graph(["needs"]).reversed()

    def checked(self, key: str, value: Any, where: str) -> Value:
        """Check a value from outside the pack, for which null means the key's default."""
        if value is None:
            return self.keys[key].default
        try:
            return self.keys[key].checked(value)
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None


def pool_key(name: str) -> str:
    """Return the key of a platform that holds the pool of this name."""
    return f"{name}_runners"


def choices_of(setting: Setting, catalogs: Mapping[str, Catalog]) -> Collection[str]:
    """Return the values that a setting allows, or none if it allows any."""
    if not setting.catalog:
        return setting.choices
    catalog = catalogs[setting.catalog]
    if setting.catalog_key:
        return catalog.values_of(setting.catalog_key)
    return catalog.entries


class TargetNames:
    """The ways to spell each target: by its entry's name, or by what it has under one of some keys."""

    def __init__(self, targets: Catalog, keys: tuple[str, ...], noun: str, doubts: Sequence[str] = ()) -> None:
        """Collect the spellings. The first of `keys` holds the name that plans show."""
        self.noun = noun
        self._targets = targets
        self._doubts = doubts
        self._name_key = keys[0] if keys else ""
        self._spellings: dict[str, str] = {}
        for target in targets.entries:
            for word in self._words_for(target, [key for key in keys if key]):
                self._spellings.setdefault(word.lower(), target)
        for target in targets.entries:
            self._spellings[target.lower()] = target

    def _words_for(self, target: str, keys: list[str]) -> list[str]:
        words: list[str] = []
        for platform in self._targets.entries[target].platforms:
            for key in keys:
                value = self._targets.value(target, key, platform)
                if value:
                    words += as_list(value)
        return words

    def find(self, word: str) -> str:
        """Return the target that a word spells, or empty text."""
        return self._spellings.get(word.lower(), "")

    def name(self, target: str, platform: str = "") -> str:
        """Return the name that plans show for a target."""
        if not self._name_key:
            return target
        platforms = self._targets.entries[target].platforms
        if platform not in platforms:
            platform = platforms[0]
        return str(self._targets.value(target, self._name_key, platform)) or target

    def unknown(self, word: str) -> str:
        """Return the message for a word that spells no target."""
        targets = self._targets.entries
        message = unknown(self.noun, word, [*targets, *map(self.name, targets), *self._spellings])
        tables = tuple(entry.at.file for entry in targets.values() if entry.at.file)
        for doubt in self._doubts:
            if doubt.startswith(tables):
                return f"{message} It may be in a table that could not be read: {doubt}."
        return message
