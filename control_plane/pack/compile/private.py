"""Keeps a child pack from its parents' private names, which are those that start with `_`.

Each pack has its own private facts and row keys. A private job group, catalog entry or catalog key may not be used
again.
"""

import re
from collections.abc import Collection, Iterator
from typing import NoReturn

from control_plane.pack.read.node import Node

# These name nothing of the pack's.
_PROSE = ("why", "help", "paths", "ignore", "files", "run", "steps", "with", "env", "services", "defaults")


def private_name(name: str, depth: int) -> str:
    """If a fact's name is private, add its pack's depth, so that two packs may both have it."""
    if name.startswith("_"):
        return f"{name}#{depth}"
    return name


def written_name(name: str) -> str:
    """Undo `private_name`."""
    return name.partition("#")[0]


def check_private_names(root: Node, catalogs: Collection[str]) -> None:
    """Refuse a file that names a private job group, catalog entry or catalog key of a pack that its own extends."""
    tables = [root["jobs"]]
    tables += [root[name] for name in catalogs]
    tables += [root[name]["keys"] for name in catalogs]
    owner_depths = {}
    for table in tables:
        for name, node in table.table().items():
            if name.startswith("_"):
                owner_depths[name] = node.first_depth

    for layer in root.layers:
        hidden = {name for name, depth in owner_depths.items() if depth > layer.depth}
        if not hidden:
            continue
        for word, node in _words_in(root.with_layers([layer])):
            if word in hidden:
                refuse_private(word, node)


def refuse_private(name: str, node: Node) -> NoReturn:
    node.fail(f"The name {name!r} starts with _, so it is private to the pack that defines it. Define your own.")


def _words_in(node: Node) -> Iterator[tuple[str, Node]]:
    """Yield each word that may be a name, with its node: keys, whole texts, and the parts of a {dotted.name}."""
    if node.is_table:
        for key, inner in node.table().items():
            yield key, inner
            if key not in _PROSE:
                yield from _words_in(inner)
    elif isinstance(node.value, list):
        for item in node.own_items():
            yield from _words_in(item)
    elif isinstance(node.value, str):
        yield node.value.removeprefix("!"), node
        for name in re.findall(r"\{([\w.-]+)\}", node.value):
            for part in name.split("."):
                yield part, node
