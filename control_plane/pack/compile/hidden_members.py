"""Lets a pack name a member that an unreadable file hides. That file must not fail the run."""

from dataclasses import replace
from typing import NoReturn

from control_plane.errors import InputError
from control_plane.model.catalog import COMPONENTS, CatalogEntry
from control_plane.model.discovery import ECOSYSTEM, FOLDER, PACKAGE, Discovery
from control_plane.model.values import Value
from control_plane.pack.read.node import Node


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


def may_be_hidden(discovery: Discovery, name: str) -> bool:
    """Tell whether a name could be that of a member which was not found because of a doubt."""
    if not discovery.doubts or not discovery.sources_with_members:
        return False
    return name not in discovery.catalogs[COMPONENTS]


def with_stand_in(discovery: Discovery, name: str) -> Discovery:
    """Return the discovery with a member of this name. It needs no paths, since every component counts as changed."""
    readers = tuple(dict.fromkeys(source.reader for source in discovery.sources_with_members))
    values: dict[str, Value] = {FOLDER: name, PACKAGE: "", ECOSYSTEM: readers}
    entry = CatalogEntry(values=values, platforms=(), at=discovery.sources_with_members[0].at)
    components = {**discovery.catalogs[COMPONENTS], name: entry}
    return replace(discovery, catalogs={**discovery.catalogs, COMPONENTS: components})
