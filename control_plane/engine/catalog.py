"""The targets that exist, with overrides laid over them, and the ways to spell each."""

from collections.abc import Mapping
from typing import Any

from control_plane.engine.model import parse
from control_plane.engine.rules import Rules, Runner
from control_plane.engine.values import Pool, as_list
from control_plane.errors import InputError, clip, unknown

Keys = dict[str, Any]
_KINDS = {bool: "true or false", str: "text", int: "a whole number", list: "a list of text", dict: "a map of text"}


class Targets:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.noun = rules.catalog.noun
        self.defaults: Keys = rules.catalog.keys | {key: Pool(()) for key in rules.catalog.pool_keys}
        self.entries: dict[str, dict[str, Keys]] = {}  # Target to platform to keys.
        self._spellings: dict[str, str] = {}
        for target, entry in rules.targets.items():
            shared = {key: value for key, value in entry.items() if key not in rules.platforms}
            for platform in [name for name in rules.platforms if name in entry] or rules.platforms:
                own = entry.get(platform, {})
                if not isinstance(own, dict):
                    raise InputError(f"targets.{target}.{platform}: must be a table of keys")
                if problems := self._set(target, platform, shared | own, f"targets.{target}"):
                    raise InputError(problems[0])

    def overlay(self, overrides: Mapping[str, Any], where: str) -> list[str]:
        """Lays target to platform to keys over the catalog, adding what is new. Returns warnings."""
        warnings = []
        for word, platforms in overrides.items():
            if not isinstance(platforms, dict) or not all(isinstance(k, dict) for k in platforms.values()):
                raise InputError(f"{where}: {clip(word, 80)!r} must map each platform to an object of keys")
            target = self.find(word) or word.lower()
            if not target.replace("-", "").replace("_", "").replace(".", "").isalnum():
                raise InputError(f"{where}: name the {self.noun} {clip(word, 80)!r} with letters and digits")
            for platform, keys in platforms.items():
                if platform.lower() not in self._rules.platforms:
                    raise InputError(f"{where}: {unknown('platform', platform, self._rules.platforms)}")
                warnings += self._set(target, platform.lower(), keys, f"{where}: {target}")
        return warnings

    def find(self, word: str) -> str:
        """The target that `word` spells, or ""."""
        return self._spellings.get(word.lower(), "")

    def unknown(self, word: str) -> str:
        return unknown(self.noun, word, [*self.entries, *map(self.name, self.entries), *self._spellings])

    def name(self, target: str, platform: str = "") -> str:
        entry = self.entries[target]
        keys = entry.get(platform) or next(iter(entry.values()))
        return str(keys.get(self._rules.catalog.name_key) or target)

    def on(self, platform: str) -> list[str]:
        return [target for target, platforms in self.entries.items() if platform in platforms]

    def _set(self, target: str, platform: str, given: Keys, where: str) -> list[str]:
        catalog = self._rules.catalog
        platforms = self.entries.setdefault(target, {})
        if platform not in platforms:
            # A platform that an override adds keeps the target's name and aliases.
            sibling = next(iter(platforms.values()), {})
            shared = {key: sibling[key] for key in (catalog.name_key, catalog.alias_key) if key in sibling}
            named = {catalog.name_key: target} if catalog.name_key else {}
            platforms[platform] = self.defaults | named | shared
        keys = platforms[platform]
        problems = []
        for spelling, value in given.items():
            if (key := spelling.replace("-", "_")) in self.defaults:
                keys[key] = self.checked(key, value, f"{where}.{spelling}")
            elif not key.startswith("_comment"):
                problems.append(f"{where}: {unknown('key', spelling, self.defaults)}")
        for word in (self.name(target, platform), *as_list(keys.get(catalog.alias_key, ""))):
            self._spellings.setdefault(word.lower(), target)
        self._spellings[target.lower()] = target
        return problems

    def checked(self, key: str, value: Any, where: str) -> Any:
        """A key's value, which must have the type of its default."""
        default = self.defaults[key]
        if value is None:
            return default
        if isinstance(default, Pool):
            if not isinstance(value, list):
                raise InputError(f"{where}: must be a list of runners, each with a label and a weight")
            return Pool([parse(Runner, runner, where) for runner in value])
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if type(value) is not type(default) or not all(isinstance(item, str) for item in items):
            raise InputError(f"{where}: must be {_KINDS.get(type(default))}, not {clip(repr(value), 60)}")
        return value
