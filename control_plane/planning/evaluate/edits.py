"""What an entry can do to a value, and the limit on how much text the rules may make."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from control_plane.errors import InputError, clip
from control_plane.model.expressions import Edits, Expression
from control_plane.model.file_list import ALL_FILES, FileList, changed_files, paths_of
from control_plane.model.values import JsonInput, Pool, Url, Value, as_list, extracted, regex, text
from control_plane.planning.evaluate.urls import filled_url

MAX_CHARACTERS = 20_000_000
OBJECT_SIZE = 200  # What a JSON object counts for: about the memory that it takes.
_ITEM_SIZE = 8


class Budget:
    """Counts the text that one phase makes. Facts that each double the last would soon fill the memory."""

    def __init__(self) -> None:
        self._left = MAX_CHARACTERS

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise InputError(
                f"The rules make more than {MAX_CHARACTERS:,} characters of text for this run. "
                "Look for facts that repeat one another, or for a very long value in many rows."
            )

    def spend_on(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        self.spend(_ITEM_SIZE * len(items) + sum(len(item) for item in items if type(item) is str))
        return items


def edited(
    value: Value, edits: Edits, evaluate: Callable[[Expression], Value], budget: Budget, warnings: list[str]
) -> Value:
    """Apply an entry's edits to its value, in their fixed order."""
    if edits.pick is not None:
        value = _picked(value, as_list(evaluate(edits.pick)))
    if edits.join is not None and isinstance(value, tuple):
        budget.spend(len(edits.join) * len(value))
        value = edits.join.join(map(text, value))
    if edits.extract:
        value = _extracted(value, edits.extract, warnings)
    for old, replacement in edits.replace:
        new = evaluate(replacement)
        value = _replaced(value, old, new, budget, is_fact=replacement != new)
    if edits.spelling:
        value = _spelt(value, edits.spelling)
        budget.spend(len(value) if isinstance(value, str) else 0)
    return value


def _picked(value: Value, keys: tuple[str, ...]) -> Value:
    """Return what a table has under the first of the keys that it has."""
    if not value:
        return ""
    if not isinstance(value, dict):
        raise InputError(
            f"The rules pick {clip(text(keys), 80)!r} from a value that has no keys. "
            "Use `pick` on a map, or on an input of the type caller or overrides."
        )
    for key in keys:
        if key in value:
            return _from_json(value[key]) if isinstance(value, JsonInput) else value[key]
    return ""


def _from_json(data: object) -> Value:
    if isinstance(data, dict):
        return JsonInput(data)
    if isinstance(data, list):
        return tuple(item if isinstance(item, str) else json.dumps(item) for item in data)
    if isinstance(data, str | int):
        return data
    return "" if data is None else json.dumps(data)


def _extracted(value: Value, pattern: str, warnings: list[str]) -> Value:
    """Extract from a text, or from each item of a list."""
    if not isinstance(value, tuple):
        return extracted(pattern, unquote(value) if isinstance(value, Url) else text(value))
    items = paths_of(value)
    if items is None:
        warnings.append(
            f"every file counts as changed, and with no checkout to list them, {ALL_FILES} stands for all that "
            f"{clip(pattern, 80)} would extract"
        )
        return (ALL_FILES,)
    names = (extracted(pattern, text(item)) for item in items)
    distinct = tuple(dict.fromkeys(name for name in names if name))
    if isinstance(value, FileList):
        return changed_files(distinct, value.deleted)
    return distinct


def _replaced(value: Value, old: str, new: Value, budget: Budget, *, is_fact: bool) -> Value:
    """Replace in a text, or in each item of a list. To replace a comma is to edit the list as it reads in text."""
    if isinstance(value, tuple) and "," not in old:
        items = value.quotable if isinstance(value, FileList) else value
        replaced = tuple(text(_replaced(item, old, new, budget, is_fact=is_fact)) for item in items)
        if not isinstance(value, FileList):
            return replaced
        return value if items == (ALL_FILES,) else changed_files(replaced, ())
    whole = text(value)
    budget.spend(len(whole) + len(text(new)) * whole.count(old))
    if isinstance(value, Url) and is_fact:
        texts = whole.split(old)
        return filled_url(texts, [text(new)] * (len(texts) - 1))
    return whole.replace(old, text(new))


def _spelt(value: Value, spelling: str) -> Value:
    if isinstance(value, FileList) and spelling in ("shell", "python", "json"):
        value = value.quotable
    if isinstance(value, JsonInput):
        value = True
    if spelling == "members":
        return tuple(value.runners) if isinstance(value, Pool) else value
    if spelling == "boolean":
        return bool(value)
    if spelling == "python":
        return repr([str(item) for item in as_list(value)])
    if spelling == "shell":
        import shlex

        return shlex.join(as_list(value))
    return json.dumps(value, separators=(",", ":"), default=str)


@lru_cache(maxsize=1024)
def satisfies(name: str, version: str, constraint: str) -> bool:
    """Whether a version meets a constraint such as >=3.11. A free-threaded Python is spelt 3.14t."""
    version = version.removesuffix("t")
    # Importing `packaging` takes longer than planning does, so the commonest constraint is answered here.
    plain = regex(r"\d{1,9}\.\d{1,9}")
    if constraint.startswith(">=") and plain.fullmatch(constraint[2:]) and plain.fullmatch(version):
        return [*map(int, version.split("."))] >= [*map(int, constraint[2:].split("."))]
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

    try:
        return SpecifierSet(constraint).contains(Version(version), prereleases=True)
    except ValueError as error:
        raise InputError(f"Cannot test {name} against {constraint!r}: {clip(str(error))}. Correct that text.") from None
