"""Turns the text of inputs into typed facts."""

import json
import re
from collections.abc import Collection
from typing import Any

from control_plane.engine.catalog import Targets
from control_plane.engine.facts import REPOSITORY, Facts
from control_plane.engine.rules import Input, Rules
from control_plane.engine.values import Value, names_in, regex, text, web_url
from control_plane.errors import InputError, clip, unknown

_TRUE = ("true", "1", "yes", "on")
_FALSE = ("false", "0", "no", "off")


def given(name: str, spec: Input, facts: Facts) -> str:
    return facts.inputs.get(name) or text(spec.default)


def json_inputs(rules: Rules, facts: Facts, kind: str) -> dict[str, dict[str, Any]]:
    """The inputs of one JSON type that are set, by variable name."""
    found = {}
    for name, spec in rules.inputs.items():
        if spec.type == kind and (source := given(name, spec, facts)):
            try:
                value = json.loads(source)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{name.upper()}: not valid JSON ({error}); give {spec.example}") from None
            if isinstance(value, dict):
                found[name.upper()] = value
            elif value is not None:
                raise InputError(f"{name.upper()}: must be a JSON object or null, such as {spec.example}")
    return found


def caller(rules: Rules, facts: Facts) -> str:
    """The other repository that asked for this run, or ""."""
    for variable, value in json_inputs(rules, facts, "caller").items():
        repository = value.get("repository")
        if not isinstance(repository, str) or not re.fullmatch(REPOSITORY, repository, re.ASCII):
            raise InputError(f'{variable}: needs a "repository" of the form OWNER/NAME')
        return repository
    return ""


def read_inputs(rules: Rules, facts: Facts, targets: Targets, stages: Collection[str]) -> dict[str, Value]:
    for name in facts.inputs:
        if name not in rules.inputs:
            raise InputError(unknown("input", name, rules.inputs))
    values = {}
    for name, spec in rules.inputs.items():
        try:
            values[name] = _read(spec, given(name, spec, facts), rules, targets, stages)
        except ValueError as error:
            raise InputError(f"{name.upper()}: {error}") from None
    return values


def _read(spec: Input, source: str, rules: Rules, targets: Targets, stages: Collection[str]) -> Value:
    match spec.type:
        case "boolean":
            return bool(source) and _choose("boolean", source, (*_TRUE, *_FALSE)) in _TRUE
        case "text":
            return source and _word(spec, source)
        case "url":
            return source and _url(spec, source)
        case "caller" | "overrides":
            return source not in ("", "null")
    words = source.replace(",", " ").replace(";", " ").split()
    match spec.type:
        case "targets":
            words = _targets(words, spec.platform, targets)
        case "stages":
            words = _some_of("stage", words, stages)
        case "lines":
            names = [word.lower().removeprefix(spec.prefix.lower()) for word in words]
            words = _some_of("line", names, rules.jobs[spec.job].lines)
        case "labels":
            words = [word.lower() for word in words]
        case _:
            words = [_word(spec, word) for word in words]
    return list(dict.fromkeys(words))


def _choose(kind: str, word: str, options: Collection[str]) -> str:
    for option in options:
        if option.lower() == word.lower():
            return option
    raise ValueError(unknown(kind, word, options))


def _some_of(kind: str, words: list[str], options: Collection[str]) -> list[str]:
    chosen = [_choose(kind, word, [*options, "all"]) for word in words]
    return list(options) if "all" in chosen else chosen


def _word(spec: Input, word: str) -> str:
    if spec.choices:
        return _choose("value", word, spec.choices)
    if not word.isprintable() or (spec.pattern and not regex(spec.pattern).fullmatch(word)):
        fix = f"give one such as {spec.example}" if spec.example else f"it must match {spec.pattern or '.*'}"
        raise ValueError(f"{clip(word, 80)!r} is not a valid value; {fix}")
    return word


def _url(spec: Input, source: str) -> str:
    if spec.choices and "/" not in source:
        return _choose("name (or give a URL)", source, spec.choices)
    for name in names_in(source):
        if name not in spec.placeholders:
            raise ValueError(unknown("placeholder", name, spec.placeholders))
    if spec.pattern and not regex(spec.pattern).fullmatch(source):
        raise ValueError(f"not a usable URL; give one such as {spec.example or spec.pattern}")
    try:
        return web_url(source)
    except ValueError as error:
        raise ValueError(f"not a usable URL: {error}") from None


def _targets(words: list[str], platform: str, targets: Targets) -> list[str]:
    if "none" in map(str.lower, words):
        if len(words) > 1:
            raise ValueError("'none' cannot be combined with other entries; remove one or the other")
        return []
    available = targets.on(platform) if platform else list(targets.entries)
    chosen = []
    for word in words:
        if word.lower() == "all":
            chosen += available
        elif not (target := targets.find(word)):
            raise ValueError(targets.unknown(word))
        elif target not in available:
            raise ValueError(f"{word} does not exist on {platform}; choose from {', '.join(available)}")
        else:
            chosen.append(target)
    return chosen
