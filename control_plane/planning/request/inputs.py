"""Turns the text of inputs into typed values."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from control_plane.errors import InputError, clip, unknown
from control_plane.model.catalog import TARGETS, Catalog, Setting, TargetNames, choices_of
from control_plane.model.facts import REPOSITORY
from control_plane.model.values import JsonInput, Value, regex, web_url

_TRUE = ("true", "1", "yes", "on")
_FALSE = ("false", "0", "no", "off")
JSON_EXAMPLES = {"caller": '{"repository": "OWNER/NAME"}', "overrides": '{"TARGET": {"PLATFORM": {"KEY": "VALUE"}}}'}


def json_inputs(settings: Mapping[str, Setting], texts: Mapping[str, str], kind: str) -> dict[str, dict[str, Any]]:
    """The inputs of one JSON type that are set, by the name of their variable."""
    found = {}
    for name, setting in settings.items():
        if setting.type == kind and texts.get(name):
            example = setting.example or JSON_EXAMPLES[kind]
            try:
                value = json.loads(texts[name])
            except (ValueError, RecursionError) as error:
                raise InputError(f"{name.upper()}: not valid JSON ({error}); give {example}") from None
            if isinstance(value, dict):
                found[name.upper()] = value
            elif value is not None:
                raise InputError(f"{name.upper()}: must be a JSON object or null, such as {example}")
    return found


@dataclass(frozen=True, kw_only=True)
class Call:
    """What another repository says when it asks for a run. With no caller, all is empty."""

    repository: str = ""
    ref: str = ""  # The commit or branch of it that is built.
    projects: str = ""  # Its changed folders, for a workflow that has no input to pass them in.
    whole: Mapping[str, Any] = field(default_factory=dict)  # Every key, for an adapter.


def read_call(settings: Mapping[str, Setting], texts: Mapping[str, str]) -> Call:
    for variable, value in json_inputs(settings, texts, "caller").items():
        repository, ref, projects = value.get("repository"), value.get("ref"), value.get("projects")
        if not isinstance(repository, str) or not re.fullmatch(REPOSITORY, repository, re.ASCII):
            raise InputError(f'{variable}: needs a "repository" of the form OWNER/NAME')
        if not projects or not any(setting.type == "folders" for setting in settings.values()):
            projects = ""
        names = projects if isinstance(projects, list) else [projects]
        try:
            if not all(isinstance(name, str) for name in names):
                raise ValueError("it must be text, or a list of texts")
            folders = ",".join(_folder(word) for name in names for word in _words(name))
        except ValueError as error:
            raise InputError(f'{variable}: "projects": {error}') from None
        return Call(
            repository=repository, ref=ref.strip() if isinstance(ref, str) else "", projects=folders, whole=value
        )
    return Call()


class InputReader:
    """Reads inputs against the catalogs of one run, which overrides and the checkout may have added to."""

    def __init__(self, catalogs: Mapping[str, Catalog], names: TargetNames) -> None:
        self._catalogs, self._names = catalogs, names

    def read(self, name: str, setting: Setting, source: str) -> Value:
        try:
            return self._read(setting, source)
        except ValueError as error:
            raise InputError(f"{name.upper()}: {error}") from None

    def _read(self, setting: Setting, source: str) -> Value:
        if setting.type == "boolean":
            return bool(source) and _choose("boolean", source, (*_TRUE, *_FALSE)) in _TRUE
        if setting.type in JSON_EXAMPLES:
            data = json.loads(source or "null")  # `json_inputs` has refused anything else.
            return False if data is None else JsonInput(data)
        if setting.type == "number":
            return source and _number(source)
        if setting.type == "text":
            return source and self._word(setting, source)
        if setting.type == "url":
            return source and _url(setting, source)
        return tuple(dict.fromkeys(self._list(setting, _words(source))))

    def _list(self, setting: Setting, words: list[str]) -> list[str]:
        if setting.type == "labels":
            return [word.lower() for word in words]
        if setting.type == "folders":
            return [_folder(word) for word in words]
        if not setting.catalog or setting.catalog_key:
            return [self._word(setting, word) for word in words]
        catalog = self._catalogs[setting.catalog]
        if setting.catalog == TARGETS and "none" in map(str.lower, words):
            if len(words) > 1:
                raise ValueError("'none' cannot be combined with other entries; remove one or the other")
            return []
        every = [name for name in catalog.on(setting.platform) if not catalog.records[name].only_when_named]
        chosen = [name for word in words for name in (every if word.lower() == "all" else [self._word(setting, word)])]
        # Targets keep the order in which they were given. For other lists, `all` also means the catalog's order.
        return every + chosen if setting.catalog != TARGETS and "all" in map(str.lower, words) else chosen

    def _word(self, setting: Setting, word: str) -> str:
        if setting.catalog == TARGETS and not setting.catalog_key:
            return self._target(word, setting.platform)
        found = regex(setting.pattern).fullmatch(word) if setting.pattern else None
        if setting.choices or setting.catalog:
            name = found[1] if found and found.re.groups else word
            return _choose(_NOUNS.get(setting.catalog, "value"), name or word, choices_of(setting, self._catalogs))
        if not word.isprintable() or (setting.pattern and not found):
            raise ValueError(f"{clip(word, 80)!r} is not a valid value; {_fix(setting)}")
        return word

    def _target(self, word: str, platform: str) -> str:
        available = self._catalogs[TARGETS].on(platform)
        if not (target := self._names.find(word)):
            raise ValueError(self._names.unknown(word))
        if target not in available:
            raise ValueError(f"{word} does not exist on {platform}; choose from {', '.join(available)}")
        return target


_NOUNS = {"stages": "stage", "components": "component", "platforms": "platform"}


def _words(source: str) -> list[str]:
    return source.replace(",", " ").replace(";", " ").split()


def _fix(setting: Setting) -> str:
    if setting.example:
        return f"give one such as {setting.example}"
    return f"it must match {setting.pattern or '.*'}{setting.help and f' ({setting.help})'}"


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
