"""Lets a pack name a member that an unreadable file hides. That file must not fail the run."""

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from control_plane.errors import InputError
from control_plane.model.catalog import COMPONENTS, KEYS, CatalogEntry
from control_plane.model.discovery import ECOSYSTEM, FOLDER, PACKAGE, Discovery
from control_plane.model.program import Program
from control_plane.model.values import Value
from control_plane.pack.read.node import Node
from control_plane.pack.read.replace import replaced_path


class UnknownComponent(InputError):
    """A pack names a component that it does not have."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


def refuse_unknown_entry(node: Node, message: str, *, catalog: str, name: str) -> NoReturn:
    """Refuse a name that a catalog lacks. If it is meant for a component, the error says so."""
    try:
        node.fail(message)
    except InputError as error:
        if catalog == COMPONENTS:
            raise UnknownComponent(str(error), name) from None
        raise


def compile_with_hidden_members(
    compile_with: Callable[[Discovery], Program], discovery: Discovery, root: Node
) -> Program:
    """Compile a pack. While some file is in doubt, let a name that the pack trips over stand for a member."""
    while True:
        try:
            return compile_with(discovery)
        except InputError as error:
            if not discovery.doubts or not discovery.sources_with_members:
                raise
            names = [error.name] if isinstance(error, UnknownComponent) else _names_that_build_on_members(root)
            hidden = [name for name in names if name not in discovery.catalogs[COMPONENTS]]
            if not hidden:
                raise
            discovery = _with_stand_ins(discovery, hidden)


def _names_that_build_on_members(root: Node) -> list[str]:
    """Return the components that the pack copies, replaces, or writes without paths to start from."""
    names = []
    for item in root["replace"].items():
        path = replaced_path(item)
        if len(path) > 1 and path[0] == COMPONENTS:
            names.append(str(path[1]))
    written = root[COMPONENTS].table()
    for name, component in written.items():
        model = component["like"].text()
        if model and model not in written:
            names.append(model)
        has_own_paths = any(not text.startswith("!") for text in component["paths"].added_texts()[:1])
        if name != KEYS and not model and not has_own_paths:
            names.append(name)
    return names


def _with_stand_ins(discovery: Discovery, names: list[str]) -> Discovery:
    """Return the discovery with a member of each name. Any file may be theirs."""
    sources = discovery.sources_with_members
    readers = tuple(dict.fromkeys(source.reader for source in sources))
    components = dict(discovery.catalogs[COMPONENTS])
    for name in names:
        values: dict[str, Value] = {"paths": ("**",), "needs": (), FOLDER: name, PACKAGE: "", ECOSYSTEM: readers}
        components[name] = CatalogEntry(values=values, platforms=(), at=sources[0].at)
    return replace(discovery, catalogs={**discovery.catalogs, COMPONENTS: components})
