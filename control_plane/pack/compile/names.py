"""Resolves the names that a pack writes to the slots of facts. This alone decides which names are visible where."""

import re
from collections.abc import Iterator, Mapping
from typing import NoReturn

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS
from control_plane.model.expressions import ANYTHING, PLATFORM, RUN, TARGET, Entry, Kind, Lookup
from control_plane.model.given import PLAN_FACTS, catalog_entry_slot, label_slot, plan_slot
from control_plane.model.program import Job
from control_plane.pack.compile.hidden_members import refuse_unknown_entry
from control_plane.pack.compile.kinds import kind_of_setting
from control_plane.pack.compile.private import private_name, refuse_private, written_name
from control_plane.pack.compile.symbols import MAX_DEPTH, ChainTooLong, Circular, Symbols
from control_plane.pack.read.node import Node

_LEVELS = (RUN, PLATFORM, TARGET)  # From the shallowest to the deepest.
_NAME = re.compile(r"[A-Za-z_][\w-]{0,89}")
_TOO_LONG = f"It ends a chain of more than {MAX_DEPTH} facts. Shorten the chain."


def deeper(one: str, other: str) -> str:
    return max(one, other, key=_LEVELS.index)


def shallower(one: str, other: str) -> str:
    return min(one, other, key=_LEVELS.index)


def check_name(name: str, node: Node, noun: str) -> None:
    if not _NAME.fullmatch(name):
        node.fail(f"Name {noun} with letters, digits, _ and -, starting with a letter. It may have 90 of them.")


class Names:
    """The names that can be seen from one place in a pack."""

    def __init__(
        self,
        symbols: Symbols,
        slots: Mapping[str, str],
        level: str,
        outer: "Names | None" = None,
        jobs: Mapping[str, Job] | None = None,
    ) -> None:
        self.symbols = symbols
        self.slots = slots  # By name, for the names that this place adds to those of `outer`.
        self.level = level  # The deepest one that is in view.
        self.outer = outer
        self.jobs = jobs  # Given only where the finished plan is in view.
        self.needed = RUN  # The deepest level of the names that were resolved here.

    def inner(self, level: str = "", slots: Mapping[str, str] | None = None) -> "Names":
        """Return the names of a place inside this one, perhaps at another level or with more names."""
        if slots is None:
            slots = {}
        return Names(self.symbols, slots, level or self.level, outer=self, jobs=self.jobs)

    def resolve(self, name: str, node: Node) -> str:
        """Return the slot of a name such as `event`, `target.family` or `components.api.needs`."""
        try:
            slot, keys = self._resolve_start(name, node)
            fact = self.symbols[slot]
        except Circular as circle:
            chain = " -> ".join(written_name(each.rpartition(":")[2]) for each in circle.slots)
            node.fail(f"These facts form a cycle: {chain}. Remove one of its links.")
        except ChainTooLong:
            node.fail(_TOO_LONG)
        self.need(fact.level, name, node)
        if self.symbols.depth(slot) > MAX_DEPTH:
            node.fail(_TOO_LONG)
        for key in keys:
            slot = self._look_up(slot, key, node)
        return slot

    def need(self, level: str, name: str, node: Node) -> None:
        """Note that a name needs a level, and refuse it if that level is not in view."""
        if level not in (PLATFORM, TARGET):
            return
        is_in_view = deeper(self.level, level) == self.level
        is_the_only_platform = level == PLATFORM and len(self.symbols.platforms) == 1
        if not is_in_view and not is_the_only_platform:
            fix = f'Use it in a matrix over "{level}s", or gather it with from = "{level}s".'
            node.fail(f"{name!r} has a value for each {level}, so it cannot be used here. {fix}")
        self.needed = deeper(self.needed, level)

    def rows(self, group: str) -> str:
        """Return the slot that lists a job group's finished rows."""
        return self._give_from_plan(group, Kind(is_list=True, rows_of=group))

    def catalog_entries_differ_by_platform(self, catalog: str) -> bool:
        """Tell whether some catalog entry exists on only some of the platforms."""
        catalog_entries = self.symbols.catalogs[catalog].entries.values()
        return any(len(catalog_entry.platforms) < len(self.symbols.platforms) for catalog_entry in catalog_entries)

    def key_differs_by_platform(self, catalog: str, key: str) -> bool:
        """Tell whether some catalog entry sets a key for a single platform."""
        for catalog_entry in self.symbols.catalogs[catalog].entries.values():
            if any(key in values for values in catalog_entry.by_platform.values()):
                return True
        return False

    def _outwards(self) -> Iterator["Names"]:
        """Yield this place and then each that is around it."""
        names: Names | None = self
        while names is not None:
            yield names
            names = names.outer

    def _find(self, name: str, depth: int) -> str:
        """Return the slot of a name without dots, as the pack at this depth sees it, or empty text."""
        key = private_name(name, depth)
        for names in self._outwards():
            if key in names.slots:
                return names.slots[key]
        return ""

    def _resolve_start(self, name: str, node: Node) -> tuple[str, list[str]]:
        """Return the slot of the fact with which a dotted name starts, and the keys that are left to look up."""
        first, *keys = name.split(".")
        slot = self._find(first, node.depth)
        is_catalog = first in self.symbols.catalogs
        if keys:
            second, *rest = keys
            if first == "plan" and not slot:
                return self._plan_fact(f"plan.{second}", node), rest
            platforms_labels = label_slot(second, for_platform=True)
            if first == PLATFORM and platforms_labels in self.symbols.facts:
                return platforms_labels, rest
            if is_catalog and slot in ("", first):
                return self._one_catalog_entry(first, second, node), rest
        if slot:
            return slot, keys
        if not is_catalog:
            self._refuse_unknown(first, node)
        return self._all_catalog_entries(first), keys

    def _one_catalog_entry(self, catalog: str, entry_name: str, node: Node) -> str:
        """Return the slot of a fact that always names this catalog entry."""
        catalog_entries = self.symbols.catalogs[catalog].entries
        if entry_name not in catalog_entries:
            message = unknown(f"entry of {catalog}", entry_name, catalog_entries)
            refuse_unknown_entry(node, message, catalog=catalog, name=entry_name)
        name = f"{catalog}.{entry_name}"
        table = (Entry(value=entry_name),)
        return self.symbols.define(catalog_entry_slot(name), name, RUN, table, kind=Kind(catalog=catalog))

    def _all_catalog_entries(self, catalog: str) -> str:
        """Return the slot that lists a catalog's entries. With a platform in view, it lists those that exist there."""
        level = RUN
        if self.level != RUN and self.catalog_entries_differ_by_platform(catalog):
            level = PLATFORM
        kind = Kind(catalog=catalog, is_list=True)
        return self.symbols.look_up(f"catalog:{catalog}@{level}", catalog, level, Lookup(catalog=catalog), kind)

    def _plan_fact(self, name: str, node: Node) -> str:
        if self.jobs is None:
            node.fail(f"{name!r} is known only once the plan is finished, so it can be used only in `step_outputs`.")
        if name not in PLAN_FACTS:
            node.fail(unknown("fact", name, PLAN_FACTS))
        kind = ANYTHING
        if name in ("plan.running", "plan.enabled", "plan.prunable"):
            kind = Kind(values=frozenset(self.jobs), is_list=True)
        elif name == "plan.platforms":
            kind = Kind(catalog=PLATFORMS, is_list=True)
        return self._give_from_plan(name, kind)

    def _give_from_plan(self, name: str, kind: Kind) -> str:
        level = shallower(self.level, PLATFORM)
        slot = plan_slot(name, for_platform=level == PLATFORM)
        return self.symbols.give(slot, name, level, kind)

    def _look_up(self, holder: str, key: str, node: Node) -> str:
        """Return the slot of a key of the catalog entry or row that the fact in the slot `holder` names."""
        fact = self.symbols[holder]
        name = f"{fact.name}.{key}"
        catalog = fact.kind.catalog
        if fact.kind.is_list:
            fix = f'Go through it with from = "{fact.name}", and use item.{key}.'
            node.fail(f"{name!r} cannot be looked up in a list. {fix}")
        if fact.kind.rows_of:
            return self._look_up_in_row(holder, key, node)
        if not catalog:
            node.fail(f"{name!r} cannot be looked up, because {fact.name} is not known to name a catalog entry.")
        settings = self.symbols.catalogs[catalog].keys
        if key not in settings:
            node.fail(unknown(f"key of {catalog}", key, settings))

        level = fact.level
        if level not in (PLATFORM, TARGET) and self.key_differs_by_platform(catalog, key):
            self.need(PLATFORM, name, node)
            if level == RUN:
                level = PLATFORM
        lookup = Lookup(catalog=catalog, of=holder, key=key)
        return self.symbols.look_up(f"{holder}.{key}", name, level, lookup, kind_of_setting(settings[key]))

    def _look_up_in_row(self, holder: str, key: str, node: Node) -> str:
        assert self.jobs is not None  # Only `rows` makes a fact that holds rows.
        row = self.symbols[holder]
        group = row.kind.rows_of
        cells = self.jobs[group].cells
        if key not in cells:
            node.fail(unknown(f"row key of {group}", key, cells))
        kind = self.symbols[cells[key]].kind
        if kind.is_list:
            kind = ANYTHING  # A finished row holds a list as text.
        lookup = Lookup(catalog="", of=holder, key=key)
        return self.symbols.look_up(f"{holder}.{key}", f"item.{key}", row.level, lookup, kind)

    def _refuse_unknown(self, name: str, node: Node) -> NoReturn:
        usable = []
        for names in self._outwards():
            for key in names.slots:
                written = written_name(key)
                if written == name:
                    refuse_private(name, node)
                if key == private_name(written, node.depth):
                    usable.append(written)
        node.fail(unknown("fact", name, [*usable, *self.symbols.catalogs]))
