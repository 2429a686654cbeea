"""What a reader is given, and what it returns.

A reader looks at one side of a change, and runs nothing. It raises InputError, with the file and the cause, if it
cannot even list the members. If it can list them but not know all their edges, it returns them with a doubt. Either
way, every component is affected.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from control_plane.discover.files import Files
from control_plane.model.catalog import CatalogEntry
from control_plane.model.discovery import Link, Part, Source

Catalogs = Mapping[str, Mapping[str, CatalogEntry]]  # The entries of each catalog, by their names.

EVERY_MEMBER = Part("")  # In `Usage.users`, it takes what all members depend on, such as a compiler's settings.


@dataclass(frozen=True, kw_only=True)
class Package:
    """A folder that the repository describes as one unit."""

    component: str  # What links call it. In a workspace, this is its folder.
    folder: str  # From the repository's root.
    name: str = ""  # What its own tool calls it, if that has a name for it.
    manifest: str = ""
    # A local package that is no member gets no component. Its files and edges count as those of each of its users.
    is_member: bool = True
    # The package at a workspace's root does not own its folder, which holds files that serve all members.
    owns_folder: bool = True
    # Patterns of its further files, from the repository's root. Use `paths.pattern_for` for a plain name.
    paths: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Item:
    """One thing that a shared file defines, such as a locked package or an inherited dependency."""

    content: object  # All that it says, in a form that is equal when the meaning is: never its spelling or its place.
    uses: frozenset[str] = frozenset()  # The items that it brings with it.


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What each member takes from a shared file. A member changes if anything that it reaches here does.

    An item's name is shown to people, and must be the same on both sides of a change, such as "serde 1.0.1". Items stop
    at members, because links pass a member's change on.
    """

    items: Mapping[str, Item]
    users: Mapping[Part, Collection[str]]  # The items that each part takes directly.


@dataclass(frozen=True, kw_only=True)
class Found:
    """What one reader found on one side of a change."""

    packages: list[Package] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    # Each file that serves several members, with a function that reads it. That is called only when the file has
    # changed, and may raise InputError. Files that are judged together share one function.
    shared: Mapping[str, Callable[[], Usage]] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # Each starts with a file's path, and gives the cause.
    catalogs: Catalogs = field(default_factory=dict)  # Entries that are no packages.
    snapshot: Catalogs = field(default_factory=dict)  # The entries that the pack was written for, if it stores them.
    missing_files: list[str] = field(default_factory=list)  # The snapshot stands in for these.


class Reader(Protocol):
    """A module that reads one kind of source."""

    MANIFEST: str  # If the members cannot be listed, each folder that holds a file of this name stands in for one.

    def read(self, files: Files, source: Source) -> Found:
        """Return what the files say."""
