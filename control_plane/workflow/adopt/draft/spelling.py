"""Spells the lines of a new rule file, and chooses names that are free."""

import re
from collections.abc import Collection, Mapping
from itertools import chain, count
from textwrap import wrap
from typing import Any

import tomlkit

_WIDTH = 120


def comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in wrap(text, _WIDTH - 2, break_on_hyphens=False))


def table(keys: list[str], values: Mapping[str, Any], *, is_in_list: bool = False) -> str:
    """Spell a table with its header. The tables inside it are inline."""
    name = tomlkit.key(keys).as_string()
    header = f"[[{name}]]\n" if is_in_list else f"[{name}]\n"
    return header + "".join(line([key], value) for key, value in values.items())


def line(keys: list[str], value: Any) -> str:
    return f"{tomlkit.key(keys).as_string()} = {item(value).as_string()}\n"


def item(value: Any) -> Any:
    """Return a value as tomlkit holds it. A long list has a line for each item."""
    if isinstance(value, Mapping):
        pairs = [line([key], each).rstrip() for key, each in value.items()]
        return tomlkit.value(f"{{ {', '.join(pairs)} }}")
    if not isinstance(value, list | tuple):
        return tomlkit.item(value)
    array = tomlkit.array()
    array.extend(map(item, value))
    return array.multiline(len(array.as_string()) > _WIDTH - 24)


def free_name(words: str, taken: Collection[str]) -> str:
    """Return a name for a fact that is made of some words, and is not taken."""
    name = re.sub(r"[^a-z0-9]+", "_", words.lower()).strip("_")[:60]
    if not name[:1].isalpha():
        name = f"the_{name}"
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)
