"""Reads the facts that a pack takes from files of the checkout."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.workflow_file import child
from control_plane.common.files import read_data, read_text
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.program import CheckoutValue, Program
from control_plane.model.values import regex, text

_ONE_WORD = re.compile(r"[\w.+~/:@-]*", re.ASCII)


def read_values(rules: Program, root: Path, gaps: list[str]) -> dict[str, str]:
    """Return each fact as text, as a fixture states it. Add a line to `gaps` for each default that is used."""
    read_once = cache(_read_file)
    values = {}
    for name, source in rules.checkout.items():
        path = root / source.file
        if not path.is_file():
            found = []
        elif source.extract:
            found = _matches(source, read_text(path))
        else:
            found = _picked(source, read_once(path))
        values[name] = _as_text(source, found, gaps)
    return values


def _read_file(path: Path) -> Any:
    if path.suffix.lower() in (".yml", ".yaml"):
        return read_yaml(path)
    return read_data(path)


def _matches(source: CheckoutValue, content: str) -> list[Any]:
    """Return the first group of each match, or the whole match if there is no group, without repeats."""
    pattern = regex(source.extract)
    group = min(pattern.groups, 1)
    words = (match[group] for match in pattern.finditer(content))
    return list(dict.fromkeys(filter(None, words)))


def _picked(source: CheckoutValue, document: Any) -> list[Any]:
    """Return a list of the one value at the key, or an empty list if there is none."""
    keys = source.key.split(".")
    if isinstance(document, yaml.Node):
        node = child(document, *keys)
        value = node.value if node else None
    else:
        value = document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
    return [] if value is None else [value]


def _as_text(source: CheckoutValue, found: list[Any], gaps: list[str]) -> str:
    if source.is_flag:
        return text(bool(found))
    wanted = source.key or f"match of {source.extract}"
    for value in found:
        if isinstance(value, dict | list | float) or not _ONE_WORD.fullmatch(str(value)):
            shown = "a table or a list" if isinstance(value, dict | list) else clip(repr(value), 60)
            raise InputError(f"{source.file}: {wanted} must be one word of text, not {shown}")
    stated = ",".join(map(str, found))
    if not stated and source.default:
        gaps.append(f"the checkout has no {wanted} in {source.file}, so {source.default} is assumed")
    return stated or source.default
