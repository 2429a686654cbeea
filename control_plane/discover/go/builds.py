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
    def required_versions(self) -> dict[str, set[str]]:
        versions: dict[str, set[str]] = {}
        for manifest in self.modules.values():
            for requirement in manifest.requirements:
                versions.setdefault(requirement.module, set()).add(requirement.version)
        return versions

    def provider(self, package: str) -> str:
        """Return the module with the longest path that a package's starts with, or empty text if none is named."""
        module = package
        while module:
            if module in self.folders_by_module or module in self.required_versions or module in self.replacements:
                break
            module = module.rpartition("/")[0]
        return module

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
        workspaces = self._folders_with(WORKSPACE)
        builds = [self._workspace_build(folder) for folder in workspaces]
        outer_build = self._outer_build()
        if outer_build:
            return [outer_build, *builds]

        in_workspaces = set(workspaces)
        for folder in self._folders_with(MANIFEST):
            if in_workspaces.isdisjoint([folder, *folders_above(folder)]):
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

    def _outer_build(self) -> Build | None:
        """Return the build of the nearest go.work above the top, if it uses a module here."""
        if self._files.has(joined(self._top, WORKSPACE)):
            return None
        for folder in folders_above(self._top):
            if self._files.has(joined(folder, WORKSPACE)):
                build = self._workspace_build(folder)
                is_used = any(lies_in(used, self._top) for used in build.modules)
                return build if is_used else None
        return None

    def _workspace_build(self, folder: str) -> Build:
        workspace = read_manifest(self._files, folder, WORKSPACE)
        if not workspace.with_verb("use"):
            raise InputError(f"{workspace.path}: it uses no module")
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
