"""Compiles a job group's matrix into axes."""

from collections import Counter
from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, STAGES, TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Kind, Ref, Rule, Test
from control_plane.model.program import Axis
from control_plane.model.values import regex
from control_plane.pack.compile.names import Names, deeper, private_name
from control_plane.pack.compile.values import Compiled, listed, value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

NAME = r"[A-Za-z_][\w-]{0,89}"
_GITHUBS_KEYS = {
    "include": "Make these the records of a catalog, and loop over that.",
    "exclude": 'Remove rows with the job\'s `drop`, as in drop = [{ when = { os = "windows" } }].',
}


def check_name(name: str, node: Node, noun: str) -> None:
    if not regex(NAME).fullmatch(name):
        node.fail(f"Name {noun} with letters, digits, _ and -, starting with a letter.")


def _check_items(name: str, node: Node) -> None:
    if type(items := node.value) is not list:
        return
    if not items:
        node.fail("An empty list makes no rows, so the job would never run. Give it some items.")
    if name in _GITHUBS_KEYS and type(items[0]) is dict and not items[0].keys() & ENTRY.keys.keys():
        node.fail(f"A matrix here has no `{name}`. {_GITHUBS_KEYS[name]}")
    if all(type(item) is str for item in items) and len({*items}) < len(items):
        node.fail(f"It lists {Counter(items).most_common()[0][0]!r} twice, which would repeat a job. Remove one.")


class Matrix:
    """The loops of one group. Each sees those before it, and `names` sees them all."""

    def __init__(self, outer: Names, node: Node, level: str, source: str) -> None:
        """`level` is that of the group's rows, and `source` the group whose rows it loops over."""
        self._symbols, self._level = outer.symbols, level
        self.slots: dict[str, str] = {}
        self.names = outer.inner(slots=self.slots)
        self.axes: list[Axis] = []
        self.cells: dict[str, str] = {}  # Those of a row that does not say what it holds.
        self.stage = ""
        for name, item in node.table().items():
            if not source or item.value != source:
                self._add(name, item)
        if self.stage and self.names.level != TARGET:
            self._add_stage_targets(node)
        has_many = len(self._symbols.catalogs[PLATFORMS].records) > 1
        if has_many and self.names.level != outer.level == RUN and PLATFORM not in self.cells.values():
            self.cells = {PLATFORM: PLATFORM} | self.cells

    def _add(self, name: str, node: Node) -> None:
        check_name(name, node, "a loop")
        _check_items(name, node)
        inner = self.names.inner(deeper(self.names.level, PLATFORM))
        if type(node.value) is str:
            items, kind = listed(inner, node)
            compiled = Compiled(table=(Entry(value=items),), kind=kind)
        else:
            compiled = value(inner, node, ("optional",))
        binds = self._binds(name, node, compiled.kind)
        is_stage = compiled.kind.catalog == STAGES and not self.stage
        if binds != PLATFORM and (binds == TARGET or inner.needed != RUN or is_stage):
            self._add_platforms()
        kind = replace(compiled.kind, is_list=False)
        slot = binds or self._symbols.give(f"{self._level}:loop:{name}", name, self._level, kind, node.at)
        self.axes.append(Axis(slot=slot, table=compiled.table, optional=compiled.optional))
        self.names.level = deeper(self.names.level, binds or RUN)
        self.slots[private_name(name, node.depth)] = slot
        self.cells |= {} if name.startswith("_") else {name: slot}
        self.stage = slot if is_stage else self.stage

    def _binds(self, name: str, node: Node, kind: Kind) -> str:
        """Whether the loop is over platforms or targets. In a pack that declares none, those are plain names."""
        levels = {PLATFORMS: PLATFORM, TARGETS: TARGET}
        if kind.catalog in levels:
            return levels[kind.catalog]
        records = self._symbols.catalogs[f"{name}s"].records if name in (PLATFORM, TARGET) else {}
        if not any(record.at for record in records.values()):
            return ""
        given = self._symbols.catalogs[kind.catalog].records if kind.catalog else kind.values or ()
        if strange := sorted({*given} - {*records, ""}):
            node.fail(unknown(name, strange[0], records))
        return name

    def _add_platforms(self) -> None:
        """Targets and stages belong to a platform, so a loop over them also loops over the platforms."""
        if self.names.level == RUN:
            self.axes.append(
                Axis(slot=PLATFORM, table=(Entry(value=tuple(self._symbols.catalogs[PLATFORMS].records)),))
            )
            self.names.level = PLATFORM

    def _add_stage_targets(self, node: Node) -> None:
        """A stage with `per_target` has a row for each target. In the other rows, the target's facts are empty."""
        per_target = self.names.inner(slots={"stage": self.stage}).resolve("stage.per_target", node)
        wanted = Rule(at=node.at, when=((Test(slot=per_target, wanted=True),),))
        self.axes.append(
            Axis(slot=TARGET, table=(Entry(value=Ref(TARGETS), rule=wanted), Entry(value=())), optional=True)
        )
        self.names.level = TARGET
        self.cells |= {TARGET: TARGET} if self._symbols.catalogs[TARGETS].records else {}
