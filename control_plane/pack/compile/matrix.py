"""Compiles a job group's matrix into axes, one for each loop.

An axis puts each of its items in a *slot*, which is a fact's unique name in the compiled program. A *level* says what
is known at some point: the run, a platform, or a target, each deeper than the last. The words `platform` and `target`
name both a level and the slot of the current platform or target.

So `{ target = "targets", python = ["3.12", "3.13"] }` gives three axes: the platforms, which are added because a target
belongs to one, then the targets, then the Pythons.
"""

from collections import Counter

from control_plane.errors import unknown
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Kind, Ref, Rule
from control_plane.model.program import Axis
from control_plane.pack.compile.conditions import is_set
from control_plane.pack.compile.kinds import kind_of_expression, kind_of_item, known_values
from control_plane.pack.compile.loops import compile_items, level_of_item
from control_plane.pack.compile.names import Names, check_name, deeper
from control_plane.pack.compile.private import private_name
from control_plane.pack.compile.values import CompiledValue, compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

_INSTEAD_OF_GITHUBS_KEY = {
    "include": "Make these the entries of a catalog, and loop over that.",
    "exclude": 'Remove rows with the job\'s `drop`, as in drop = [{ when = { os = "windows" } }].',
}


class Matrix:
    """The loops of one job group. Each sees those before it, and `names` sees them all."""

    def __init__(self, outer: Names, node: Node, row_level: str, source: str) -> None:
        """Compile the loops.

        `row_level` is the level of the facts that only this group's rows have. `source` is the job group whose rows
        this one loops over, if there is one. That loop gets no axis, since the planner starts from those rows.
        """
        self._symbols = outer.symbols
        self._row_level = row_level
        self.slots: dict[str, str] = {}  # By the loop's name.
        self.names = outer.inner(slots=self.slots)  # It shares that dict, and so sees each loop once it is added.
        self.axes: list[Axis] = []
        self.cells: dict[str, str] = {}  # The keys and slots of a row, if the group has no `row`.
        self.stage = ""  # The slot of the loop over stages.

        for name, loop in node.table().items():
            is_over_source = source and loop.value == source
            if not is_over_source:
                self._add_loop(name, loop)
        if self.stage and self.names.level != TARGET:
            self._add_stage_targets(node)

        loops_over_platforms = outer.level == RUN and self.names.level != RUN
        if loops_over_platforms and len(self._symbols.platforms) > 1 and PLATFORM not in self.cells.values():
            self.cells = {PLATFORM: PLATFORM} | self.cells

    def _add_loop(self, name: str, node: Node) -> None:
        check_name(name, node, "a loop")
        if isinstance(node.value, list):
            _check_list(name, node)
        # The items may differ by platform. Compiling them sets `names.needed` to the deepest level that they use.
        names = self.names.inner(deeper(self.names.level, PLATFORM))
        items = _compile_loop_items(names, node)
        item_kind = kind_of_item(items.kind)
        bound_level = self._level_of_items(name, node, item_kind)
        is_over_stages = items.kind.catalog == STAGES and not self.stage

        needs_a_platform = bound_level == TARGET or is_over_stages or names.needed != RUN
        if needs_a_platform and bound_level != PLATFORM:
            self._add_platforms()
        if bound_level:
            slot = bound_level
            self.names.level = deeper(self.names.level, bound_level)
        else:
            slot = f"{self._row_level}:loop:{name}"
            self._symbols.give(slot, name, self._row_level, item_kind, node.at)

        self.axes.append(Axis(slot=slot, table=items.table, optional=items.optional))
        # A loop named `_x` is private: it is not a row key, and only the pack that wrote it (its `depth`) sees it.
        self.slots[private_name(name, node.depth)] = slot
        if not name.startswith("_"):
            self.cells[name] = slot
        if is_over_stages:
            self.stage = slot

    def _level_of_items(self, name: str, node: Node, kind: Kind) -> str:
        """Return PLATFORM or TARGET if a loop is over those, which its items or else its name may say."""
        if level_of_item(kind):
            return level_of_item(kind)
        if name not in (PLATFORM, TARGET):
            return ""
        catalog_entries = self._symbols.catalogs[f"{name}s"].entries
        # The default platform exists without being written anywhere, so it has no location.
        is_declared = any(catalog_entry.at for catalog_entry in catalog_entries.values())
        if not is_declared:
            return ""  # In a pack that declares none, this is a name like any other.
        if kind.is_list:
            node.fail(f"A loop called {name} has one {name} in each row, and not a chunk. Give it another name.")
        for item in sorted(known_values(self._symbols, kind) or ()):
            if item and item not in catalog_entries:
                node.fail(unknown(name, item, catalog_entries))
        return name

    def _add_platforms(self) -> None:
        """Loop over the platforms, unless the matrix already does. Targets and stages belong to a platform."""
        if self.names.level == RUN:
            every_platform = Entry(value=self._symbols.platforms)
            self.axes.append(Axis(slot=PLATFORM, table=(every_platform,)))
            self.names.level = PLATFORM

    def _add_stage_targets(self, node: Node) -> None:
        """Give a stage with `per_target` a row for each target. In the other rows, the target's facts are empty."""
        names = self.names.inner(slots={"stage": self.stage})
        per_target = names.resolve("stage.per_target", node)
        every_target = Entry(value=Ref(TARGETS), rule=Rule(at=node.at, when=is_set(per_target)))
        no_target = Entry(value=())
        self.axes.append(Axis(slot=TARGET, table=(every_target, no_target), optional=True))
        self.names.level = TARGET
        if self._symbols.catalogs[TARGETS].entries:
            self.cells[TARGET] = TARGET


def _compile_loop_items(names: Names, node: Node) -> CompiledValue:
    """Compile what a loop goes through. A string names a list, and is not an item itself."""
    if not isinstance(node.value, str):
        return compile_value(names, node, allowed=("optional",))
    items = compile_items(names, node)
    return CompiledValue(table=(Entry(value=items),), kind=kind_of_expression(names.symbols, items))


def _check_list(name: str, node: Node) -> None:
    items = node.value
    if not items:
        node.fail("An empty list makes no rows, so the job would never run. Give it some items.")
    # A table with none of an entry's keys (`when`, `value` and so on) is a row, as GitHub's `include` has them.
    holds_rows = isinstance(items[0], dict) and items[0].keys().isdisjoint(ENTRY.keys)
    if holds_rows and name in _INSTEAD_OF_GITHUBS_KEY:
        node.fail(f"A matrix here has no `{name}`. {_INSTEAD_OF_GITHUBS_KEY[name]}")
    if all(isinstance(item, str) for item in items):
        commonest, count = Counter(items).most_common()[0]
        if count > 1:
            node.fail(f"It lists {commonest!r} twice, which would repeat a job. Remove one.")
