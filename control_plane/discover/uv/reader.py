"""Reads the members and links of uv's workspaces and projects."""

from collections.abc import Callable, Iterator
from functools import partial

from packaging.utils import canonicalize_name

from control_plane.discover.files import Files
from control_plane.discover.paths import joined, pattern_for
from control_plane.discover.protocol import Found, Package, Usage
from control_plane.discover.uv.lock import read_lock
from control_plane.discover.uv.lock_links import lock_links
from control_plane.discover.uv.manifest import MANIFEST, PYTEST_PLUGINS, Project
from control_plane.discover.uv.manifest_links import ManifestLinks
from control_plane.discover.uv.usage import read_usage
from control_plane.discover.uv.workspaces import Finder, Workspace
from control_plane.errors import InputError
from control_plane.model.discovery import DEV, ROOT, Link, Part, Source
from control_plane.model.location import Location

__all__ = ["MANIFEST", "read"]

_TEST_FOLDERS = ("tests", "test")


def read(files: Files, source: Source) -> Found:
    """Return the projects in a source's folder, with the links that their manifests and locks state."""
    finder = Finder(files, source.root)
    workspaces = finder.workspaces()
    packages = [_member(files, one, member) for one in workspaces for member in one.members.values()]
    if not packages:
        raise InputError(f"{joined(source.root, MANIFEST)}: no uv project was found here, or in a folder beneath")

    graph = _ProjectGraph(files, finder, workspaces)
    graph.add_manifests()
    graph.add_locks()
    graph.add_tests_at_roots()
    graph.add_pytest_plugins()
    return Found(
        packages=packages + graph.other_packages,
        links=list(graph.links),
        shared=_shared_files(files, workspaces),
        doubts=graph.doubts(),
    )


def _member(files: Files, workspace: Workspace, project: Project) -> Package:
    owns_folder = project is not workspace.root or not workspace.serves_all
    paths: tuple[str, ...] = ()
    if not owns_folder:
        paths = _paths_of_root(project)
    elif not workspace.serves_all and files.has(workspace.lock):
        paths = (f"!{pattern_for(workspace.lock)}",)  # As the project's own file, it would affect its users too.
    return Package(
        component=project.folder,
        folder=project.folder,
        name=project.name if project.is_readable else "",
        manifest=project.manifest,
        owns_folder=owns_folder,
        paths=paths,
    )


def _paths_of_root(project: Project) -> tuple[str, ...]:
    """Return the usual places of a project's code and tests. Whatever else lies at a root may serve every member."""
    module = canonicalize_name(project.name).replace("-", "_")
    folders = ["src", *_TEST_FOLDERS]
    files = []
    if module.isidentifier():
        folders.append(module)
        files.append(f"{module}.py")
    # With a wildcard, a pattern leaves out the members that lie in its folder.
    patterns = [f"{pattern_for(joined(project.folder, name))}/**" for name in folders]
    patterns += [pattern_for(joined(project.folder, name)) for name in files]
    return tuple(patterns)


def _shared_files(files: Files, workspaces: list[Workspace]) -> dict[str, Callable[[], Usage]]:
    shared: dict[str, Callable[[], Usage]] = {}
    for workspace in workspaces:
        usage = partial(read_usage, files, workspace)
        if files.has(workspace.lock):
            shared[workspace.lock] = usage
        if workspace.serves_all:
            shared[workspace.root.manifest] = usage
    return shared


class _ProjectGraph:
    """Gathers the links of some workspaces, and the local packages outside them to which those lead."""

    def __init__(self, files: Files, finder: Finder, workspaces: list[Workspace]) -> None:
        self.links: dict[Link, None] = {}
        self.other_packages: list[Package] = []
        self._files = files
        self._finder = finder
        self._workspaces = workspaces
        self._manifest_links = ManifestLinks(workspaces)
        self._projects = {folder: member for one in workspaces for folder, member in one.members.items()}
        self._known = set(self._projects)
        self._locked: set[str] = set()
        self._locked_parts: set[Part] = set()
        self._lock_doubts: list[str] = []

    def add_manifests(self) -> None:
        """Add the links that manifests state."""
        for workspace in self._workspaces:
            self._add(self._manifest_links.of_workspace(workspace))

    def add_locks(self) -> None:
        """Add the links that only locks state."""
        linked = {link.user.component for link in self.links}
        stated = set(self.links)
        for workspace in self._workspaces:
            if not self._files.has(workspace.lock) or not _may_reach_local_package(workspace, linked):
                continue
            try:
                lock = read_lock(self._files, workspace.lock)
            except InputError as error:
                self._lock_doubts.append(str(error))
                self._locked.update(workspace.members)
                continue
            self._locked.update(lock.folders.values())
            self._locked_parts.update(lock.local_parts().values())
            self._add(lock_links(lock, workspace.members, stated))

    def add_tests_at_roots(self) -> None:
        """Link a root project's tests to every member. They often test members that it does not require."""
        for workspace in self._workspaces:
            root = workspace.root
            if not root.name or not root.workspace or not self._has_tests(root.folder):
                continue
            parts = {Part(folder) for folder in workspace.members}
            for member in workspace.members.values():
                parts.update(need.user for need in member.needs)
            parts.update(part for part in self._locked_parts if part.component in workspace.members)
            parts = {part for part in parts if part.component != root.folder and part.name != DEV}
            at = Location(file=root.manifest, keys=("tool", "uv", "workspace", "members"))
            self._add(Link(user=Part(root.folder, DEV), used=part, at=at) for part in sorted(parts))

    def add_pytest_plugins(self) -> None:
        """Link the tests of all members to each that is a plug-in. pytest loads it from their shared environment."""
        for workspace in self._workspaces:
            for plugin in workspace.members.values():
                if plugin.is_pytest_plugin:
                    at = Location(file=plugin.manifest, keys=("project", "entry-points", PYTEST_PLUGINS))
                    users = [Part(folder, DEV) for folder in workspace.members]
                    self._add(Link(user=user, used=Part(plugin.folder), at=at) for user in users)

    def doubts(self) -> list[str]:
        """Return all that could not be read."""
        doubts = [*self._finder.doubts, *self._manifest_links.doubts, *self._lock_doubts]
        for folder, project in self._projects.items():
            if project.is_dynamic and project.name and folder not in self._locked:
                doubts.append(
                    f"{project.manifest}: its dependencies are dynamic, and no uv.lock lists them; "
                    "run `uv lock`, and commit the lock"
                )
        return list(dict.fromkeys(doubts))

    def _add(self, links: Iterator[Link]) -> None:
        """Add links, and those of each further local package to which they lead."""
        waiting = list(links)
        for link in waiting:
            folder = link.used.component
            if link.used in (link.user, Part(link.user.component)):
                continue
            self.links.setdefault(link)
            if folder not in self._known:
                self._known.add(folder)
                waiting += self._add_other_package(folder)

    def _add_other_package(self, folder: str) -> list[Link]:
        """Add a project or an archive that is no member, and return the links that its users inherit."""
        self.other_packages.append(
            Package(component=folder, folder=folder, is_member=False, owns_folder=folder != ROOT)
        )
        if not self._files.has(joined(folder, MANIFEST)):
            return []
        project = self._finder.project(folder)
        self._projects[folder] = project
        return list(self._manifest_links.of_other_project(project))

    def _has_tests(self, folder: str) -> bool:
        starts = tuple(f"{joined(folder, name)}/" for name in _TEST_FOLDERS)
        return any(path.startswith(starts) for path in self._files.paths)


def _may_reach_local_package(workspace: Workspace, linked: set[str]) -> bool:
    """Tell whether a lock may hold links. That of one project with no local source cannot, and is left unread."""
    root = workspace.root
    if root.workspace or root.is_dynamic or root.folder in linked:
        return True
    return any(source.path or source.workspace for sources in root.sources.values() for source in sources)
