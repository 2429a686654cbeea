"""Refuses the names that a child pack adds by mistake.

A child may add any name, so a slip would make something new and leave the inherited thing as it was.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from control_plane.errors import suggestion
from control_plane.model.catalog import COMPONENTS, KEYS, TARGETS
from control_plane.model.given import HEADLINE, REMARKS
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import Program
from control_plane.model.value_types import READ_BY_THE_PLANNER
from control_plane.pack.compile.mentions import Mentions
from control_plane.pack.read.node import Node
from control_plane.pack.read.replace import replaced_path
from control_plane.pack.read.schema import PACK
from control_plane.pack.read.slips import one_slip_from

# The tables whose names a pack chooses, besides its catalogs. The names in any other table are checked as it is read.
_OF_PACK = ("inputs", "labels", "facts", "jobs", "links", "workflows", "submodules", "retention")
_OF_OUTPUTS = ("outputs", "step_outputs")
_OF_JOB = ("matrix", "row", "produces", "summary", "env", "with", "secrets")

_LISTS_OF_COMPONENTS = ("changed", "affected", COMPONENTS)


def check_new_names(root: Node, program: Program) -> None:
    """Check each pack that extends another, starting with the one that was asked for."""
    for depth in range(root.first_depth):
        _Child(root, program, depth).check()


class _Child:
    """One pack that extends another."""

    def __init__(self, root: Node, program: Program, depth: int) -> None:
        self._root = root
        self._program = program
        self._depth = depth

    @cached_property
    def _own_mentions(self) -> Mentions:
        return Mentions(layer.value for layer in self._root.layers if layer.depth <= self._depth)

    @cached_property
    def _all_mentions(self) -> Mentions:
        return Mentions(layer.value for layer in self._root.layers)

    @cached_property
    def _stated_as_new(self) -> set[KeyPath]:
        return {replaced_path(item) for item in self._root["replace"].items()}

    def check(self) -> None:
        for table in self._open_tables():
            if not any(layer.depth == self._depth for layer in table.layers):
                continue
            first_depths = _first_depths(table)
            inherited = [name for name, depth in first_depths.items() if depth > self._depth and name[:1] != "_"]
            discovered = self._discovered_names(table)
            inherited += discovered
            for name, depth in first_depths.items():
                if depth == self._depth and name not in discovered:
                    self._check_read(name, table, inherited)
                    self._check_slip(name, table[name], inherited)

    def _discovered_names(self, table: Node) -> Collection[str]:
        if len(table.path) != 1:
            return ()
        discovery = self._program.discovery
        return {**discovery.catalogs.get(table.name, {}), **discovery.snapshot.get(table.name, {})}

    def _open_tables(self) -> Iterator[Node]:
        root = self._root
        yield root
        yield from (root[key] for key in (*_OF_PACK, *_OF_OUTPUTS))
        for catalog in self._program.catalogs:
            yield root[catalog]
            yield root[catalog][KEYS]
        for job in root["jobs"].table().values():
            yield from (job[key] for key in _OF_JOB)
        for key in _OF_OUTPUTS:
            yield from (output["json"] for output in root[key].table().values())

    def _check_read(self, name: str, table: Node, inherited: list[str]) -> None:
        # A pack in the middle may define names for its children, of which this one need not use all.
        if self._depth > 0:
            return
        fix = self._fix_if_unread(name, table.path)
        if not fix:
            return
        node = table[name]
        if self._own_mentions.outside(name, node.path) or self._all_mentions.outside(name, node.path):
            return
        hint = suggestion(name, inherited) or "."
        node.fail(f"No pack that this one extends has {name!r}, and nothing reads it{hint} If it is new, {fix}.")

    def _fix_if_unread(self, name: str, table: KeyPath) -> str:
        """Say how to put a name to use, or return empty text if it has an effect even when nothing mentions it."""
        program = self._program
        if table == (COMPONENTS,):
            if name == KEYS or name in program.affects or self._root[COMPONENTS][name]["affects"]:
                return ""
            if any(map(self._all_mentions.has_alone, _LISTS_OF_COMPONENTS)):
                return ""
            return "give it `affects`, or test for it in a job's `when`. Paths that need no job go in `ignore`"
        if table == ("inputs",):
            setting = program.inputs[name]
            if setting.type in READ_BY_THE_PLANNER or setting.catalog == TARGETS or self._chooses_adapter():
                return ""
        elif table == ("facts",):
            if name in (HEADLINE, REMARKS):
                return ""
        else:
            return ""
        return "use it in a rule or a row, or remove it"

    def _chooses_adapter(self) -> bool:
        """Tell whether this pack brings in an adapter, which reads inputs of its own."""
        adapter = self._root["adapter"]
        return bool(adapter) and adapter.depth == self._depth

    def _check_slip(self, name: str, node: Node, inherited: list[str]) -> None:
        meant = one_slip_from(name, inherited)
        is_of_schema = name == KEYS or (len(node.path) == 1 and name in PACK.keys)
        if not meant or is_of_schema or node["like"] or node.path in self._stated_as_new:
            return
        if not self._own_mentions.outside(name, node.path):
            node.fail(
                f"No pack that this one extends has {name!r}, and nothing refers to it; did you mean {meant!r}? "
                f"If it is new, say so with replace = [{dotted(node.path)!r}]."
            )


def _first_depths(table: Node) -> dict[str, int]:
    """Return each name of a table, with the depth of the pack that first defines it."""
    depths: dict[str, int] = {}
    for layer in table.layers:  # Parents come last.
        if layer.is_table:
            depths.update(dict.fromkeys(layer.value, layer.depth))
    return depths
