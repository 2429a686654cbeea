"""Marks the places where a committed workflow may differ from what is written today, and still be right.

Users commit the generated file, and a bot moves the Action's pin under it. So a change to the generator must say
here, at the place that it changes, which other forms do what the pack says. Where another form is right for some
packs only, offer it to those only. `tests/stored/workflows` holds files of earlier releases that must keep passing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from control_plane.workflow.generate.yaml_text import Noted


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
