"""Gathers all that the files of one workspace say."""

from dataclasses import dataclass

from control_plane.discover.files import Files
from control_plane.discover.node.locks.model import Lock
from control_plane.discover.node.manager import PNPM_WORKSPACE, Manager, Tool, manager_of
from control_plane.discover.node.manifest import MANIFEST, Manifest, read_manifest
from control_plane.discover.node.membership import member_folders
from control_plane.discover.node.settings import Settings, read_settings
from control_plane.discover.paths import folders_above, joined
from control_plane.errors import InputError

NO_LOCK = Lock(packages={}, projects={})


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """A root, its members, and what it locks for them."""

    root: str
    manager: Manager
    members: dict[str, Manifest]  # By folder. The root is one.
    settings: Settings
    lock: Lock
    doubts: list[str]

    @property
    def unlocked_members(self) -> list[str]:
        """Return the members that have dependencies, of which the lock says nothing."""
        return [
            folder
            for folder, member in self.members.items()
            if member.dependencies and folder not in self.lock.projects
        ]

    def members_around(self, path: str) -> list[Manifest]:
        """Return the members that hold a path, from the nearest. The root is left out."""
        folders = [folder for folder in folders_above(path) if folder != self.root]
        return [self.members[folder] for folder in folders if folder in self.members]


def read_workspace(files: Files, root: str) -> Workspace:
    """Return the workspace in a folder. A member's manifest or a lock that cannot be read gives a doubt."""
    manager = manager_of(files, root)
    settings = read_settings(files, root, manager.tool)
    doubts = []
    members = {}
    for folder in member_folders(files, root, manager.tool):
        members[folder] = Manifest(folder=folder)
        if folder == root and settings.paths == [joined(root, PNPM_WORKSPACE)]:
            continue  # pnpm needs no manifest at the root.
        try:
            members[folder] = _read_member(files, folder)
        except InputError as error:
            doubts.append(str(error))

    lock = NO_LOCK
    try:
        lock = _read_lock(files, manager, settings, members)
    except InputError as error:
        doubts.append(str(error))
    return Workspace(root=root, manager=manager, members=members, settings=settings, lock=lock, doubts=doubts)


def _read_member(files: Files, folder: str) -> Manifest:
    path = joined(folder, MANIFEST)
    if not files.has(path):
        raise InputError(f"{path}: there is no such file, and a manifest in YAML or JSON5 is not read")
    return read_manifest(files, folder)


def _read_lock(files: Files, manager: Manager, settings: Settings, members: dict[str, Manifest]) -> Lock:
    """Read the lock. Edges need it, since it alone says where a range or a locked package leads to a member."""
    if not manager.lock or manager.tool == Tool.BUN:
        return NO_LOCK
    # A workspace does not pay for importing the other tools' readers.
    if manager.tool == Tool.NPM:
        from control_plane.discover.node.locks.npm import read_npm_lock

        return read_npm_lock(files, manager.lock)
    if manager.tool == Tool.PNPM:
        from control_plane.discover.node.locks.pnpm import read_pnpm_lock

        return read_pnpm_lock(files, manager.lock)

    from control_plane.discover.node.locks.yarn_berry import read_berry_lock
    from control_plane.discover.node.locks.yarn_classic import HEADER, read_classic_lock

    if HEADER in files.text(manager.lock):
        return read_classic_lock(files, manager.lock, settings, members.values())
    return read_berry_lock(files, manager.lock, settings)
