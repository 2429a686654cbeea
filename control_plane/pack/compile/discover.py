"""Compiles a pack's `discover`: the sources from which components are read."""

import re
from posixpath import normpath

from control_plane.model.discovery import ECOSYSTEMS, ROOT, FileOptions, FolderOptions, Source
from control_plane.pack.compile.paths import compile_patterns
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import SOURCE

_THEROCK = "therock"
_NAMED_READERS = (*ECOSYSTEMS, _THEROCK)
# By the key that says what kind of source a table is.
_FURTHER_KEYS = {
    "workspace": ("root",),
    "folders": ("marker",),
    "file": ("pick", "needs", "folder", "paths", "replace"),
}


def read_sources(root: Node) -> tuple[Source, ...]:
    """Return the sources of a pack and of its parents."""
    pack_folders = tuple(dict.fromkeys(layer.file.path.parent for layer in root.layers))
    sources = []
    for item in root["discover"].added():
        if item.is_table:
            sources.append(_read_table(item))
        else:
            reader = item.choice("source", _NAMED_READERS)
            sources.append(Source(reader=reader, at=item.at, pack_folders=pack_folders))
    # The adapter judges stored stages by the checkout's build, so that is read with or without `discover`.
    if root["adapter"].text() == _THEROCK and all(source.reader != _THEROCK for source in sources):
        sources.append(Source(reader=_THEROCK, at=root["adapter"].at, pack_folders=pack_folders, only_the_build=True))
    return tuple(sources)


def _read_table(table: Node) -> Source:
    keys = table.section(SOURCE)
    kind = next((key for key in _FURTHER_KEYS if key in keys), "")
    if not kind:
        table.fail("It needs one of the keys `workspace`, `folders` and `file`.")
    for key, node in keys.items():
        if key != kind and key not in _FURTHER_KEYS[kind]:
            node.fail(f"It has no meaning beside `{kind}`. Remove it, or give it a source of its own.")

    if kind == "folders":
        return Source(reader=kind, options=_read_folder_options(table), at=table.at)
    if kind == "file":
        return Source(reader=kind, options=_read_file_options(table), at=table.at)
    return Source(reader=table["workspace"].text(), root=_read_folder(table["root"]), at=table.at)


def _read_folder_options(table: Node) -> FolderOptions:
    texts = [text.removesuffix("/") for text in table["folders"].texts()]
    if not texts:
        table["folders"].fail('Give a pattern, such as "services/*".')
    marker = table["marker"]
    if marker and not re.fullmatch(r"[^/\\*]+", marker.text()):
        marker.fail("Give a file's name, with no folder and no wildcard.")
    return FolderOptions(patterns=compile_patterns(texts, table["folders"]), marker=marker.text())


def _read_file_options(table: Node) -> FileOptions:
    path = _read_folder(table["file"])
    if not path.lower().endswith((".json", ".toml")):
        table["file"].fail("Name a file that ends in .json or .toml.")
    replacements = []
    for old, new in table["replace"].table().items():
        if not old:
            new.fail("Give the text to replace.")
        replacements.append((old, new.text()))
    pick = table["pick"].text()
    return FileOptions(
        path=path,
        pick=tuple(pick.split(".")) if pick else (),
        needs=table["needs"].text() or "needs",
        folder=table["folder"].text("{name}"),
        paths=table["paths"].texts(),
        replace=tuple(replacements),
    )


def _read_folder(node: Node) -> str:
    folder = normpath(node.text(ROOT).replace("\\", "/"))
    if folder.split("/")[0] in ("", ".."):
        node.fail("Write the path from the repository's root, without a leading / or ../.")
    return folder
