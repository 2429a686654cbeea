"""Applies a pack's `replace`, which names the keys of which it inherits nothing."""

import re
from collections.abc import Iterable
from typing import Any

from control_plane.model.key_paths import KeyPath
from control_plane.pack.read.folders import File
from control_plane.pack.read.node import Node, top_of
from control_plane.pack.read.slips import one_slip_from

_PART = re.compile(r'\[(?P<index>\d+)\]|"(?P<quoted>[^"]*)"|(?P<bare>[^.\["]+)')


def remove_replaced(files: list[File]) -> list[Node]:
    """Remove from each parent's data the keys that a child names in `replace`. Return the items that name nothing."""
    not_inherited = []
    for file in reversed(files):
        own = [other for other in files if other.depth == file.depth]
        parents = [other for other in files if other.depth > file.depth]
        for item in top_of([file])["replace"].own_items():
            path = replaced_path(item)
            was_inherited = _remove(path, parents)
            if not was_inherited and not _is_new_lookalike(path, own, parents):
                not_inherited.append(item)
    return not_inherited


def refuse_unknown_replaced(items: Iterable[Node]) -> None:
    """Refuse the first of the items of `replace` that name nothing."""
    for item in items:
        item.fail(f"No pack that this one extends has {item.text()!r}. Correct that key, or remove it.")


def replaced_path(item: Node) -> KeyPath:
    """Split an item of `replace`, such as `workflows."ci.yml".on`, into its keys."""
    keys: list[str | int] = []
    for part in _PART.finditer(item.text()):
        if part["index"]:
            keys.append(int(part["index"]))
        else:
            keys.append(part["quoted"] or part["bare"] or "")
    return tuple(keys)


def _remove(path: KeyPath, files: list[File]) -> bool:
    """Remove a key from the files' data, and tell whether any of them had it."""
    found = False
    for file in files:
        table = _table_around(path, file)
        if path and path[-1] in table:
            del table[path[-1]]
            found = True
    return found


def _is_new_lookalike(path: KeyPath, own: list[File], parents: list[File]) -> bool:
    """Tell whether a pack defines the key, which resembles an inherited one. `replace` then says that it is no slip."""
    if not path:
        return False
    name = str(path[-1])
    is_defined = any(name in _table_around(path, file) for file in own)
    resembles_another = any(one_slip_from(name, _table_around(path, file)) for file in parents)
    return is_defined and resembles_another


def _table_around(path: KeyPath, file: File) -> dict[Any, Any]:
    """Return the table that would hold the last key of a path, or an empty one if the file has no such table."""
    table: dict[Any, Any] = file.data
    for key in path[:-1]:
        if not isinstance(table.get(key), dict):
            return {}
        table = table[key]
    return table
