"""Reads uv.lock as a graph, in which a node is a package with one extra or none."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.paths import folder_of, is_outside, joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.discovery import DEV, Part
from control_plane.model.location import Location

KNOWN_VERSION = 1  # uv raises `revision` for changes that older readers may ignore, and this for the others.
_LOCAL_SOURCES = ("editable", "directory", "virtual", "path")


class Reference(Shape):
    """One package's mention of another. It has a version and a source only if the name alone is ambiguous."""

    name: str
    version: str = ""
    source: dict[str, str] = Field(default_factory=dict)
    extra: tuple[str, ...] = ()
    marker: str = ""


class LockedPackage(Shape):
    name: str
    version: str = ""  # A local package has none if its version is dynamic.
    source: dict[str, str]
    dependencies: list[Reference] = Field(default_factory=list)
    optional_dependencies: dict[str, list[Reference]] = Field(default_factory=dict, alias="optional-dependencies")
    dev_dependencies: dict[str, list[Reference]] = Field(default_factory=dict, alias="dev-dependencies")
    dependency_groups: dict[str, list[Reference]] = Field(default_factory=dict, alias="dependency-groups")


class _Document(Shape):
    package: list[LockedPackage] = []


class Node(NamedTuple):
    package: int  # Its place in the lock.
    part: str = ""  # An extra, or DEV for all of its groups.


@dataclass(frozen=True, kw_only=True)
class Edge:
    end: Node
    group: str
    marker: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Lock:
    """One uv.lock."""

    path: str
    data: dict[str, Any]
    packages: list[LockedPackage]
    places: dict[str, list[int]] = field(default_factory=dict)  # The packages of each name.
    folders: dict[int, str] = field(default_factory=dict)  # Where each local package is.
    edges: dict[Node, list[Edge]] = field(default_factory=dict)  # Every node is a key.

    def local_parts(self) -> dict[Node, Part]:
        """Return the part that each node stands for, if its package lies in the repository."""
        parts = {}
        for node in self.edges:
            folder = self.folders.get(node.package)
            if folder is not None and not is_outside(folder):
                parts[node] = Part(folder, node.part)
        return parts

    def labels(self) -> list[str]:
        """Return a name for each package, which is its own and does not depend on its place."""
        labels = [f"{package.name} {package.version}".strip() for package in self.packages]
        counts = Counter(labels)
        for place, package in enumerate(self.packages):
            if counts[labels[place]] > 1:
                labels[place] += f" from {' '.join(package.source.values())}"
        return labels


def read_lock(files: Files, path: str) -> Lock:
    """Return a lock's graph. Raise InputError if it is unreadable, or of a version that may mean something else."""
    data = files.toml(path)
    version = data.get("version")
    if version is None:
        raise InputError(f"{path}: it has no `version`; run `uv lock`")
    if version != KNOWN_VERSION:
        raise InputError(f"{path}: its version is {clip(repr(version), 40)}, and only {KNOWN_VERSION} can be read")
    if "distribution" in data:
        raise InputError(f"{path}: it has the layout of uv 0.2, which cannot be read; run `uv lock`")

    lock = Lock(path=path, data=data, packages=parse(_Document, data, path).package)
    for place, package in enumerate(lock.packages):
        lock.places.setdefault(package.name, []).append(place)
        lock.edges[Node(place)] = []
        for kind in _LOCAL_SOURCES:
            if kind in package.source:
                lock.folders[place] = joined(folder_of(path), package.source[kind])
    for place in range(len(lock.packages)):
        _add_edges(lock, place)
    return lock


def _add_edges(lock: Lock, place: int) -> None:
    package = lock.packages[place]
    at = Location(file=lock.path, keys=("package", place))
    lists = [("", "", package.dependencies, at.child("dependencies"))]
    for extra, references in package.optional_dependencies.items():
        lists.append((extra, "", references, at.child("optional-dependencies", extra)))
    for group, references in package.dev_dependencies.items():
        lists.append((DEV, group, references, at.child("dev-dependencies", group)))
    for group, references in package.dependency_groups.items():
        lists.append((DEV, group, references, at.child("dependency-groups", group)))

    for part, group, references, list_at in lists:
        edges = lock.edges.setdefault(Node(place, part), [])
        for index, reference in enumerate(references):
            reference_at = list_at.child(index)
            for end in _ends(lock, reference, reference_at):
                lock.edges.setdefault(end, [])
                edges.append(Edge(end=end, group=group, marker=reference.marker, at=reference_at))


def _ends(lock: Lock, reference: Reference, at: Location) -> Iterator[Node]:
    places = [place for place in lock.places.get(reference.name, ()) if _fits(lock.packages[place], reference)]
    if not places:
        raise InputError(f"{at}: the lock has no such package as {clip(reference.name, 80)!r}; run `uv lock`")
    for place in places:
        for part in ("", *reference.extra):
            yield Node(place, part)


def _fits(package: LockedPackage, reference: Reference) -> bool:
    return reference.version in ("", package.version) and reference.source in ({}, package.source)
