"""Applies an entry's edits to a value: `pick`, `join`, `extract`, `replace`, `chunks` and `as`."""

import json
import shlex
from collections.abc import Callable
from urllib.parse import unquote

from control_plane.errors import InputError, clip
from control_plane.model import reasons
from control_plane.model.expressions import Edits, Expression, Spelling
from control_plane.model.file_list import ALL_FILES, FileList, changed_files, paths_of
from control_plane.model.reasons import Reason, because
from control_plane.model.values import Chunk, JsonInput, Pool, Url, Value, as_list, extracted, is_true, text
from control_plane.planning.evaluate.budget import Budget
from control_plane.planning.evaluate.urls import filled_url


def edited(
    value: Value, edits: Edits, evaluate: Callable[[Expression], Value], budget: Budget, warnings: list[Reason]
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
    if edits.chunks:
        value = _chunked(as_list(value), edits.chunks)
    if edits.spelling:
        value = _spelt(value, edits.spelling)
        budget.spend_on_texts([value])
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
        if key not in value:
            continue
        if isinstance(value, JsonInput):
            return _from_json(value[key])
        return value[key]  # type: ignore[no-any-return]
    return ""


def _from_json(data: object) -> Value:
    if isinstance(data, dict):
        return JsonInput(data)
    if isinstance(data, list):
        return tuple(item if isinstance(item, str) else json.dumps(item) for item in data)
    if isinstance(data, str | int):
        return data
    if data is None:
        return ""
    return json.dumps(data)


def _extracted(value: Value, pattern: str, warnings: list[Reason]) -> Value:
    """Extract from a text, or from each item of a list."""
    if isinstance(value, Url):
        return extracted(pattern, unquote(value))
    if not isinstance(value, tuple):
        return extracted(pattern, text(value))
    items = paths_of(value)
    if items is None:
        warnings.append(because(reasons.CANNOT_EXTRACT, ALL_FILES, clip(pattern, 80)))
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


def _chunked(items: tuple[Value, ...], most: int) -> tuple[Chunk, ...]:
    """Sort a list and cut it into chunks, none of them empty. The first are one longer where it does not divide."""
    ordered = sorted(map(text, items))
    length, longer_chunks = divmod(len(ordered), most)
    chunks: list[Chunk] = []
    start = 0
    while start < len(ordered):
        end = start + length
        if len(chunks) < longer_chunks:
            end += 1
        chunks.append(Chunk(ordered[start:end]))
        start = end
    return tuple(chunks)


def _brief(items: tuple[Value, ...]) -> str:
    """Name a list by its first item, and the number of others."""
    if len(items) < 2:
        return text(items)
    return f"{text(items[0])} and {len(items) - 1} more"


def _spelt(value: Value, spelling: Spelling) -> Value:
    """Spell a value as `as` asks."""
    if isinstance(value, FileList) and spelling in (Spelling.SHELL, Spelling.PYTHON, Spelling.JSON):
        value = value.quotable
    if isinstance(value, JsonInput):
        value = True
    if spelling is Spelling.MEMBERS:
        return tuple(value.runners) if isinstance(value, Pool) else value
    if spelling is Spelling.BOOLEAN:
        return is_true(value)
    if spelling is Spelling.PYTHON:
        return repr([text(item) for item in as_list(value)])
    if spelling is Spelling.SHELL:
        return shlex.join(map(text, as_list(value)))
    if spelling is Spelling.BRIEF:
        return _brief(as_list(value))
    return json.dumps(value, separators=(",", ":"), default=str)
