"""Finds a workspace's members, and the other local crates that they are built from."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.discover.cargo.crate import Crate, crate_from, folder_named_by
from control_plane.discover.cargo.manifest import MANIFEST, Manifest, Requirement, manifest_in, read_manifest
from control_plane.discover.cargo.membership import WorkspaceRoot
from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, folders_above, is_outside, joined, lies_in
from control_plane.discover.submodules import submodules
from control_plane.errors import InputError
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import Location


@dataclass(frozen=True, kw_only=True)
class Patch:
    """A folder that `[patch]` or `[replace]` puts in the place of a published crate."""

    name: str
    folder: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Workspace:
    folder: str
    crates: Mapping[str, Crate]  # By folder.
    patches: list[Patch]
    doubts: list[str]

    def folders_by_name(self) -> dict[str, list[str]]:
        """Return the folders of the crates that have each name. Only members' names must differ."""
        folders: dict[str, list[str]] = {}
        for crate in self.crates.values():
            folders.setdefault(crate.name, []).append(crate.folder)
        return folders


def read_workspace(files: Files, folder: str) -> Workspace:
    """Read the workspace whose root manifest is in a folder. A lone package counts as a workspace of one."""
    return _Search(files, folder).run()


class _Search:
    """Follows path dependencies from the listed members, as Cargo does, and opens no other manifest."""

    def __init__(self, files: Files, folder: str) -> None:
        self._files = files
        self._folder = folder
        self._manifest = read_manifest(files, folder)
        self._roots: dict[str, WorkspaceRoot | None] = {}
        self._root = self._root_in(folder)
        self._submodules = submodules(files)
        self._crates: dict[str, Crate] = {}
        self._doubts: list[str] = []

    def run(self) -> Workspace:
        waiting = deque(self._listed_members())
        while waiting:
            crate = self._add(waiting.popleft(), is_member=True)
            waiting += [folder for folder in _used_folders(crate) if self._becomes_member(folder)]

        patches = _patches(self._manifest, self._folder)
        waiting += [patch.folder for patch in patches]
        for member in self._crates.values():
            waiting += _used_folders(member)
        while waiting:
            waiting += _used_folders(self._add(waiting.popleft(), is_member=False))

        if not any(crate.is_member for crate in self._crates.values()):
            raise InputError(f"{manifest_in(self._folder)}: it has no [package], and no member in this repository")
        return Workspace(folder=self._folder, crates=self._crates, patches=patches, doubts=self._doubts)

    def _listed_members(self) -> list[str]:
        folders = [self._folder] if self._manifest.package else []
        if self._root:
            candidates = [folder_of(path) for path in self._files.named(MANIFEST)]
            listed = self._root.listed([*candidates, *sorted(self._submodules)])
            folders += [folder for folder in listed if folder != self._folder]
            self._doubt_globs_in_submodules(self._root)
        return folders

    def _doubt_globs_in_submodules(self, root: WorkspaceRoot) -> None:
        for entry in root.table.members:
            pattern = joined(root.folder, entry)
            if "*" in entry and not is_outside(pattern) and self._submodule_holding(pattern):
                self._doubts.append(f"{manifest_in(root.folder)}: the members {entry} lie in a submodule")

    def _becomes_member(self, folder: str) -> bool:
        """Tell whether a member's path dependency is a member too."""
        if self._root is None or folder in self._crates or self._root.excludes(folder):
            return False
        if lies_in(folder, self._folder):
            return True
        try:
            workspace = self._workspace_of(folder, read_manifest(self._files, folder))
        except InputError:
            return False  # It is read again as a crate that is no member, and the cause is given then.
        return workspace is self._root

    def _add(self, folder: str, *, is_member: bool) -> Crate | None:
        """Read the crate of a folder and return it, unless it is known already or cannot be read."""
        if folder in self._crates or is_outside(folder):
            return None
        unread = Crate(folder=folder, is_member=is_member)
        submodule = self._submodule_holding(folder)
        if submodule:
            self._crates[folder] = unread
            if is_member:
                self._doubts.append(f"{manifest_in(folder)}: it lies in the submodule {submodule}, which is not read")
            return None
        try:
            manifest = read_manifest(self._files, folder)
            workspace = self._workspace_of(folder, manifest)
            self._crates[folder] = crate_from(manifest, folder, workspace, is_member=is_member)
        except InputError as error:
            self._crates[folder] = unread
            self._doubts.append(str(error))
        return self._crates[folder]

    def _submodule_holding(self, folder: str) -> str | None:
        holders = [folder, *folders_above(folder)]
        return next((holder for holder in holders if holder in self._submodules), None)

    def _workspace_of(self, folder: str, manifest: Manifest) -> WorkspaceRoot | None:
        """Return the workspace from which a crate inherits: its own, the one that it names, or the nearest above."""
        if manifest.workspace:
            return self._root_in(folder)
        if manifest.package and manifest.package.workspace is not None:
            return self._root_in(joined(folder, manifest.package.workspace))
        for above in folders_above(folder):
            root = self._root_in(above)
            if root and not root.excludes(folder):
                return root
        return None

    def _root_in(self, folder: str) -> WorkspaceRoot | None:
        if folder not in self._roots:
            has_manifest = self._files.has(manifest_in(folder))
            table = read_manifest(self._files, folder).workspace if has_manifest else None
            self._roots[folder] = WorkspaceRoot(folder=folder, table=table) if table else None
        return self._roots[folder]


def _used_folders(crate: Crate | None) -> list[str]:
    if crate is None:
        return []
    return [dependency.folder for dependency in crate.dependencies if dependency.folder is not None]


def _patches(manifest: Manifest, root: str) -> list[Patch]:
    """Return the patches that name a folder. Only those of the root manifest count."""
    entries: list[tuple[KeyPath, str, Requirement]] = []
    patches = []
    for source, table in manifest.patch.items():
        for key, requirement in table.items():
            entries.append((("patch", source, key), requirement.package or key, requirement))
    for specification, requirement in manifest.replace.items():
        entries.append((("replace", specification), _name_in(specification), requirement))
    for keys, name, requirement in entries:
        at = Location(file=manifest_in(root), keys=keys)
        folder = folder_named_by(requirement, root, at)
        if folder is not None:
            patches.append(Patch(name=name, folder=folder, at=at))
    return patches


def _name_in(specification: str) -> str:
    """Return the crate's name from `name:1.0.0`, `name@1.0.0`, `URL#name@1.0.0` or `URL/name#1.0.0`."""
    url, _, fragment = specification.rpartition("#")
    if fragment[:1].isdigit():
        return url.rpartition("/")[2]
    return re.split("[:@]", fragment)[0]
