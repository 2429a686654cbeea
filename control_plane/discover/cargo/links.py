"""Finds the edges between local crates: by path, through a patch, and beneath a crate from elsewhere."""

from collections.abc import Iterable

from control_plane.discover.cargo.crate import Crate, Dependency
from control_plane.discover.cargo.lock import Lock, Locked
from control_plane.discover.cargo.workspace import Workspace
from control_plane.model.discovery import Link, Part
from control_plane.model.graph import Graph


def path_links(workspace: Workspace) -> list[Link]:
    """Return an edge for each path dependency."""
    links = []
    for crate in workspace.crates.values():
        for dependency in crate.dependencies:
            if dependency.folder is not None and dependency.folder in workspace.crates:
                links.append(Link(user=dependency.user, used=Part(dependency.folder), at=dependency.at))
    return links


def has_hidden_links(workspace: Workspace) -> bool:
    """Tell whether a crate whose manifest is not read could be built from a local one."""
    has_unread_crate = any(not crate.name for crate in workspace.crates.values())
    return has_unread_crate or bool(workspace.patches)


def hidden_links(workspace: Workspace, lock: Lock | None) -> list[Link]:
    """Return the edges that lead through a patch, or through a crate whose manifest is not read."""
    finder = _HiddenLinks(workspace, lock)
    return [link for crate in workspace.crates.values() for link in finder.of_crate(crate)]


class _HiddenLinks:
    def __init__(self, workspace: Workspace, lock: Lock | None) -> None:
        self._workspace = workspace
        self._lock = lock
        self._folders = workspace.folders_by_name()
        for patch in workspace.patches:  # One in a submodule is known by no other name.
            self._folders.setdefault(patch.name, [patch.folder])
        self._folders_beneath: dict[Locked, list[str]] = {}
        if lock:
            self._note_folders_beneath(lock)

    def of_crate(self, crate: Crate) -> list[Link]:
        locked_by_name: dict[str, list[Locked]] = {}
        for package in self._lock.used_by_local(crate.name) if self._lock else []:
            locked_by_name.setdefault(package.name, []).append(package)

        links = []
        for dependency in crate.dependencies:
            if self._is_read(dependency.folder):
                continue
            if dependency.name in locked_by_name:
                links += self._locked_links(dependency, locked_by_name[dependency.name])
            else:
                links += self._possible_links(dependency)
        return [link for link in links if link.used != link.user and link.used.component in self._workspace.crates]

    def _locked_links(self, dependency: Dependency, packages: Iterable[Locked]) -> list[Link]:
        folders = {folder for package in packages for folder in self._folders_beneath.get(package, [])}
        return [Link(user=dependency.user, used=Part(folder), at=dependency.at) for folder in sorted(folders)]

    def _possible_links(self, dependency: Dependency) -> list[Link]:
        """Return an edge to every patch. Without the lock, any of them could lie beneath a crate from elsewhere."""
        links = []
        for patch in self._workspace.patches:
            at = dependency.at if patch.name == dependency.name else patch.at
            links.append(Link(user=dependency.user, used=Part(patch.folder), at=at))
        return links

    def _note_folders_beneath(self, lock: Lock) -> None:
        """Note the nearest local crates at or beneath each locked package. Those have edges of their own."""
        onward = {package: uses for package, uses in lock.uses.items() if not self._is_read_package(package)}
        users = Graph(onward).reversed()
        for name, folders in self._folders.items():
            for package in users.closure(lock.local_packages(name)):
                self._folders_beneath.setdefault(package, []).extend(folders)

    def _is_read_package(self, package: Locked) -> bool:
        return not package.source and any(map(self._is_read, self._folders.get(package.name, [])))

    def _is_read(self, folder: str | None) -> bool:
        if folder is None or folder not in self._workspace.crates:
            return False
        return bool(self._workspace.crates[folder].name)
