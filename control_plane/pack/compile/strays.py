"""Finds the components that were meant to add to a discovered member, and match none.

After a slip, or once a member has moved, the paths and edges of such an entry would reach nothing. That cannot fail the
run, since a change to a manifest may be the cause. So it is a doubt.
"""

from dataclasses import replace
from posixpath import basename, dirname

from control_plane.errors import suggestion
from control_plane.model.catalog import COMPONENTS, Catalog, CatalogEntry
from control_plane.model.discovery import PACKAGE, ROOT, Discovery
from control_plane.model.values import as_list
from control_plane.pack.compile.mentions import Mentions
from control_plane.pack.read.node import Node
from control_plane.pack.read.slips import one_slip_from


def with_strays(discovery: Discovery, root: Node, components: Catalog) -> Discovery:
    """Return the discovery, with a doubt for each entry of the pack that seems to have lost its member."""
    if not discovery.sources_with_members or discovery.doubts:
        return discovery
    members = discovery.catalogs[COMPONENTS]
    written = {name: entry for name, entry in components.entries.items() if name not in members}
    if not written:
        return discovery

    mentions = Mentions(layer.value for layer in root.layers)
    member_by_short_name = {basename(name): name for name in members}
    member_by_short_name |= {str(entry.values.get(PACKAGE)): name for name, entry in members.items()}
    folders_of_members = {dirname(name) for name in members if name != ROOT}

    doubts = []
    for name, entry in written.items():
        meant = member_by_short_name.get(name) or one_slip_from(name, members)
        if _has_folder(entry, name) or _has_folder(entry, meant):
            continue
        is_used = mentions.outside(name, (COMPONENTS, name)) or "affects" in entry.values or "stage" in entry.values
        is_beside_members = dirname(name) in folders_of_members
        if "/" in name:
            is_stray = is_beside_members or bool(meant) or not _paths(entry)
        else:
            is_stray = not is_used and (bool(meant) or (is_beside_members and not _paths(entry)))
        if is_stray:
            hint = f"; did you mean {meant!r}?" if meant else suggestion(name, members) or "."
            doubts.append(f"{entry.at}: no member has this folder{hint} Rename the entry, or remove it")
    return replace(discovery, doubts=tuple(doubts))


def _paths(entry: CatalogEntry) -> tuple[str, ...]:
    return tuple(as_list(entry.values.get("paths", ())))


def _has_folder(entry: CatalogEntry, folder: str) -> bool:
    """Tell whether one of an entry's patterns starts with a folder, so that the entry stands for it by itself."""
    if not folder:
        return False
    start = folder.removesuffix("/") + "/"
    return any(f"{pattern}/".startswith(start) for pattern in _paths(entry))
