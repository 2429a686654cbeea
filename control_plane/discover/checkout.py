"""Lets each of a pack's sources read the working tree, and joins what they find."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from control_plane.clients.git import Git
from control_plane.discover.files import CommitFiles, Files, WorkingFiles
from control_plane.discover.members import Members, members_of
from control_plane.discover.nested import nested_workspaces
from control_plane.discover.protocol import Found
from control_plane.discover.readers import read_source
from control_plane.errors import ServiceError
from control_plane.model.catalog import COMPONENTS, CatalogEntry
from control_plane.model.discovery import ECOSYSTEM, FOLDER, PACKAGE, ROOT, Discovery, Link, NestedWorkspace, Source
from control_plane.model.location import Location
from control_plane.model.values import Value, as_list
from control_plane.planning.paths.matching import folders_of

_LISTS = ("paths", "needs", ECOSYSTEM)  # Where two sources find the same component, these hold what both say.


def discover(sources: tuple[Source, ...], root: Path, git: Git) -> Discovery:
    """Return what the sources find in the checkout at `root`."""
    files = WorkingFiles(root, git)
    catalogs: dict[str, dict[str, CatalogEntry]] = {COMPONENTS: {}}
    snapshot: dict[str, Mapping[str, CatalogEntry]] = {}
    links: list[Link] = []
    shared_files: set[str] = set()
    nested: list[NestedWorkspace] = []
    manifests: set[str] = set()
    doubts: list[str] = []
    sources_with_members = []
    readings = [_read(files, git, source) for source in sources]
    all_members = _linked_across_sources([members_of(found) for found in readings])
    for source, found, members in zip(sources, readings, all_members, strict=True):
        for catalog, entries in found.catalogs.items():
            _add(entries, catalogs.setdefault(catalog, {}))
        _add(_components(members, source), catalogs[COMPONENTS])
        snapshot |= found.snapshot
        links += members.links
        shared_files.update(found.shared)
        nested += nested_workspaces(source, found, members, all_members)
        manifests.update(package.manifest for package in found.packages if package.manifest)
        doubts += found.doubts
        if members.by_name:
            sources_with_members.append(source)
    return Discovery(
        sources=sources,
        sources_with_members=tuple(sources_with_members),
        root=root,
        catalogs=catalogs,
        snapshot=snapshot,
        missing_files=frozenset(path for found in readings for path in found.missing_files),
        links=tuple(dict.fromkeys(links)),
        shared_files=frozenset(shared_files),
        nested_workspaces=tuple(nested),
        files_read=frozenset(files.paths_read | shared_files | manifests),
        file_names=frozenset(files.names_asked_for),
        doubts=tuple(dict.fromkeys(doubts)),
    )


def _read(files: Files, git: Git, source: Source) -> Found:
    """Return what a source finds. If it has doubts, add the members that it found before the last change."""
    found = read_source(files, source)
    if not found.doubts or not found.packages:
        return found
    for commit in ("HEAD", "HEAD^"):  # The change may not be committed yet.
        try:
            earlier = read_source(CommitFiles(git, commit), source)
        except ServiceError:
            break
        if not earlier.doubts:
            return _with_earlier_members(found, earlier, files, source.root)
    return found


def _with_earlier_members(found: Found, earlier: Found, files: Files, root: str) -> Found:
    """Add each earlier member whose folder is still there, and give its name to one that now has none."""
    existing = {ROOT, *files.paths, *folders_of(files.paths)}
    # A package at the root that has no manifest only stands in for the members.
    packages = {package.component: package for package in found.packages if package.manifest or package.folder != root}
    for before in earlier.packages:
        if before.is_member and before.folder in existing:
            package = packages.get(before.component, before)
            packages[before.component] = replace(package, name=package.name or before.name)
    return replace(found, packages=list(packages.values()) or found.packages)


def _linked_across_sources(all_members: list[Members]) -> list[Members]:
    """Give the members of each source their links to packages that only another source has as members."""
    names = {name for members in all_members for name in members.by_name}
    linked = []
    for members in all_members:
        links = list(members.links)
        for name in sorted(names.intersection(members.links_to_others)):
            links += dict.fromkeys(members.links_to_others[name])
        linked.append(replace(members, links=links))
    return linked


def _components(members: Members, source: Source) -> dict[str, CatalogEntry]:
    """Return an entry for each member. Its `needs` are the links that pass every change on."""
    needs: dict[str, list[str]] = {name: [] for name in members.by_name}
    for link in members.links:
        if link.is_between_wholes:
            needs[link.user.component].append(link.used.component)

    entries = {}
    for name, member in members.by_name.items():
        values: dict[str, Value] = {
            "paths": member.patterns,
            "needs": tuple(needs[name]),
            FOLDER: member.package.folder,
            PACKAGE: member.package.name,
            ECOSYSTEM: (source.reader,),
        }
        at = Location(file=member.package.manifest, line=1) if member.package.manifest else source.at
        entries[name] = CatalogEntry(values=values, platforms=(), at=at)
    return entries


def _add(new_entries: Mapping[str, CatalogEntry], entries: dict[str, CatalogEntry]) -> None:
    for name, new in new_entries.items():
        if name in entries:
            entries[name] = _joined(entries[name], new)
        else:
            entries[name] = new


def _joined(first: CatalogEntry, second: CatalogEntry) -> CatalogEntry:
    values = {**second.values, **first.values}
    for key in _LISTS:
        if key in values:
            items = [*as_list(first.values.get(key, ())), *as_list(second.values.get(key, ()))]
            values[key] = tuple(dict.fromkeys(items))
    if "paths" in values:
        # A folder that only one source takes out is still the other's.
        in_both = set(as_list(first.values.get("paths", ()))).intersection(as_list(second.values.get("paths", ())))
        values["paths"] = tuple(text for text in as_list(values["paths"]) if text[0] != "!" or text in in_both)
    return replace(first, values=values)
