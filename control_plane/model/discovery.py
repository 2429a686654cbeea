"""What a pack asks to have read from the checkout, and what was found there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from posixpath import basename

from control_plane.model.base import Model
from control_plane.model.catalog import COMPONENTS, CatalogEntry
from control_plane.model.graph import Graph
from control_plane.model.location import NOWHERE, Location
from control_plane.model.paths import Pattern

ROOT = "."  # The folder of a member that lies at the repository's root.
SNAPSHOT_FILE = "snapshot.json"  # In a pack's folder.
ECOSYSTEMS = ("cargo", "node", "uv", "go")
# The keys that each member's component has.
FOLDER = "folder"
PACKAGE = "package"
ECOSYSTEM = "ecosystem"


@dataclass(frozen=True, kw_only=True)
class FolderOptions:
    """Which folders a source with `folders` takes."""

    patterns: tuple[Pattern, ...]
    marker: str = ""  # The name of a file that each must hold.


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How a source with `file` reads its entries."""

    path: str
    pick: tuple[str, ...]  # The keys that lead to the table of entries.
    needs: str  # The key under which an entry lists others.
    folder: str  # In this and in `paths`, {name} is an entry's name, and {KEY} what it has under a key.
    paths: tuple[str, ...]
    replace: tuple[tuple[str, str], ...]  # What is replaced in {name}.


@dataclass(frozen=True, kw_only=True)
class Source:
    """One item of a pack's `discover`."""

    reader: str
    root: str = ROOT  # The folder that holds the workspace.
    options: FolderOptions | FileOptions | None = None  # The further keys of the item's table.
    at: Location = NOWHERE
    pack_folders: tuple[Path, ...] = ()  # The pack's own, and then those that it extends. One may hold a snapshot.
    only_the_build: bool = False  # The stages and the graph are read, and none of the scripts' tables.


@dataclass(frozen=True, order=True)
class Part:
    """A component, or a part of it that its users get only if they ask for it, such as an extra.

    Whatever affects a part affects its component's own jobs. Only what affects the whole, which has no name, is passed
    on to every user.
    """

    component: str
    name: str = ""

    def __str__(self) -> str:
        if self.name in ("", DEV):
            return self.component
        return f"{self.component}[{self.name}]"


DEV = "(dev)"  # The part that no user can ask for: what only a member's own tests and tools need.
OTHER_EXTRAS = "(other)"  # Stands for each further part that no link speaks of. A lock can change one all the same.


@dataclass(frozen=True, kw_only=True)
class Link:
    """An edge that the repository states: `user` is built from `used`."""

    user: Part
    used: Part
    at: Location = field(compare=False)  # Its file is a path from the repository's root.
    because: str = field(default="", compare=False)  # A clause that says why, if that place does not name `used`.

    @property
    def is_between_wholes(self) -> bool:
        """Tell whether the link passes every change on, as a component's `needs` does."""
        return not self.user.name and not self.used.name


@dataclass(frozen=True, kw_only=True)
class NestedWorkspace:
    """A workspace inside the folder of some other member."""

    folder: str
    members: tuple[str, ...]
    patterns: tuple[Pattern, ...]  # What its members own. Its other files serve them all.
    holders: tuple[str, ...]  # The members around it.


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """All that a pack's sources found in one checkout."""

    sources: tuple[Source, ...] = ()
    sources_with_members: tuple[Source, ...] = ()  # The others found only entries of catalogs.
    root: Path = Path()
    # A pack's own entries add to these. One that names no platform exists on all.
    catalogs: Mapping[str, Mapping[str, CatalogEntry]] = field(default_factory=dict)
    # The entries that the pack was written for. It may name those that the checkout no longer has.
    snapshot: Mapping[str, Mapping[str, CatalogEntry]] = field(default_factory=dict)
    missing_files: frozenset[str] = frozenset()  # The checkout lacks them, so the snapshot stands in for them.
    left_over: tuple[Location, ...] = ()  # The pack's tables for such entries. They have no effect.
    links: tuple[Link, ...] = ()
    shared_files: frozenset[str] = frozenset()  # Each serves several members, as a lock does.
    nested_workspaces: tuple[NestedWorkspace, ...] = ()
    files_read: frozenset[str] = frozenset()  # A change to one counts, even if the pack ignores it.
    file_names: frozenset[str] = frozenset()  # A change to a file with one of these names may alter the graph.
    doubts: tuple[str, ...] = ()  # Each names a file that could not be read, and the cause.

    def manifests_among(self, paths: Iterable[str]) -> list[str]:
        """Return the paths whose change may alter the members, their links or what they take from a shared file."""
        if not self.sources_with_members:
            return []
        return [path for path in paths if path in self.shared_files or basename(path) in self.file_names]

    def with_links(self, needs: Graph[str]) -> Graph[str]:
        """Return the components' `needs`, with an edge for each link that starts or ends at a part."""
        edges = {name: dict.fromkeys(ends) for name, ends in needs.edges.items()}
        for link in self.links:
            user, used = link.user.component, link.used.component
            are_components = user in edges and used in edges  # A pack may have replaced one.
            if are_components and user != used and not link.is_between_wholes:
                edges[user][used] = None
        return Graph({name: list(ends) for name, ends in edges.items()})

    @cached_property
    def parts(self) -> Mapping[str, tuple[str, ...]]:
        """Return the names of each member's parts."""
        components = self.catalogs.get(COMPONENTS, {})
        names = {name: {DEV, OTHER_EXTRAS} for name, entry in components.items() if ECOSYSTEM in entry.values}
        for link in self.links:
            for part in (link.user, link.used):
                if part.name and part.component in names:
                    names[part.component].add(part.name)
        return {member: tuple(sorted(own)) for member, own in names.items()}

    def known_part(self, component: str, name: str) -> Part:
        """Return the part, of those in `parts` or else the whole, that stands for one which a reader names."""
        if not name or component not in self.parts:
            return Part(component)
        if name in self.parts[component]:
            return Part(component, name)
        return Part(component, OTHER_EXTRAS)


class MemberChange(Model):
    """A member that a change alters through a file outside its own paths."""

    component: str
    part: str = ""
    file: str
    why: str  # The end of a sentence about the member, such as "now uses serde 1.0.2 in place of serde 1.0.1".


class ManifestChanges(Model):
    """What differs between the manifests and locks of a change's base, and those of its head."""

    compared: list[str] = []  # The files, and the folders of deleted members, for which `members` is the whole effect.
    members: list[MemberChange] = []
    together: list[list[str]] = []  # Files that were judged as one. In `members`, the first stands for them all.
    everything: list[str] = []  # Each names a file whose change affects every member, and the cause.
    doubts: list[str] = []  # Each names a file that could not be read or compared, and the cause.

    def files_behind(self, member: MemberChange) -> list[str]:
        """Return the files of which any may have changed a member."""
        return next((files for files in self.together if files[0] == member.file), [member.file])


def one_of_files(files: Sequence[str]) -> str:
    """Name some files that were judged as one."""
    if len(files) > 2:
        return f"{files[0]} or {len(files) - 1:,} other files"
    return " or ".join(files)
