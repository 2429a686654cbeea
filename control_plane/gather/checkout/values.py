"""Reads the facts that a pack takes from files of the checkout."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.workflow_file import child
from control_plane.common.files import read_data, read_text
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.path_filters import digest_of_file
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.program import CheckoutValue, Program
from control_plane.model.values import regex, text

_ONE_WORD = re.compile(r"[\w.+~/:@-]*", re.ASCII)
_YAML_WORDS = {
    **dict.fromkeys(("True", "TRUE"), "true"),
    **dict.fromkeys(("False", "FALSE"), "false"),
    **dict.fromkeys(("null", "Null", "NULL", "~"), ""),
}


def read_values(rules: Program, root: Path, gaps: list[str]) -> dict[str, str]:
    """Return each fact as text, as a fixture states it. Add a line to `gaps` for each default that is used."""
    read_once = cache(_read_file)
    values = {}
    for name, source in rules.checkout.items():
        path = root / source.file
        if not path.is_file():
            found = []
        elif source.filters:
            found = [source.filters] if source.filters == digest_of_file(root, source.file) else []
        elif source.extract:
            found = _matches(source.extract, read_text(path))
        else:
            found = _picked(source.key, read_once(path))
        values[name] = _as_text(source, found, gaps)
    return values


def _read_file(path: Path) -> Any:
    if path.suffix.lower() in (".yml", ".yaml"):
        return read_yaml(path)
    return read_data(path)


def _matches(extract: str, content: str) -> list[Any]:
    """Return the first group of each match, or the whole match if there is no group, without repeats."""
    pattern = regex(extract)
    group = 1 if pattern.groups else 0
    words = [match[group] for match in pattern.finditer(content) if match[group]]
    return list(dict.fromkeys(words))


def _picked(dotted_key: str, document: Any) -> list[Any]:
    """Return a list of the one value at the key, or an empty list if there is none."""
    keys = dotted_key.split(".")
    if isinstance(document, yaml.Node):
        node = child(document, *keys)
        if node is None:
            return []
        return [_yaml_value(node)]
    value = document
    for key in keys:
        if not isinstance(value, dict) or value.get(key) is None:
            return []
        value = value[key]
    return [value]


def _yaml_value(node: yaml.Node) -> Any:
    """Return a node's value, with YAML's several spellings of true, false and null made one."""
    is_unquoted = isinstance(node, yaml.ScalarNode) and not node.style
    if is_unquoted:
        return _YAML_WORDS.get(node.value, node.value)
    return node.value


def _as_text(source: CheckoutValue, found: list[Any], gaps: list[str]) -> str:
    """Join the values that were found with commas. If there are none, return the fact's default."""
    if source.is_flag:
        return text(bool(found))
    wanted = source.key or f"match of {source.extract}"
    for value in found:
        _require_one_word(value, f"{source.file}: {wanted}")
    stated = ",".join(text(value) for value in found)
    if stated:
        return stated
    if source.default:
        gaps.append(f"the checkout has no {wanted} in {source.file}, so {source.default} is assumed")
    return source.default


def _require_one_word(value: Any, subject: str) -> None:
    problem = f"{subject} must be one word of text"
    if isinstance(value, dict | list):
        raise InputError(f"{problem}, not a table or a list. Pick a key that holds a single value.")
    shown = clip(repr(value), 60)
    if isinstance(value, float):  # Its spelling is lost: 3.10 has become 3.1.
        raise InputError(f"{problem}, not {shown}. Put the number in quotes.")
    if not _ONE_WORD.fullmatch(str(value)):
        raise InputError(f"{problem}, not {shown}. Use `extract` to take one word of it.")
