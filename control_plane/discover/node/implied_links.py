"""Adds the links that no manifest states, and that follow from where a member lies."""

from control_plane.discover.node.manager import PNPM_WORKSPACE
from control_plane.discover.node.manifest import MANIFEST
from control_plane.discover.node.workspace import Workspace
from control_plane.discover.paths import joined
from control_plane.model.discovery import DEV, Link, Part
from control_plane.model.location import Location


def implied_links(workspace: Workspace, stated: list[Link]) -> list[Link]:
    """Return the links to the root, from the root, and from each member whose tests use one inside it."""
    folders = [folder for folder in workspace.members if folder != workspace.root]
    return [
        *_links_to_root(folders, workspace, stated),
        *_links_from_root(folders, workspace),
        *_links_to_fixtures(workspace),
    ]


def _links_to_root(folders: list[str], workspace: Workspace, stated: list[Link]) -> list[Link]:
    """Let the root's local dependencies reach every member."""
    root = Part(workspace.root)
    first_dependency = next((link for link in stated if link.user == root), None)
    if first_dependency is None:
        return []
    because = "every member can load what the root depends on"
    return [Link(user=Part(folder), used=root, at=first_dependency.at, because=because) for folder in folders]


def _links_from_root(folders: list[str], workspace: Workspace) -> list[Link]:
    """Let every member reach the root's own jobs, and go no further."""
    listing = Location(file=joined(workspace.root, PNPM_WORKSPACE), keys=("packages",))
    if listing.file not in workspace.settings.paths:
        listing = Location(file=joined(workspace.root, MANIFEST), keys=("workspaces",))
    root = Part(workspace.root, DEV)
    because = "the root's scripts may test any member"
    return [Link(user=root, used=Part(folder), at=listing, because=because) for folder in folders]


def _links_to_fixtures(workspace: Workspace) -> list[Link]:
    """Let a member with no test script reach the nearest one around it that has one. Nothing else would test it."""
    because = "that member lies inside it and has no test script"
    links = []
    for member in workspace.members.values():
        testers = [outer for outer in workspace.members_around(member.folder) if outer.test_script]
        if testers and not member.test_script:
            at = Location(file=testers[0].path, keys=("scripts", "test"))
            links.append(Link(user=Part(testers[0].folder, DEV), used=Part(member.folder), at=at, because=because))
    return links
