"""Says what each member takes from its workspace's lock and root manifest, which are judged together."""

from collections import Counter
from typing import Any

from packaging.utils import canonicalize_name

from control_plane.discover.files import Files
from control_plane.discover.protocol import EVERY_MEMBER, Item, Usage
from control_plane.discover.uv.lock import Edge, Lock, Node, read_lock
from control_plane.discover.uv.settings import Settings, lock_settings, root_settings
from control_plane.discover.uv.workspaces import Workspace
from control_plane.model.discovery import DEV, Part

# The keys of a locked package that are compared as edges, or do not bear on what is installed.
_NOT_CONTENT = {"dependencies", "optional-dependencies", "dev-dependencies", "dependency-groups", "resolution-markers"}
_NOT_CONTENT_OF_FILES = {"size", "upload-time", "upload_time"}


def read_usage(files: Files, workspace: Workspace) -> Usage:
    """Return what the members take from the lock, and from the root manifest if that serves them all."""
    usage = _UsageBuilder(workspace)
    settings = Settings()
    if workspace.serves_all:
        root_settings(files.toml(workspace.root.manifest), workspace.root.folder, settings)
    lock = None
    if files.has(workspace.lock):
        lock = read_lock(files, workspace.lock)
        lock_settings(lock, settings)
        usage.add_lock(lock, settings)
    usage.add_settings(settings, lock)
    return Usage(items=usage.items, users=usage.users)


class _UsageBuilder:
    def __init__(self, workspace: Workspace) -> None:
        self.items: dict[str, Item] = {}
        self.users: dict[Part, set[str]] = {}
        self._workspace = workspace
        self._labels: list[str] = []
        self._members: dict[int, str] = {}  # The folder of each locked package that is a member.

    def add_lock(self, lock: Lock, settings: Settings) -> None:
        """Add an item for each node of the lock."""
        self._labels = lock.labels()
        self._members = {place: folder for place, folder in lock.folders.items() if folder in self._workspace.members}
        for node, edges in lock.edges.items():
            if node.package in self._members:
                self._add_member_node(lock, node, edges)
            else:
                self._add_other_node(lock, node, edges, settings)

        for node in lock.edges:
            if lock.packages[node.package].name in settings.tools and node.package not in self._members:
                self._give(EVERY_MEMBER, self._name(node))
        for place, folder in self._members.items():
            name = f"the locked entry of {lock.packages[place].name}"
            self.items[name] = Item(content=_content(lock.data["package"][place]))
            self._give(Part(folder, DEV), name)

    def add_settings(self, settings: Settings, lock: Lock | None) -> None:
        """Add an item for each setting. One for a package goes to those that reach it, or else to every member."""
        for part, contents in settings.by_part.items():
            for name, content in contents.items():
                self.items[name] = Item(content=content)
                self._give(part, name)

        users: dict[str, list[Part]] = {}
        for member in self._workspace.members.values():
            for need in member.needs:
                users.setdefault(need.name, []).append(need.user)

        for package, entries in settings.by_package.items():
            parts = users.get(package, [])
            is_locked = lock is not None and package in lock.places
            is_member = package in self._workspace.folders_by_name
            if package in settings.tools or not (is_locked or is_member):
                parts = [EVERY_MEMBER]
            elif is_member and not parts:
                parts = [Part(self._workspace.folders_by_name[package])]
            for name, entry in entries.items():
                self.items[name] = Item(content=entry)
                for part in parts:
                    self._give(part, name)

    def _add_member_node(self, lock: Lock, node: Node, edges: list[Edge]) -> None:
        if not edges:
            return
        folder = self._members[node.package]
        name = f"the list of requirements of {_with_part(lock.packages[node.package].name, node.part)}"
        self.items[name] = Item(content=self._edge_content(lock, edges))
        user = Part(folder, node.part)
        if user == Part(self._workspace.root.folder, DEV):
            user = EVERY_MEMBER  # The root's groups hold the tools of every member.
        self._give(user, name, *self._uses(edges))

    def _add_other_node(self, lock: Lock, node: Node, edges: list[Edge], settings: Settings) -> None:
        uses = self._uses(edges)
        content: list[object] = [self._edge_content(lock, edges)]
        if not node.part:
            uses.update(settings.by_package.get(lock.packages[node.package].name, ()))
            entry = _content(lock.data["package"][node.package])
            entry.pop("metadata", None)  # It also lists the groups and extras that nobody here asks for.
            content.append(entry)
        self.items[self._name(node)] = Item(content=content, uses=frozenset(uses))

    def _edge_content(self, lock: Lock, edges: list[Edge]) -> frozenset[tuple[str, ...]]:
        """Return when each package is required. A version is told only to say which of several a marker selects."""
        ends = {edge.end.package for edge in edges}
        versions = Counter(lock.packages[place].name for place in ends)
        content = set()
        for edge in edges:
            name = lock.packages[edge.end.package].name
            if versions[name] > 1:
                name = self._labels[edge.end.package]
            content.add((name, edge.end.part, edge.group, edge.marker))
        return frozenset(content)

    def _uses(self, edges: list[Edge]) -> set[str]:
        return {self._name(edge.end) for edge in edges if edge.end.package not in self._members}

    def _name(self, node: Node) -> str:
        name, space, rest = self._labels[node.package].partition(" ")
        return _with_part(name, node.part) + space + rest

    def _give(self, part: Part, *names: str) -> None:
        if not self._workspace.serves_all:
            # Those who use a project that stands alone have locks of their own.
            part = Part(self._workspace.root.folder, DEV)
        self.users.setdefault(part, set()).update(names)


def _with_part(name: str, part: str) -> str:
    if part == DEV:
        return f"{name} {DEV}"
    if part:
        return f"{name}[{canonicalize_name(part)}]"
    return name


def _content(entry: dict[str, Any]) -> dict[str, object]:
    """Return what a locked package says about itself, with its checksums."""
    content = {key: value for key, value in entry.items() if key not in _NOT_CONTENT}
    if "sdist" in content:
        content["sdist"] = _file_content(content["sdist"])
    if isinstance(content.get("wheels"), list):
        content["wheels"] = sorted(_file_content(wheel) for wheel in content["wheels"])
    return content


def _file_content(file: object) -> str:
    if not isinstance(file, dict):
        return repr(file)
    return repr(sorted((key, value) for key, value in file.items() if key not in _NOT_CONTENT_OF_FILES))
