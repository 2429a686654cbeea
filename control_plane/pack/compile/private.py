"""Keeps a child pack from its parents' private job groups, records and keys. `names` does the same for facts."""

from collections.abc import Collection, Iterator
from typing import NoReturn

from control_plane.model.values import regex
from control_plane.pack.read.node import Node

_PROSE = ("why", "help", "paths", "ignore", "files", "run", "steps", "with", "env")  # These name nothing.


def check_private_names(root: Node, catalogs: Collection[str]) -> None:
    if not root.layers[-1][0].depth:
        return
    tables = [root["jobs"], *(root[name] for name in catalogs), *(root[name]["keys"] for name in catalogs)]
    owners = {
        name: max(file.depth for file, _ in node.layers)
        for table in tables
        for name, node in table.table().items()
        if name.startswith("_")
    }
    for file, data in root.layers if owners else ():
        hidden = {name for name, depth in owners.items() if depth > file.depth}
        for name, node in _mentions(Node((), [(file, data)])) if hidden else ():
            if name in hidden:
                refuse_private(name, node)


def refuse_private(name: str, node: Node) -> NoReturn:
    node.fail(f"The name {name!r} starts with _, so it is private to the pack that defines it. Define your own.")


def _mentions(node: Node) -> Iterator[tuple[str, Node]]:
    """The words that start with _ in keys and values, as a whole text or as a part of a {dotted.name}."""
    if node.is_table:
        for key, inner in node.table().items():
            yield key, inner
            yield from () if key in _PROSE else _mentions(inner)
    elif type(node.value) is list:
        for item in node.own_items():
            yield from _mentions(item)
    elif type(node.value) is str:
        yield node.value.removeprefix("!"), node
        for name in regex(r"\{([\w.-]+)\}").findall(node.value):
            yield from ((part, node) for part in name.split("."))
