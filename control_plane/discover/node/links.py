"""Finds what each member is built from inside the repository, by its manifest and by the lock."""

from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.discover.files import Files
from control_plane.discover.node.implied_links import implied_links
from control_plane.discover.node.manifest import MANIFEST, Manifest, read_manifest
from control_plane.discover.node.settings import Adjustment, Kind
from control_plane.discover.node.specifiers import Target, patch_files, target_of
from control_plane.discover.node.workspace import Workspace
from control_plane.discover.paths import is_outside, joined, lies_in
from control_plane.discover.protocol import Package
from control_plane.errors import InputError
from control_plane.model.discovery import Link, Part
from control_plane.model.graph import Graph
from control_plane.model.location import Location


@dataclass(frozen=True, kw_only=True)
class LocalGraph:
    """The links of a workspace, and the folders, archives and patches among them that are no members."""

    links: list[Link]
    others: list[Package]
    doubts: list[str]


def local_graph(files: Files, workspace: Workspace) -> LocalGraph:
    """Return the links of all members, and of each local package that those lead to."""
    finder = _Finder(workspace)
    links = []
    others: dict[str, Package] = {}
    doubts = []
    waiting = list(workspace.members.values())
    for manifest in waiting:
        for path, at in finder.paths_used_by(manifest).items():
            links += _links_to(path, manifest.folder, at, workspace, files)
            if path in workspace.members or path in others:
                continue
            holds_workspace = lies_in(workspace.root, path)
            others[path] = Package(component=path, folder=path, is_member=False, owns_folder=not holds_workspace)
            try:
                waiting.append(_manifest_if_any(files, path))
            except InputError as error:
                doubts.append(str(error))
    links += implied_links(workspace, links)
    return LocalGraph(links=links, others=list(others.values()), doubts=doubts)


def _manifest_if_any(files: Files, path: str) -> Manifest:
    if files.has(joined(path, MANIFEST)):
        return read_manifest(files, path)
    return Manifest(folder=path)


def _links_to(path: str, user: str, at: Location, workspace: Workspace, files: Files) -> list[Link]:
    """Link to a path, and to the member that holds it, since it may be what that member builds."""
    used = [path]
    holders = workspace.members_around(path)
    if holders and path not in workspace.members:
        holder = holders[0].folder
        is_committed = files.has(path) or files.has(joined(path, MANIFEST))
        # A member's fixtures often use each other, and that does not make them its users.
        if not (is_committed and lies_in(user, holder)):
            used.append(holder)
    return [Link(user=Part(user), used=Part(folder), at=at) for folder in used if folder != user]


class _Finder:
    """Finds the paths in the repository that a package depends on."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._root = workspace.root
        self._folders_by_name: dict[str, list[str]] = {}
        for member in workspace.members.values():
            self._folders_by_name.setdefault(member.name, []).append(member.folder)
        self._paths_beneath = _paths_beneath_locked_packages(workspace)

    def paths_used_by(self, manifest: Manifest) -> dict[str, Location]:
        """Return each path, with the line of the manifest that leads to it."""
        used: dict[str, Location] = {}
        for path, at in self._uses(manifest):
            if not is_outside(path):
                used.setdefault(path, at)
        return used

    def _uses(self, manifest: Manifest) -> Iterator[tuple[str, Location]]:
        edges = self._workspace.lock.projects.get(manifest.folder, ())
        locked_names = {edge.name for edge in edges}
        for dependency in manifest.dependencies:
            is_locked = dependency.name in locked_names
            for path in self._paths_meant(dependency.name, dependency.specifier, manifest.folder, is_locked=is_locked):
                yield path, dependency.at

        places = {dependency.name: dependency.at for dependency in manifest.dependencies}
        for edge in edges:
            for path in self._paths_beneath.get(edge.key, ()):
                yield path, places.get(edge.name) or Location(file=self._workspace.manager.lock)

        if manifest.folder == self._root:
            yield from self._uses_of_unknown_members()

    def _paths_meant(self, name: str, written: str, folder: str, *, is_locked: bool) -> list[str]:
        """Return the paths that a specifier means. A range means the member of that name unless the lock decides."""
        specifier = self._workspace.settings.specifier_meant(name, written)
        if specifier != written:
            folder = self._root
        target = target_of(name, specifier, folder=folder, root=self._root)
        paths = patch_files(specifier, folder=folder, root=self._root)
        if target.is_local or not is_locked:
            paths += self._paths_of(target)
        return paths

    def _paths_of(self, target: Target) -> list[str]:
        if target.path:
            return [target.path]
        return self._folders_by_name.get(target.name, []) if target.name else []

    def _uses_of_unknown_members(self) -> Iterator[tuple[str, Location]]:
        """Yield the paths that some member may use, though the lock does not say which. The root passes them to all."""
        workspace = self._workspace
        for key in workspace.lock.unclaimed:
            for path in self._paths_beneath.get(key, ()):
                yield path, Location(file=workspace.manager.lock)
        if workspace.unlocked_members:
            for adjustment in workspace.settings.adjustments:
                for path in self._paths_of_adjustment(adjustment):
                    yield path, adjustment.at

    def _paths_of_adjustment(self, adjustment: Adjustment) -> list[str]:
        specifiers = {}
        if adjustment.kind == Kind.OVERRIDE:
            specifiers = {adjustment.target: adjustment.value}
        elif adjustment.kind == Kind.EXTENSION:
            specifiers = adjustment.value.get("dependencies") or {}
        paths = list(adjustment.patch_files)
        for name, specifier in specifiers.items():
            paths += self._paths_meant(name, specifier, self._root, is_locked=False)
        return paths


def _paths_beneath_locked_packages(workspace: Workspace) -> dict[str, list[str]]:
    """Return, for each locked package, the folders, archives and patches that it or anything beneath it comes from."""
    packages = workspace.lock.packages
    keys_by_path: dict[str, list[str]] = {}
    for key, locked in packages.items():
        if locked.path:
            keys_by_path.setdefault(locked.path, []).append(key)
        for adjustment in workspace.settings.adjustments_of(locked.name, locked.version):
            for patch in adjustment.patch_files:
                keys_by_path.setdefault(patch, []).append(key)
    if not keys_by_path:
        return {}

    users = Graph({key: [edge.key for edge in locked.edges] for key, locked in packages.items()}).reversed()
    beneath: dict[str, list[str]] = {}
    for path, keys in keys_by_path.items():
        for key in users.closure(keys):
            beneath.setdefault(key, []).append(path)
    return beneath
