"""Puts values together: into a text, into a URL, or into one list."""

from collections.abc import Iterable, Sequence
from typing import Any

from control_plane.model.expressions import Template
from control_plane.model.file_list import FileList, Paths, deleted_in, paths_of
from control_plane.model.values import Url, Value, text
from control_plane.planning.evaluate.budget import Budget
from control_plane.planning.evaluate.urls import filled_url

_MOST_GROWTH_IN_URL = 3  # A byte becomes %XX.


def filled_template(template: Template, values: Sequence[Value], budget: Budget) -> str:
    """Return a template's text, with these values in the places of its facts."""
    literals = template.parts[::2]
    fillings = [text(value) for value in values]
    size = sum(map(len, fillings))

    is_url = template.is_url
    if is_url is None:
        is_url = isinstance(values[0], Url)
    if is_url:
        budget.spend(size * _MOST_GROWTH_IN_URL)
        return filled_url(literals, values)

    budget.spend(size)
    parts = list(template.parts)
    parts[1::2] = fillings
    return "".join(parts)


def merged_list(values: Sequence[Value], budget: Budget) -> tuple[Any, ...]:
    """Return one list with the items of each list among the values, and with each other value."""
    items: list[Any] = []
    has_files = False
    for value in values:
        if isinstance(value, tuple):
            budget.spend_on_list(value)
            items += value
            has_files = has_files or isinstance(value, FileList)
        else:
            items.append(text(value))
    if has_files:
        return FileList(items, lambda: merged_paths(values), deleted=deleted_in(values))
    return tuple(items)


def merged_paths(values: Iterable[Value]) -> Paths:
    """Return all the paths that some values stand for, or None if those of one are unknown."""
    merged: list[str] = []
    for value in values:
        paths = paths_of(value) if isinstance(value, tuple) else [text(value)]
        if paths is None:
            return None
        merged += paths
    return merged
