"""Reads package-lock.json and npm-shrinkwrap.json, whose keys are the places where packages are installed."""

import posixpath
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.locks.model import Edge, Lock, Locked, link_key, without
from control_plane.discover.node.manifest import DEPENDENCY_TABLES, DependencyTables
from control_plane.discover.paths import folder_of, joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse

_VERSIONS = (2, 3)
_INSTALLED = "node_modules/"
# These follow from who uses a package, or from what its registry says today.
_NOT_CONTENT = {
    *DEPENDENCY_TABLES,
    *("name", "dev", "devOptional", "optional", "peer", "extraneous", "deprecated", "funding", "license"),
}


class _Header(Shape):
    lockfileVersion: int


class _Entry(DependencyTables):
    name: str = ""
    version: str = ""
    resolved: str = ""
    link: bool = False


class _Lockfile(Shape):
    packages: dict[str, _Entry]


def read_npm_lock(files: Files, path: str) -> Lock:
    """Return the lock, with each package named by what it is and not by where it lies."""
    data = files.json(path)
    version = parse(_Header, data, path).lockfileVersion
    if version not in _VERSIONS:
        raise InputError(f"{path}: its lockfileVersion is {clip(str(version))}, and only 2 and 3 are read")
    entries = parse(_Lockfile, data, path).packages
    root = folder_of(path)

    by_place = {}
    projects = {}
    for place, entry in entries.items():
        edges = _edges(place, entry, entries)
        if f"/{_INSTALLED}" in f"/{place}":
            by_place[place] = _locked(place, entry, data["packages"][place], edges, root)
        else:
            projects[joined(root, place)] = edges

    keys = _keys_by_place(by_place)
    packages: dict[str, Locked] = {}
    for place, locked in by_place.items():
        if keys[place] not in packages:
            packages[keys[place]] = replace(locked, edges=[Edge(edge.name, keys[edge.key]) for edge in locked.edges])
    return Lock(
        packages=packages,
        projects={folder: [Edge(edge.name, keys[edge.key]) for edge in edges] for folder, edges in projects.items()},
        # Version 2 repeats its packages under `dependencies`, for npm 6.
        for_all=without(data, ("name", "version", "packages", "dependencies")),
        for_root={place: data["packages"][place] for place in entries if place not in by_place},
    )


def _locked(place: str, entry: _Entry, written: Mapping[str, Any], edges: list[Edge], root: str) -> Locked:
    name = entry.name or place.rpartition(_INSTALLED)[2]
    if entry.link:
        return Locked(name=name, path=joined(root, entry.resolved))
    path = ""
    if entry.resolved.startswith("file:"):
        path = joined(root, entry.resolved.removeprefix("file:"))
    return Locked(name=name, version=entry.version, content=without(written, _NOT_CONTENT), edges=edges, path=path)


def _edges(place: str, entry: _Entry, entries: Mapping[str, _Entry]) -> list[Edge]:
    """Resolve each dependency to a place as Node does: the nearest `node_modules` upwards that holds its name."""
    names = {*entry.dependencies, *entry.devDependencies, *entry.optionalDependencies, *entry.peerDependencies}
    if not names:
        return []
    searched = []
    while place.strip("/"):
        searched.append(f"{place}/{_INSTALLED}")
        place = posixpath.dirname(place)
    searched.append(_INSTALLED)

    edges = []
    for name in sorted(names):
        for folder in searched:
            if folder + name in entries:
                edges.append(Edge(name, folder + name))
                break
    return edges


def _keys_by_place(by_place: Mapping[str, Locked]) -> dict[str, str]:
    """Give copies that are alike one key. Of copies that differ, all but the most hoisted are told by their place."""
    groups = _groups_of_equal_copies(by_place)
    key_of_group: dict[int, str] = {}
    taken = set()
    for place in sorted(by_place, key=lambda place: (place.count(_INSTALLED), not place.startswith(_INSTALLED), place)):
        if groups[place] in key_of_group:
            continue
        locked = by_place[place]
        key = f"{locked.name} {locked.version}"
        if locked.content is None:
            key = link_key(locked.path)
        if key in taken:
            key = f"{key} at {place}"
        taken.add(key)
        key_of_group[groups[place]] = key
    return {place: key_of_group[group] for place, group in groups.items()}


def _groups_of_equal_copies(by_place: Mapping[str, Locked]) -> dict[str, int]:
    """Number the places so that two share a number only if their packages, and all beneath those, are alike."""
    groups = _numbered({place: (own.name, own.path, repr(own.content)) for place, own in by_place.items()})
    while True:
        traits: dict[str, Hashable] = {}
        for place, locked in by_place.items():
            traits[place] = (groups[place], *[(edge.name, groups[edge.key]) for edge in locked.edges])
        finer = _numbered(traits)
        if finer == groups:
            return groups
        groups = finer


def _numbered(traits: Mapping[str, Hashable]) -> dict[str, int]:
    numbers: dict[Hashable, int] = {}
    return {place: numbers.setdefault(own, len(numbers)) for place, own in traits.items()}
