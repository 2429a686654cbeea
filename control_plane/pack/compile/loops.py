"""Compiles what an entry with `from` goes through."""

from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Expression, Kind, Loop, Ref
from control_plane.pack.compile.kinds import kind_of_expression
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.templates import compile_expression
from control_plane.pack.read.node import Node

# A loop over one of these catalogs brings the facts of that level into view.
LEVEL_OF_CATALOG = {PLATFORMS: PLATFORM, TARGETS: TARGET}


def compile_items(names: Names, node: Node) -> Expression:
    """Compile a list, or the name of one: a fact, a catalog or, in `step_outputs`, a job group."""
    written = node.value
    if not isinstance(written, str | list):
        node.must_be("a list, or the name of one")
    if isinstance(written, list) or "{" in written:
        return compile_expression(names, node)
    if names.jobs and written in names.jobs:
        return Ref(names.rows(written))
    return Ref(names.resolve(written, node))


def compile_loop(names: Names, entry: Node) -> Loop:
    """Compile an entry's `from` and the edges that it follows, and define the fact that holds the current item."""
    items = compile_items(names, entry["from"])
    item_kind = replace(kind_of_expression(names.symbols, items), is_list=False)

    if entry["follow"] and entry["against"]:
        entry["against"].fail("An entry goes one way. Put `follow` and `against` in an entry each.")
    edges = entry["follow"] or entry["against"]
    if entry["repeat"] and not edges:
        entry["repeat"].fail("It needs `follow` or `against`, which says which edges to take.")
    if edges:
        catalog = _catalog_of_items(names, item_kind, edges)
        _check_edges(names, catalog, edges)
        item_kind = Kind(catalog=catalog)

    binds = LEVEL_OF_CATALOG.get(item_kind.catalog, "")
    if binds == TARGET:
        names.need(PLATFORM, TARGETS, entry["from"])
    slot = f"item:{len(names.symbols.facts)}"
    names.symbols.give(slot, "item", slot, item_kind)
    return Loop(
        items=items,
        slot=slot,
        binds=binds,
        catalog=item_kind.catalog,
        follow=edges.texts(),
        backwards=bool(entry["against"]),
        repeat=entry["repeat"].boolean(),
    )


def _catalog_of_items(names: Names, kind: Kind, edges: Node) -> str:
    """Return the catalog that the items name entries of. For plain words, that is the first which has them all."""
    if kind.catalog:
        return kind.catalog
    catalogs = names.symbols.catalogs
    fitting = [name for name in catalogs if kind.values and kind.values.issubset(catalogs[name].entries)]
    if not fitting:
        edges.fail("Edges join catalog entries, and what `from` gives is not known to be entries of a catalog.")
    return fitting[0]


def _check_edges(names: Names, catalog: str, edges: Node) -> None:
    keys = names.symbols.catalogs[catalog].keys
    options = [key for key, setting in keys.items() if setting.catalog == catalog]
    for edge in edges.own_items():
        if edge.text() not in options:
            problem = unknown("edge", edge.text(), options)
            edge.fail(f'{problem} An edge is a key of {catalog} with choices = "{catalog}".')

    edges_differ = any(names.key_differs_by_platform(catalog, key) for key in edges.texts())
    if names.level != RUN and (edges_differ or names.catalog_entries_differ_by_platform(catalog)):
        names.need(PLATFORM, catalog, edges)
