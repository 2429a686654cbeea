"""Compiles what an entry with `from` goes through."""

from dataclasses import replace

from control_plane.errors import unknown
from control_plane.model.catalog import COMPONENTS, PLATFORMS, TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Expression, Kind, Loop, Ref
from control_plane.model.given import CHANGED_FILES
from control_plane.pack.compile.hidden_members import refuse_unknown_entry
from control_plane.pack.compile.kinds import kind_of_expression, kind_of_item
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.symbols import slots_in
from control_plane.pack.compile.templates import compile_expression
from control_plane.pack.read.node import Node

# A loop over one of these catalogs brings the facts of that level into view.
_LEVEL_OF_CATALOG = {PLATFORMS: PLATFORM, TARGETS: TARGET}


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
    item_kind = kind_of_item(kind_of_expression(names.symbols, items))

    if entry["follow"] and entry["against"]:
        entry["against"].fail("An entry goes one way. Put `follow` and `against` in an entry each.")
    edges = entry["follow"] or entry["against"]
    if entry["repeat"] and not edges:
        entry["repeat"].fail("It needs `follow` or `against`, which says which edges to take.")
    if edges and item_kind.is_list:
        edges.fail("The items of this list are chunks, which have no edges. Follow the edges before you cut the list.")
    if edges:
        catalog = _catalog_of_items(names, item_kind, edges)
        _check_edges(names, catalog, edges)
        item_kind = Kind(catalog=catalog)

    binds = level_of_item(item_kind)
    if binds == TARGET:
        names.need(PLATFORM, TARGETS, entry["from"])
    slot = f"item:{len(names.symbols.facts)}"
    names.symbols.give(slot, "item", slot, item_kind)
    loop = Loop(
        items=items,
        slot=slot,
        binds=binds,
        catalog=item_kind.catalog,
        follow=edges.texts(),
        backwards=bool(entry["against"]),
        repeat=entry["repeat"].boolean(),
    )
    if not entry["pair"]:
        return loop
    if edges:
        edges.fail("An entry with `pair` follows no edges. Follow them in a fact, and pair that.")
    return _with_partners(names, loop, entry["pair"])


def level_of_item(kind: Kind) -> str:
    """Return PLATFORM or TARGET if an item of this kind brings that level's facts into view, which no chunk does."""
    if kind.is_list:
        return ""
    return _LEVEL_OF_CATALOG.get(kind.catalog, "")


def _with_partners(names: Names, loop: Loop, node: Node) -> Loop:
    """Compile an entry's `pair`, and define the fact that holds the current item's partner."""
    partners = compile_items(names, node)
    if CHANGED_FILES in names.symbols.reads(slots_in((loop.items, partners))):
        node.fail("Changed files have no fixed positions, so they cannot be paired. Use a loop for each list.")
    kind = kind_of_item(kind_of_expression(names.symbols, partners))
    slot = names.symbols.give(f"{loop.slot}:partner", "partner", loop.slot, kind)
    return replace(loop, partners=partners, partner_slot=slot)


def _catalog_of_items(names: Names, kind: Kind, edges: Node) -> str:
    """Return the catalog that the items name entries of. For plain words, that is the first which has them all."""
    if kind.catalog:
        return kind.catalog
    catalogs = names.symbols.catalogs
    fitting = [name for name in catalogs if kind.values and kind.values.issubset(catalogs[name].entries)]
    message = "Edges join catalog entries, and what `from` gives is not known to be entries of a catalog."
    if not kind.values:
        edges.fail(message)
    if not fitting:
        missing = min(kind.values.difference(catalogs[COMPONENTS].entries))
        refuse_unknown_entry(edges, message, catalog=COMPONENTS, name=missing)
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
