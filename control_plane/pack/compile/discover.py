"""Compiles a pack's `discover`: the sources from which components are read."""

from posixpath import normpath

from control_plane.model.discovery import ECOSYSTEMS, ROOT, Source
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import SOURCE

_NAMED_READERS = ECOSYSTEMS


def read_sources(node: Node) -> tuple[Source, ...]:
    """Return the sources of a pack and of its parents."""
    sources = []
    for item in node.added():
        if item.is_table:
            sources.append(_read_table(item))
        else:
            sources.append(Source(reader=item.choice("source", _NAMED_READERS), at=item.at))
    return tuple(sources)


def _read_table(table: Node) -> Source:
    table.section(SOURCE)
    workspace = table.required("workspace", f"one of {', '.join(ECOSYSTEMS)}.")
    return Source(reader=workspace.text(), root=_read_folder(table["root"]), at=table.at)


def _read_folder(node: Node) -> str:
    folder = normpath(node.text(ROOT).replace("\\", "/"))
    if folder.split("/")[0] in ("", ".."):
        node.fail("Write the folder from the repository's root, without a leading / or ../.")
    return folder
