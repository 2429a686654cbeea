"""Says what each member takes from the root's manifest, the package manager's settings and the lock."""

from collections.abc import Iterable

from control_plane.discover.node.locks.model import Edge
from control_plane.discover.node.manifest import Manifest
from control_plane.discover.node.settings import Adjustment, catalog_named_by
from control_plane.discover.node.workspace import Workspace
from control_plane.discover.protocol import EVERY_MEMBER, Item, Usage
from control_plane.model.discovery import DEV, Part
from control_plane.model.location import Location


def usage_of(workspace: Workspace) -> Usage:
    """Return the usage of all shared files at once. What the root depends on, every member does."""
    builder = _Builder(workspace)
    users: dict[Part, set[str]] = {}
    for folder, edges in workspace.lock.projects.items():
        users[Part(folder)] = builder.locked(edges)
    for folder, member in workspace.members.items():
        users[Part(folder)] = users.get(Part(folder), set()) | builder.written_for(member)
    users[EVERY_MEMBER] = users.pop(Part(workspace.root)) | builder.for_all()
    users[Part(workspace.root, DEV)] = builder.for_root()
    builder.add_locked_packages()
    return Usage(items=builder.items, users=users)


class _Builder:
    """Makes the items. Each method that returns names has added the items of those names."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.settings
        self._lock = workspace.lock
        self.items: dict[str, Item] = {}

    def add_locked_packages(self) -> None:
        for key, locked in self._lock.packages.items():
            adjustments = self._settings.adjustments_of(locked.name, locked.version)
            uses = self.locked(locked.edges) | self._adjustments(adjustments)
            self.items[key] = Item(content=locked.content, uses=frozenset(uses))

    def locked(self, edges: Iterable[Edge]) -> set[str]:
        """Return the items for some edges. An alias is an item too, so that swapping two is a change."""
        names = set()
        for edge in edges:
            if edge.name == self._lock.packages[edge.key].name:
                names.add(edge.key)
            else:
                names.add(self._add(f"{edge.key} as {edge.name}", None, uses=[edge.key]))
        return names

    def written_for(self, member: Manifest) -> set[str]:
        """Return the root's entries that bear on a member, whatever the lock says."""
        names = self._adjustments(self._settings.adjustments_of(member.name, ""))
        for dependency in member.dependencies:
            names |= self._catalog_entry(dependency.name, dependency.specifier)
        return names

    def for_all(self) -> set[str]:
        # As text, a value keeps the order of its keys, which has a meaning in `exports` and elsewhere.
        names = {self._key(at, repr(value)) for at, value in self._settings.for_all.items()}
        for key, value in self._lock.for_all.items():
            names.add(self._add(f"{key} of the lock", value))
        names.update(self._lock.unclaimed)
        if self._workspace.unlocked_members:
            names |= self._adjustments(self._settings.adjustments)
        return names

    def for_root(self) -> set[str]:
        names = {self._key(at, value) for at, value in self._settings.for_root.items()}
        names.add(self._add("the lock's copy of the manifests", self._lock.for_root))
        return names

    def _adjustments(self, adjustments: Iterable[Adjustment]) -> set[str]:
        names = set()
        for adjustment in adjustments:
            entries = self._catalog_entry(adjustment.target, str(adjustment.value))
            names.add(self._key(adjustment.at, adjustment.value, uses=entries))
        return names

    def _catalog_entry(self, name: str, specifier: str) -> set[str]:
        catalog = catalog_named_by(specifier)
        if not catalog:
            return set()
        return {self._add(f"{name} of the catalog {catalog}", self._settings.catalogs.get((catalog, name)))}

    def _key(self, at: Location, value: object, uses: Iterable[str] = ()) -> str:
        return self._add(f"{at.dotted_keys} of {at.file}", value, uses)

    def _add(self, name: str, content: object, uses: Iterable[str] = ()) -> str:
        self.items[name] = Item(content=content, uses=frozenset(uses))
        return name
