"""Compiles a pack's catalogs: the built-in ones, and every other table at the top that declares `keys`."""

from dataclasses import replace

from control_plane.model.catalog import KEYS, PLATFORMS, STAGES, Catalog, CatalogEntry
from control_plane.pack.compile.catalog_entries import BUILT_IN_CATALOGS, CatalogReader, entry_nodes
from control_plane.pack.compile.found_entries import FoundEntries
from control_plane.pack.compile.order import in_order
from control_plane.pack.read.node import Node, unknown_key
from control_plane.pack.read.schema import PACK

DEFAULT_PLATFORM = "linux"


def read_catalogs(root: Node, found: FoundEntries) -> dict[str, Catalog]:
    nodes = _catalog_nodes(root)
    entry_names = {}
    for name, node in nodes.items():
        entry_names[name] = dict.fromkeys([*found.names(name), *entry_nodes(node)]).keys()
    declares_platforms = bool(entry_names[PLATFORMS])
    default_platforms = {DEFAULT_PLATFORM: CatalogEntry(values={}, platforms=(DEFAULT_PLATFORM,))}
    known = {**entry_names, PLATFORMS: entry_names[PLATFORMS] or default_platforms.keys()}

    catalogs = {name: CatalogReader(node, known, found).read() for name, node in nodes.items()}
    if not declares_platforms:
        catalogs[PLATFORMS] = replace(catalogs[PLATFORMS], entries=default_platforms)
    in_order(catalogs[STAGES].graph(["needs"]), nodes[STAGES], "stages")
    return catalogs


def _catalog_nodes(root: Node) -> dict[str, Node]:
    nodes = {name: root[name] for name in BUILT_IN_CATALOGS}
    for name, node in root.table().items():
        if name in PACK.keys:
            continue
        if not node[KEYS]:
            message = unknown_key(PACK, name, list(PACK.keys))
            if node.is_table:
                message += f" A catalog of your own needs a table [{name}.keys]."
            node.fail(message)
        nodes[name] = node
    return nodes
