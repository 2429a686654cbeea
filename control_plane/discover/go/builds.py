"""Finds the modules of a repository, and groups those that Go builds with one list of versions."""

import re
from dataclasses import dataclass
from functools import cached_property

from control_plane.discover.files import Files
from control_plane.discover.go.manifest import MANIFEST, WORKSPACE, Manifest, Replacement, read_manifest
from control_plane.discover.paths import folder_of, folders_above, is_outside, joined, lies_in
from control_plane.errors import InputError

_IGNORED_BY_GO = re.compile(r"(^|/)([._][^/]*|testdata|vendor|node_modules)/")


@dataclass(frozen=True, kw_only=True)
class Build:
    """The modules that a go.work uses, or one module that has no go.work above it."""

    modules: dict[str, Manifest]  # By folder.
    workspace: Manifest | None = None

    @cached_property
    def folders_by_module(self) -> dict[str, str]:
        return {manifest.module: folder for folder, manifest in self.modules.items()}

    @cached_property
    def replacements(self) -> dict[str, list[Replacement]]:
        """Return the replacements in force for each module. Those of a go.work override those of its modules."""
        replacements: dict[str, list[Replacement]] = {}
        for manifest in self.modules.values():
            for replacement in manifest.replacements:
                replacements.setdefault(replacement.module, []).append(replacement)
        for replacement in self.workspace.replacements if self.workspace else ():
            kept = [other for other in replacements.get(replacement.module, ()) if self._survives(other, replacement)]
            replacements[replacement.module] = [*kept, replacement]
        return replacements

    def _survives(self, replacement: Replacement, in_workspace: Replacement) -> bool:
        if replacement.at.file == in_workspace.at.file:
            return True
        return in_workspace.version not in ("", replacement.version)


class Finder:
    """Finds the builds in one folder of a repository, and notes each go.mod that it cannot read."""

    def __init__(self, files: Files, top: str) -> None:
        self.doubts: list[str] = []
        self._files = files
        self._top = top
        self._manifests: dict[str, Manifest] = {}

    def builds(self) -> list[Build]:
        """Return a build for each go.work, and one for each module that has none above it."""
        all_workspaces = {folder_of(path) for path in self._files.named(WORKSPACE)}
        workspaces = self._folders_with(WORKSPACE)
        if self._top not in all_workspaces:
            workspaces += [folder for folder in folders_above(self._top) if folder in all_workspaces][:1]

        builds = [self._workspace_build(folder) for folder in workspaces]
        for folder in self._folders_with(MANIFEST):
            if all_workspaces.isdisjoint([folder, *folders_above(folder)]):
                builds.append(Build(modules={folder: self.module(folder)}))
        return builds

    def module(self, folder: str) -> Manifest:
        """Return the go.mod in a folder. If it cannot be read, note a doubt and return one that says nothing."""
        if folder not in self._manifests:
            try:
                self._manifests[folder] = read_manifest(self._files, folder, MANIFEST)
            except InputError as error:
                self.doubts.append(str(error))
                self._manifests[folder] = Manifest(path=joined(folder, MANIFEST))
        return self._manifests[folder]

    def replacing_module(self, folder: str) -> Manifest:
        """Return the go.mod in a folder that replaces a module. The folder may be in a submodule, and show none."""
        path = joined(folder, MANIFEST)
        if not self._files.has(path):
            return Manifest(path=path)
        return self.module(folder)

    def _folders_with(self, name: str) -> list[str]:
        folders = []
        for path in self._files.named(name):
            if lies_in(path, self._top) and not is_ignored(path, self._top):
                folders.append(folder_of(path))
        return folders

    def _workspace_build(self, folder: str) -> Build:
        workspace = read_manifest(self._files, folder, WORKSPACE)
        modules = {}
        for statement in workspace.with_verb("use"):
            used = joined(folder, statement.words[0])
            if is_outside(used) or not self._files.has(joined(used, MANIFEST)):
                self.doubts.append(f"{workspace.path}: line {statement.line}: the repository has no go.mod there")
            else:
                modules[used] = self.module(used)
        return Build(modules=modules, workspace=workspace)


def is_ignored(path: str, folder: str) -> bool:
    """Tell whether a file lies, beneath a folder, where `./...` does not look."""
    return _IGNORED_BY_GO.search(path.removeprefix(f"{folder}/")) is not None
