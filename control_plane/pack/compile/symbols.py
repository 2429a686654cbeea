"""Holds a program's facts while it is being compiled, and tracks what each of them reads."""

from collections.abc import Callable, Iterable, Mapping

from control_plane.model.catalog import COMPONENTS, PLATFORMS, TARGETS, Catalog
from control_plane.model.expressions import (
    ANYTHING,
    PLATFORM,
    RUN,
    TARGET,
    Fact,
    Kind,
    Lookup,
    Ref,
    Table,
    Template,
    Test,
    inner_parts,
)
from control_plane.model.facts import EVENTS
from control_plane.model.given import CHANGED_FILES, MATCHED, RUN_FACTS, WEEKDAYS
from control_plane.model.location import NOWHERE, Location

MAX_DEPTH = 50
# A chain that is defined from its far end is refused by its length. This stops one that is followed from its near end.
_MAX_UNDER_WAY = MAX_DEPTH + 10

BOOLEAN = Kind(values=frozenset(("true", "false")))
_KIND_OF_RUN_FACT = {
    "event": Kind(values=frozenset(EVENTS)),
    "weekday": Kind(values=frozenset(WEEKDAYS)),
    "labels": Kind(is_list=True),
    "implied_labels": Kind(is_list=True),
    "changed": Kind(catalog=COMPONENTS, is_list=True),
    "affected": Kind(catalog=COMPONENTS, is_list=True),
    MATCHED: Kind(is_list=True),
    "draft": BOOLEAN,
    "fork": BOOLEAN,
    "paths_known": BOOLEAN,
    "relevant_change": BOOLEAN,
    "submodule_changed": BOOLEAN,
    "unowned_change": BOOLEAN,
}


class Circular(Exception):
    """Some facts are defined by one another."""

    def __init__(self, slots: list[str]) -> None:
        self.slots = slots


class ChainTooLong(Exception):
    """Too many facts are each waiting for the next to be compiled."""


class Symbols:
    """The facts, by slot. One is compiled when it is first asked for, so that its user can know its level and kind."""

    def __init__(self, catalogs: Mapping[str, Catalog]) -> None:
        self.catalogs = catalogs
        self.platforms = tuple(catalogs[PLATFORMS].entries)
        self.facts: dict[str, Fact] = {}
        self._definitions: dict[str, Callable[[], None]] = {}
        self._under_way: list[str] = []
        self._depths: dict[str, int] = {}
        for name in (*RUN_FACTS, CHANGED_FILES, MATCHED):
            self.give(name, name, RUN, _KIND_OF_RUN_FACT.get(name, ANYTHING))
        self.give(PLATFORM, PLATFORM, PLATFORM, Kind(catalog=PLATFORMS))
        self.give(TARGETS, TARGETS, PLATFORM, Kind(catalog=TARGETS, is_list=True))
        self.give(TARGET, TARGET, TARGET, Kind(catalog=TARGETS))

    def __getitem__(self, slot: str) -> Fact:
        if slot not in self.facts:
            self._compile(slot)
        return self.facts[slot]

    def give(self, slot: str, name: str, level: str, kind: Kind = ANYTHING, at: Location = NOWHERE) -> str:
        """Add a fact whose value comes from the run or from a loop, and return its slot."""
        self.facts[slot] = Fact(name=name, level=level, reads=frozenset([slot]), at=at, kind=kind)
        return slot

    def declare(self, slot: str, definition: Callable[[], None]) -> None:
        """Announce a fact. `definition` is called when the fact is first asked for, and must `define` it."""
        self._definitions[slot] = definition

    def define(
        self, slot: str, name: str, level: str, table: Table, at: Location = NOWHERE, kind: Kind = ANYTHING
    ) -> str:
        """Add a fact whose value comes from a table, and return its slot."""
        used = slots_in(table)
        self.facts[slot] = Fact(name=name, level=level, reads=self.reads(used), at=at, table=table, kind=kind)
        self._depths[slot] = max(map(self.depth, used), default=0) + 1
        return slot

    def look_up(self, slot: str, name: str, level: str, lookup: Lookup, kind: Kind = ANYTHING) -> str:
        """Add a fact whose value comes from a catalog or a row, unless it is there already, and return its slot."""
        if slot in self.facts:
            return slot
        reads: frozenset[str] = frozenset()
        if lookup.of:
            reads = self[lookup.of].reads
        if lookup.catalog == COMPONENTS and lookup.key == CHANGED_FILES:
            reads |= {CHANGED_FILES}
        self.facts[slot] = Fact(name=name, level=level, reads=reads, lookup=lookup, kind=kind)
        self._depths[slot] = self.depth(lookup.of)
        return slot

    def depth(self, slot: str) -> int:
        """Return the length of the longest chain of facts that leads to this one."""
        return self._depths.get(slot, 0)

    def reads(self, slots: Iterable[str]) -> frozenset[str]:
        """Return the slots of the given facts on which these facts depend, directly or not."""
        found: set[str] = set()
        for slot in slots:
            found |= self[slot].reads
        return frozenset(found)

    def _compile(self, slot: str) -> None:
        if slot in self._under_way:
            start = self._under_way.index(slot)
            raise Circular([*self._under_way[start:], slot])
        if len(self._under_way) > _MAX_UNDER_WAY:
            raise ChainTooLong
        self._under_way.append(slot)
        try:
            self._definitions[slot]()
        finally:
            self._under_way.pop()


def slots_in(compiled: object) -> set[str]:
    """Return the facts that some compiled rules, tables or expressions name directly."""
    found = set()
    pending = [compiled]
    while pending:
        part = pending.pop()
        if isinstance(part, Ref):
            found.add(part.slot)
        elif isinstance(part, Template):
            found.update(part.parts[1::2])
        elif isinstance(part, Test):
            found.add(part.slot)
            pending.append(part.wanted)
        else:
            pending += inner_parts(part)
    return found
