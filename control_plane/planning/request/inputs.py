"""Turns the text of inputs into typed values."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from control_plane.errors import InputError, clip, unknown
from control_plane.model.catalog import TARGETS, Catalog, Setting, TargetNames, choices_of
from control_plane.model.facts import REPOSITORY
from control_plane.model.value_types import SettingType
from control_plane.model.values import JsonInput, Value, regex, web_url

_TRUE = ("true", "1", "yes", "on")
_FALSE = ("false", "0", "no", "off")
_NOUNS = {"stages": "stage", "components": "component", "platforms": "platform"}
JSON_EXAMPLES = {
    SettingType.CALLER: '{"repository": "OWNER/NAME"}',
    SettingType.OVERRIDES: '{"TARGET": {"PLATFORM": {"KEY": "VALUE"}}}',
}


def json_inputs(
    settings: Mapping[str, Setting], texts: Mapping[str, str], kind: SettingType
) -> dict[str, dict[str, Any]]:
    """Return the inputs of one JSON type that are set, by the name of their variable."""
    found = {}
    for name, setting in settings.items():
        if setting.type is not kind or not texts.get(name):
            continue
        variable = name.upper()
        example = setting.example or JSON_EXAMPLES[kind]
        try:
            value = json.loads(texts[name])
        except (ValueError, RecursionError) as error:
            raise InputError(f"{variable}: not valid JSON ({error}); give {example}") from None
        if isinstance(value, dict):
            found[variable] = value
        elif value is not None:
            raise InputError(f"{variable}: must be a JSON object or null, such as {example}")
    return found


@dataclass(frozen=True, kw_only=True)
class Call:
    """What another repository says when it asks for a run. With no caller, all is empty."""

    repository: str = ""
    ref: str = ""  # The commit or branch of it that is built.
    projects: str = ""  # Its changed folders, for a workflow that has no input to pass them in.
    whole: Mapping[str, Any] = field(default_factory=dict)  # Every key, for an adapter.


def read_call(settings: Mapping[str, Setting], texts: Mapping[str, str]) -> Call:
    """Read the first input of the type `caller` that is set."""
    calls = json_inputs(settings, texts, SettingType.CALLER)
    if not calls:
        return Call()
    variable, given = next(iter(calls.items()))

    repository = given.get("repository")
    if not isinstance(repository, str) or not re.fullmatch(REPOSITORY, repository, re.ASCII):
        raise InputError(f'{variable}: needs a "repository" of the form OWNER/NAME')
    ref = given.get("ref")
    if not isinstance(ref, str):
        ref = ""
    projects = ""
    if given.get("projects") and any(setting.type is SettingType.FOLDERS for setting in settings.values()):
        try:
            projects = _projects(given["projects"])
        except ValueError as error:
            raise InputError(f'{variable}: "projects": {error}') from None
    return Call(repository=repository, ref=ref.strip(), projects=projects, whole=given)


def _projects(given: object) -> str:
    """Return a caller's changed folders as an input would list them."""
    items: list[Any] = given if isinstance(given, list) else [given]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("it must be text, or a list of texts")
    return ",".join(_folder(word) for word in _words(",".join(items)))


class InputReader:
    """Reads inputs against the catalogs of one run, which overrides and the checkout may have added to."""

    def __init__(self, catalogs: Mapping[str, Catalog], names: TargetNames) -> None:
        self._catalogs = catalogs
        self._names = names

    def read(self, name: str, setting: Setting, source: str) -> Value:
        """Return the value that an input's text stands for, or raise InputError."""
        try:
            return self._read(setting, source)
        except ValueError as error:
            raise InputError(f"{name.upper()}: {error}") from None

    def _read(self, setting: Setting, source: str) -> Value:
        if setting.type is SettingType.BOOLEAN:
            return read_boolean(source)
        if setting.type in JSON_EXAMPLES:
            return _json_object(source)
        if setting.type not in (SettingType.NUMBER, SettingType.TEXT, SettingType.URL):
            items = self._list(setting, _words(source))
            return tuple(dict.fromkeys(items))
        if not source:
            return ""
        if setting.type is SettingType.NUMBER:
            return _number(source)
        if setting.type is SettingType.URL:
            return _url(setting, source)
        return self._word(setting, source)

    def _list(self, setting: Setting, words: list[str]) -> list[str]:
        if setting.type is SettingType.LABELS:
            return [word.lower() for word in words]
        if setting.type is SettingType.FOLDERS:
            return [_folder(word) for word in words]
        if setting.catalog and not setting.catalog_key:
            return self._entries(setting, words)
        return [self._word(setting, word) for word in words]

    def _entries(self, setting: Setting, words: list[str]) -> list[str]:
        """Return the entries that some words name. `all` stands for every one, and for targets `none` for no one."""
        lower_words = [word.lower() for word in words]
        are_targets = setting.catalog == TARGETS
        if are_targets and "none" in lower_words:
            if len(words) > 1:
                raise ValueError("'none' cannot be combined with other entries; remove one or the other")
            return []

        catalog = self._catalogs[setting.catalog]
        every = [name for name in catalog.on(setting.platform) if not catalog.entries[name].only_when_named]
        chosen = []
        # Targets keep the order in which they were given. For other lists, `all` also means the catalog's order.
        if "all" in lower_words and not are_targets:
            chosen += every
        for word in words:
            if word.lower() == "all":
                chosen += every
            else:
                chosen.append(self._word(setting, word))
        return chosen

    def _word(self, setting: Setting, word: str) -> str:
        """Check one word, and return it as the pack spells it."""
        if setting.catalog == TARGETS and not setting.catalog_key:
            return self._target(word, setting.platform)
        match = None
        if setting.pattern:
            match = regex(setting.pattern).fullmatch(word)
        if setting.choices or setting.catalog:
            if match and match.re.groups:  # The pattern's group picks the choice out of a longer word.
                word = match[1] or word
            return _choose(_NOUNS.get(setting.catalog, "value"), word, choices_of(setting, self._catalogs))
        if not word.isprintable() or (setting.pattern and not match):
            raise ValueError(f"{clip(word, 80)!r} is not a valid value; {_fix(setting)}")
        return word

    def _target(self, word: str, platform: str) -> str:
        target = self._names.find(word)
        if not target:
            raise ValueError(self._names.unknown(word))
        available = self._catalogs[TARGETS].on(platform)
        if target not in available:
            raise ValueError(f"{word} does not exist on {platform}; choose from {', '.join(available)}")
        return target


def read_boolean(source: str) -> bool:
    """Read a word for yes or no, or raise ValueError. Empty text means no."""
    return bool(source) and _choose("boolean", source, _TRUE + _FALSE) in _TRUE


def _json_object(source: str) -> Value:
    data = json.loads(source or "null")  # `json_inputs` has refused all but an object or null.
    if data is None:
        return False
    return JsonInput(data)


def _words(source: str) -> list[str]:
    return source.replace(",", " ").replace(";", " ").split()


def _fix(setting: Setting) -> str:
    """Say what a setting would take in place of a value that it refuses."""
    if setting.example:
        return f"give one such as {setting.example}"
    advice = f"it must match {setting.pattern or '.*'}"
    if setting.help:
        return f"{advice} ({setting.help})"
    return advice


def _choose(kind: str, word: str, options: Collection[str]) -> str:
    for option in options:
        if option.lower() == word.lower():
            return option
    raise ValueError(unknown(kind, word, options))


def _number(source: str) -> int:
    if not (source.isascii() and source.isdigit() and len(source) <= 20):
        raise ValueError(f"{clip(source, 80)!r} is not a valid value; give a whole number of up to 20 digits")
    return int(source)


def _folder(word: str) -> str:
    parts = [part for part in word.replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or ".." in parts or not word.isprintable():
        raise ValueError(f"{clip(word, 80)!r} is not a folder; write it from the repository's root, without ..")
    return "/".join(parts)


def _url(setting: Setting, source: str) -> str:
    if setting.choices and "/" not in source:
        return _choose("name (or give a URL)", source, setting.choices)
    for name in regex(r"\{([A-Za-z_][\w-]*)\}").findall(source):
        if name not in setting.placeholders:
            raise ValueError(unknown("placeholder", name, setting.placeholders))
    if setting.pattern and not regex(setting.pattern).fullmatch(source):
        raise ValueError(f"not a usable URL; {_fix(setting)}")
    try:
        return web_url(source)
    except ValueError as error:
        raise ValueError(f"not a usable URL: {error}") from None
