"""Compiled conditions and values.

The compiler gives every fact a *slot*: a name that is unique in the whole program. Expressions hold slots and
never the names that a pack wrote, so what is visible where has been settled before anything is evaluated.
"""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from itertools import chain
from typing import Any

from control_plane.model.location import NOWHERE, Location

# A fact's level says where it has one value. The facts of a row, or of a loop's item, have a level of their own.
RUN = "run"
PLATFORM = "platform"
TARGET = "target"


@dataclass(frozen=True)
class Ref:
    """The value of one fact, with its type kept."""

    slot: str


@dataclass(frozen=True, kw_only=True)
class Template:
    """Text with facts in it. `parts` has literal text at even positions and slots at odd ones."""

    parts: tuple[str, ...]
    is_url: bool | None = False  # None means that it is one if it starts with one.


# Literal text, a boolean or a number; a Ref; a Template; or a plain tuple of these, which is a list.
Expression = Any


@dataclass(frozen=True, kw_only=True)
class Test:
    """One comparison: the fact is, or holds, what is wanted. `true` and `false` ask whether it is set."""

    slot: str
    wanted: Expression
    is_version: bool = False  # What is wanted is a constraint such as >=3.11.


# It holds if all the tests of any one clause are met.
Condition = tuple[tuple[Test, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A condition with a reason. It applies if `when` holds or is absent, and `unless` does not hold."""

    at: Location
    why: Expression = ""
    when: Condition | None = None
    unless: Condition = ()

    def tests(self) -> list[Test]:
        """Return every test of `when` and of `unless`."""
        return list(chain(*self.when or (), *self.unless))


@dataclass(frozen=True, kw_only=True)
class Loop:
    """What a value entry with `from` goes through: a list, or the catalog entries that edges lead to from it."""

    items: Expression
    slot: str  # The fact that holds the current item. It is also the name of that fact's level.
    binds: str = ""  # PLATFORM or TARGET, if each item brings that level's facts into view.
    catalog: str = ""
    follow: tuple[str, ...] = ()
    backwards: bool = False
    repeat: bool = False
    partners: Expression = None  # A second list, whose items are paired with the first's by position.
    partner_slot: str = ""


class Spelling(StrEnum):
    """What an entry may give under `as`."""

    JSON = "json"
    PYTHON = "python"
    SHELL = "shell"
    BOOLEAN = "boolean"
    MEMBERS = "members"
    BRIEF = "brief"


@dataclass(frozen=True, kw_only=True)
class Edits:
    """What is done to a value once it is worked out, in this order."""

    pick: Expression = None
    join: str | None = None
    extract: str = ""
    replace: tuple[tuple[str, Expression], ...] = ()
    chunks: int = 0  # The most that the list is cut into.
    spelling: Spelling | None = None

    @property
    def alters_items(self) -> bool:
        """Tell whether the edits do more than cut a list into chunks."""
        return not self.chunks or self != Edits(chunks=self.chunks)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One entry of a table. The first that applies gives the value; entries with a loop all add to a list."""

    value: Expression = ""
    rule: Rule | None = None
    loop: Loop | None = None
    members: "tuple[tuple[str, Table], ...] | None" = None  # Those of a JSON object, in place of `value`.
    edits: Edits | None = None


Table = tuple[Entry, ...]


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """A key of the catalog entry that the fact `of` names. With no `of`, it is the names of all of them."""

    catalog: str  # Empty if `of` holds a row.
    of: str = ""
    key: str = ""


@dataclass(frozen=True, kw_only=True)
class Kind:
    """What the compiler knows of a fact's values, which is how it catches a mistyped one."""

    catalog: str = ""  # The values name entries of this catalog.
    values: frozenset[str] | None = None
    is_list: bool = False
    rows_of: str = ""  # The values are rows of this job group.
    chunk: "Kind | None" = None  # The items are themselves lists, of this kind.


ANYTHING = Kind()


@dataclass(frozen=True, kw_only=True)
class Fact:
    """A name for a value. It comes from its table or its look-up; with neither, the run gives it."""

    name: str
    level: str
    reads: frozenset[str]  # The slots of the given facts that it depends on, directly or not.
    at: Location = NOWHERE
    table: Table = ()
    lookup: Lookup | None = None
    kind: Kind = ANYTHING


def inner_parts(part: object) -> list[object]:
    """Return the compiled pieces that one holds directly, such as a rule's conditions or a table's entries."""
    if isinstance(part, tuple):
        held: Iterable[object] = part
    elif is_dataclass(part):
        held = vars(part).values()
    else:
        return []
    return [inner for inner in held if inner and not isinstance(inner, str | Location)]
