"""Marks the places where a committed workflow may differ from what is written today, and still be right.

Users commit the generated file, and a bot moves the Action's pin under it. So a change to the generator must say
here, at the place that it changes, which other forms do what the pack says. Where another form is right for some
packs only, offer it to those only. `tests/stored/workflows` holds files of earlier releases that must keep passing.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from control_plane.model.key_paths import KeyPath
from control_plane.workflow.generate.yaml_text import AllOf, Noted

_VERSION_TAG = re.compile(r".*@v(?P<major>[0-9]{1,4})(\.[0-9.]+)?")

# It takes a value's path, the value, and the table that holds it, and returns what is to stand in its place.
Change = Callable[[KeyPath, Any, Mapping[str, Any]], Any]


@dataclass(frozen=True)
class Absent:
    """Stands for a key that its table does not have."""


ABSENT = Absent()


@dataclass(frozen=True, kw_only=True)
class Wording:
    """Text that is only for people to read. Any other is as good, and so is none."""

    written: str


@dataclass(frozen=True, kw_only=True)
class Pin:
    """An action that the generator chose. Any version of it is as good, unless its tag shows that it is too old."""

    written: Noted
    oldest_major: int = 0

    def is_too_old(self, uses: str) -> bool:
        """Tell whether another `uses` of this action has the tag of a version that would not work."""
        tag = _VERSION_TAG.fullmatch(uses)
        return tag is not None and int(tag["major"]) < self.oldest_major


@dataclass(frozen=True, kw_only=True)
class Either:
    """A value, and other values that do the same for this pack."""

    written: Any
    also_right: tuple[Any, ...]


def either(written: Any, *also_right: Any) -> Either:
    """Return the value to write, with the others that a committed file may have."""
    return Either(written=written, also_right=also_right)


def as_written(value: Any) -> Any:
    """Return the value that goes into the file, with all leeway taken out."""
    if isinstance(value, Wording | Pin | Either):
        return as_written(value.written)
    if isinstance(value, Noted):
        return replace(value, value=as_written(value.value))
    if isinstance(value, Mapping):
        table = {key: as_written(item) for key, item in value.items()}
        return {key: item for key, item in table.items() if item != ABSENT}
    if isinstance(value, list):
        return [as_written(item) for item in value]
    return value


def plain(value: Any) -> Any:
    """Return the value as GitHub reads it from the file, with no leeway and no comments."""
    if isinstance(value, Wording | Pin | Either):
        return plain(value.written)
    if isinstance(value, Noted):
        return plain(value.value)
    if isinstance(value, AllOf):
        return " && ".join(value)
    if isinstance(value, Mapping):
        table = {key: plain(item) for key, item in value.items()}
        return {key: item for key, item in table.items() if item != ABSENT}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value


def with_values(document: Any, change: Change, *, in_other_forms: bool = True) -> Any:
    """Return a document in which each value that is no table and no list has gone through `change`."""

    def changed(value: Any, path: KeyPath, table: Mapping[str, Any]) -> Any:
        if isinstance(value, Either):
            others = value.also_right
            if in_other_forms:
                others = tuple(changed(other, path, table) for other in others)
            return Either(written=changed(value.written, path, table), also_right=others)
        if isinstance(value, Noted) and not isinstance(value.value, str):
            return replace(value, value=changed(value.value, path, table))
        if isinstance(value, Mapping):
            return {key: changed(item, (*path, key), value) for key, item in value.items()}
        if isinstance(value, list):
            return [changed(item, (*path, index), table) for index, item in enumerate(value)]
        return change(path, value, table)

    return changed(document, (), {})
