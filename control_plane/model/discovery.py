"""What a pack asks to have read from the checkout, and what was found there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from control_plane.model.base import Model
from control_plane.model.catalog import CatalogEntry
from control_plane.model.location import NOWHERE, Location

ROOT = "."  # The folder of a member that lies at the repository's root.
ECOSYSTEMS = ("cargo", "node", "uv", "go")


@dataclass(frozen=True, kw_only=True)
class Source:
    """One item of a pack's `discover`."""

    reader: str
    root: str = ROOT  # The folder that holds the workspace.
    options: Mapping[str, str] = field(default_factory=dict)  # The further keys of the item's table.
    at: Location = NOWHERE


@dataclass(frozen=True, order=True)
class Part:
    """A component, or a part of it that its users get only if they ask for it, such as an extra.

    Whatever affects a part affects its component's own jobs. Only what affects the whole, which has no name, is passed
    on to every user.
    """

    component: str
    name: str = ""


DEV = "(dev)"  # The part that no user can ask for: what only a member's own tests and tools need.


@dataclass(frozen=True, kw_only=True)
class Link:
    """An edge that the repository states: `user` is built from `used`."""

    user: Part
    used: Part
    at: Location = field(compare=False)  # Its file is a path from the repository's root.


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """All that a pack's sources found in one checkout."""

    sources: tuple[Source, ...] = ()
    root: Path = Path()
    catalogs: Mapping[str, Mapping[str, CatalogEntry]] = field(default_factory=dict)  # A pack's entries add to these.
    links: tuple[Link, ...] = ()
    shared_files: frozenset[str] = frozenset()  # Each serves several members, as a lock does.
    file_names: frozenset[str] = frozenset()  # A change to a file with one of these names may alter the graph.
    doubts: tuple[str, ...] = ()  # Each names a file that could not be read, and the cause.


class MemberChange(Model):
    """A member that a change alters through a file outside its own paths."""

    component: str
    part: str = ""
    file: str
    why: str  # Such as "serde 1.0.2 replaces serde 1.0.1".


class ManifestChanges(Model):
    """What differs between the manifests and locks of a change's base, and those of its head."""

    compared: list[str] = []  # The files, and the folders of deleted members, for which `members` is the whole effect.
    members: list[MemberChange] = []
    everything: list[str] = []  # Each names a file whose change affects every member, and the cause.
    doubts: list[str] = []  # Each names a file that could not be read or compared, and the cause.
