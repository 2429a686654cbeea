"""Resolves the names that a pack writes. This alone decides which names are visible where."""

from collections.abc import Mapping

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, Setting
from control_plane.model.expressions import ANYTHING, PLATFORM, RUN, TARGET, Entry, Kind, Lookup
from control_plane.model.given import PLAN_FACTS, label_slot, plan_slot
from control_plane.model.program import Job
from control_plane.pack.compile.private import refuse_private
from control_plane.pack.compile.symbols import BOOLEAN, MAX_DEPTH, Circular, Symbols
from control_plane.pack.read.node import Node

_RANKS = {RUN: 0, PLATFORM: 1, TARGET: 2}
_TOO_DEEP = f"It ends a chain of more than {MAX_DEPTH} facts. Shorten the chain."


def deeper(one: str, other: str) -> str:
    return one if _RANKS[one] >= _RANKS[other] else other


def shallower(one: str, other: str) -> str:
    return one if _RANKS[one] <= _RANKS[other] else other


def private_name(name: str, depth: int) -> str:
    """Each pack has its own names that start with `_`."""
    return f"{name}#{depth}" if name.startswith("_") else name


def kind_of(setting: Setting) -> Kind:
    if setting.type == "boolean":
        return BOOLEAN
    values = frozenset(setting.choices) if setting.choices and setting.type in ("text", "list") else None
    is_list = setting.type in ("list", "labels", "folders")
    return Kind(catalog="" if setting.catalog_key else setting.catalog, values=values, is_list=is_list)


class Names:
    """The names that can be seen from one place in a pack. It notes the deepest level that they turn out to need."""

    def __init__(
        self,
        symbols: Symbols,
        slots: Mapping[str, str],
        level: str,
        outer: "Names | None" = None,
        jobs: Mapping[str, Job] | None = None,
    ) -> None:
        """`level` is the deepest one that is in view. With `jobs`, the finished plan is in view too."""
        self.symbols, self.slots, self.level, self.outer = symbols, slots, level, outer
        self.jobs: Mapping[str, Job] | None = jobs if jobs is not None or outer is None else outer.jobs
        self.needed = RUN

    def inner(self, level: str = "", slots: Mapping[str, str] | None = None) -> "Names":
        return type(self)(self.symbols, {} if slots is None else slots, level or self.level, self)

    def find(self, name: str, depth: int) -> str:
        """The slot of a name without dots, or empty text."""
        key, names = private_name(name, depth), self
        while key not in names.slots:
            if names.outer is None:
                return ""
            names = names.outer
        return names.slots[key]

    def resolve(self, name: str, node: Node) -> str:
        """The slot of a name such as `event`, `target.family` or `components.api.needs`."""
        try:
            slot, keys = self._start(name, node)
            self.need(self.symbols[slot].level, name, node)
        except Circular as circle:
            chain = " -> ".join(slot.rpartition(":")[2].partition("#")[0] for slot in circle.slots)
            node.fail(f"These facts form a cycle: {chain}. Remove one of its links." if circle.slots[1:] else _TOO_DEEP)
        if self.symbols.depth(slot) > MAX_DEPTH:
            node.fail(_TOO_DEEP)
        for key in keys:
            slot = self._key(slot, key, node)
        return slot

    def need(self, level: str, name: str, node: Node) -> None:
        """In a pack with one platform, that platform is in view everywhere."""
        if level not in (PLATFORM, TARGET):
            return
        is_only = level == PLATFORM and len(self.symbols.catalogs[PLATFORMS].records) == 1
        if deeper(self.level, level) != self.level and not is_only:
            fix = f'Use it in a matrix over "{level}s", or gather it with from = "{level}s".'
            node.fail(f"{name!r} has a value for each {level}, so it cannot be used here. {fix}")
        self.needed = deeper(self.needed, level)

    def _start(self, name: str, node: Node) -> tuple[str, list[str]]:
        first, *keys = name.split(".")
        slot, catalog = self.find(first, node.depth), self.symbols.catalogs.get(first)
        if first == "plan" and keys and not slot:
            return self._of_plan(f"plan.{keys[0]}", node), keys[1:]
        if first == PLATFORM and keys and (share := label_slot(keys[0], for_platform=True)) in self.symbols.facts:
            return share, keys[1:]
        if catalog and keys and (not slot or slot == first):
            if keys[0] not in catalog.records:
                node.fail(unknown(f"record of {first}", keys[0], catalog.records))
            record = f"{first}.{keys[0]}"
            return self.symbols.define(
                f"record:{record}", record, RUN, (Entry(value=keys[0]),), kind=Kind(catalog=first)
            ), keys[1:]
        return slot or (self._records(first) if catalog else self._missing(first, node)), keys

    def _records(self, catalog: str) -> str:
        """The slot that lists a catalog's records. If some exist on few platforms, it lists those of the platform."""
        level = PLATFORM if self.differs_by_platform(catalog) and self.level != RUN else RUN
        slot = f"catalog:{catalog}@{level}"
        return self.symbols.look_up(slot, catalog, level, Lookup(catalog=catalog), Kind(catalog=catalog, is_list=True))

    def differs_by_platform(self, catalog: str, key: str = "") -> bool:
        """Whether a key does or, with no key, whether the records that exist do."""
        records = self.symbols.catalogs[catalog].records.values()
        if key:
            return any(key in own for record in records for own in record.by_platform.values())
        everywhere = len(self.symbols.catalogs[PLATFORMS].records)
        return any(len(record.platforms) < everywhere for record in records)

    def rows(self, group: str) -> str:
        """The slot that lists a job group's finished rows."""
        return self._from_plan(group, Kind(is_list=True, rows_of=group))

    def _of_plan(self, name: str, node: Node) -> str:
        if self.jobs is None:
            node.fail(f"{name!r} is known only once the plan is finished, so it can be used only in `step_outputs`.")
        if name not in PLAN_FACTS:
            node.fail(unknown("fact", name, PLAN_FACTS))
        groups = Kind(values=frozenset(self.jobs), is_list=True)
        kinds = dict.fromkeys(("plan.running", "plan.enabled", "plan.prunable"), groups)
        kinds["plan.platforms"] = Kind(catalog=PLATFORMS, is_list=True)
        return self._from_plan(name, kinds.get(name, ANYTHING))

    def _from_plan(self, name: str, kind: Kind) -> str:
        level = shallower(self.level, PLATFORM)
        return self.symbols.give(plan_slot(name, for_platform=level != RUN), name, level, kind)

    def _key(self, of: str, key: str, node: Node) -> str:
        fact, slot = self.symbols[of], f"{of}.{key}"
        name, kind = f"{fact.name}.{key}", fact.kind
        if kind.is_list:
            node.fail(
                f'{name!r} cannot be looked up in a list. Go through it with from = "{fact.name}", and use item.{key}.'
            )
        if kind.rows_of:
            return self._cell(of, key, kind.rows_of, node)
        if not kind.catalog:
            node.fail(f"{name!r} cannot be looked up, because {fact.name} is not known to name a record of a catalog.")
        keys = self.symbols.catalogs[kind.catalog].keys
        if key not in keys:
            node.fail(unknown(f"key of {kind.catalog}", key, keys))
        level = fact.level
        if level not in (PLATFORM, TARGET) and self.differs_by_platform(kind.catalog, key):
            self.need(PLATFORM, name, node)
            level = PLATFORM if level == RUN else level
        return self.symbols.look_up(slot, name, level, Lookup(catalog=kind.catalog, of=of, key=key), kind_of(keys[key]))

    def _cell(self, of: str, key: str, group: str, node: Node) -> str:
        cells = (self.jobs or {})[group].cells
        if key not in cells:
            node.fail(unknown(f"row key of {group}", key, cells))
        kind = self.symbols[cells[key]].kind
        level, lookup = self.symbols[of].level, Lookup(catalog="", of=of, key=key)
        return self.symbols.look_up(f"{of}.{key}", f"item.{key}", level, lookup, ANYTHING if kind.is_list else kind)

    def _missing(self, name: str, node: Node) -> str:
        visible: list[str] = []
        names: Names | None = self
        while names:
            visible, names = visible + list(names.slots), names.outer
        if any(other.partition("#")[0] == name for other in visible):
            refuse_private(name, node)
        known = [other.partition("#")[0] for other in visible if "#" not in other or other.endswith(f"#{node.depth}")]
        node.fail(unknown("fact", name, [*known, *self.symbols.catalogs]))
