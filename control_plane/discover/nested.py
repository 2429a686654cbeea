"""Finds the workspaces that lie inside a member.

A file such as a Makefile serves all members of its workspace. Elsewhere it has no owner, and so affects everything.
Here the member around it owns it, so the workspace's members have to be named.
"""

from collections.abc import Iterator

from control_plane.discover.members import Members
from control_plane.discover.paths import folder_of, folders_above, lies_in
from control_plane.discover.protocol import Found
from control_plane.model.discovery import ROOT, NestedWorkspace, Source
from control_plane.model.paths import Pattern
from control_plane.pack.compile.patterns import compile_pattern


def nested_workspaces(
    source: Source, found: Found, own: Members, all_members: list[Members]
) -> Iterator[NestedWorkspace]:
    """Yield each workspace of a source that another member's folder holds."""
    folders = {source.root, *map(folder_of, found.shared)} - {ROOT}
    folders -= {member.package.folder for member in own.by_name.values() if member.package.owns_folder}
    for folder in sorted(folders):
        inside = {name: member for name, member in own.by_name.items() if lies_in(member.package.folder, folder)}
        holders = _members_around(folder, own, all_members)
        if not inside or not holders:
            continue
        patterns: list[Pattern] = []
        for member in inside.values():
            for text in member.patterns:
                patterns += [pattern for pattern in compile_pattern(text) if not pattern.negated]
        yield NestedWorkspace(folder=folder, members=tuple(inside), patterns=tuple(patterns), holders=holders)


def _members_around(folder: str, own: Members, all_members: list[Members]) -> tuple[str, ...]:
    """Return the members whose folder holds a workspace. One of another source may have the very same folder."""
    names = []
    for members in all_members:
        places = set(folders_above(folder))
        if members is not own:
            places.add(folder)
        names += [name for name, member in members.by_name.items() if member.package.folder in places]
    return tuple(names)
