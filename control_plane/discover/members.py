"""Turns the packages that a reader found into members: each with all its paths, and with links to other members."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

from control_plane.discover.paths import folders_above, pattern_for
from control_plane.discover.protocol import Found, Package
from control_plane.model.catalog import KEYS
from control_plane.model.discovery import ROOT, Link, Part
from control_plane.model.graph import Graph


@dataclass(frozen=True, kw_only=True)
class Member:
    """A package that gets a component."""

    package: Package
    patterns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Members:
    """The members of one source, by the names of their components."""

    by_name: Mapping[str, Member]
    links: list[Link]
    # The links to each package that is no member, by its name. Another source may have it as a member.
    links_to_others: Mapping[str, list[Link]]

    def parts_meant_by(self, part: Part) -> list[Part]:
        """Return the parts of members that change with a part that the reader names."""
        name = component_name(part.component)
        if name in self.by_name:
            return [_renamed(part)]
        return [link.user for link in self.links_to_others.get(name, ())]


def component_name(name: str) -> str:
    """Return a name that lists and catalogs can hold. Nearly every folder's is one already."""
    if name == KEYS:
        return f"./{name}"
    return re.sub(r"[\s,;]", lambda found: quote(found[0]), name)


def members_of(found: Found) -> Members:
    """Return the members. A package that is no member passes its files and its links on to those that use it."""
    packages = {package.component: package for package in found.packages}
    members = {name: package for name, package in sorted(packages.items()) if package.is_member}
    known_links = [link for link in found.links if link.user.component in packages and link.used.component in packages]
    beneath_others = _graph_of_others(known_links, members)
    patterns = _own_patterns(list(members.values()))

    links = []
    links_to_others: dict[str, list[Link]] = {}
    for link in known_links:
        if link.user.component not in members:
            continue
        for used in beneath_others.closure([link.used]):
            direct = replace(link, user=_renamed(link.user), used=_renamed(used))
            if used.component in members:
                links.append(direct)
            else:
                links_to_others.setdefault(direct.used.component, []).append(direct)
                patterns[link.user.component] += _patterns_of_whole(packages[used.component])

    by_name = {}
    for name, package in members.items():
        by_name[component_name(name)] = Member(package=package, patterns=tuple(dict.fromkeys(patterns[name])))
    distinct_links = [link for link in dict.fromkeys(links) if link.user != link.used]
    return Members(by_name=by_name, links=distinct_links, links_to_others=links_to_others)


def _renamed(part: Part) -> Part:
    return Part(component_name(part.component), part.name)


def _graph_of_others(links: list[Link], members: Mapping[str, Package]) -> Graph[Part]:
    """Return what each part of a package that is no member is built from."""
    edges: dict[Part, list[Part]] = {}
    for link in links:
        if link.user.component not in members:
            edges.setdefault(link.user, []).append(link.used)
        if link.used.name and link.used.component not in members:
            edges.setdefault(link.used, []).append(Part(link.used.component))
    return Graph(edges)


def _own_patterns(members: list[Package]) -> dict[str, list[str]]:
    """Return the patterns of each member. A path belongs to the deepest member that holds it."""
    by_folder: dict[str, list[Package]] = {}
    for member in members:
        by_folder.setdefault(member.folder, []).append(member)

    nested: dict[str, list[str]] = {member.component: [] for member in members}
    for member in members:
        if not _owns_folder(member):
            continue
        outer_folder = next((folder for folder in folders_above(member.folder) if folder in by_folder), "")
        for outer in by_folder.get(outer_folder, ()):
            nested[outer.component].append(f"!{pattern_for(member.folder)}")

    patterns = {}
    for member in members:
        # A plain path in a nested member was named on purpose, as a file to compile in is. A wildcard was not.
        broad = [pattern for pattern in member.paths if "*" in pattern or pattern.startswith("!")]
        named = [pattern for pattern in member.paths if pattern not in broad]
        if _owns_folder(member):
            broad.insert(0, pattern_for(member.folder))
        if broad:
            broad += nested[member.component]
        patterns[member.component] = broad + named
    return patterns


def _patterns_of_whole(package: Package) -> list[str]:
    patterns = [pattern for pattern in package.paths if not pattern.startswith("!")]
    if _owns_folder(package):
        patterns.append(pattern_for(package.folder))
    return patterns


def _owns_folder(package: Package) -> bool:
    return package.owns_folder and package.folder != ROOT
