"""Finds the local modules from which each module of a build is made."""

from collections.abc import Iterator

from control_plane.discover.go.builds import Build, Finder
from control_plane.discover.go.imports import Import, providers
from control_plane.discover.go.manifest import Manifest
from control_plane.discover.paths import is_outside
from control_plane.model.discovery import Link, Part
from control_plane.model.location import Location


class BuildLinks:
    """The links of one build."""

    def __init__(self, build: Build, finder: Finder) -> None:
        self._build = build
        self.replacing: dict[str, Manifest] = {}  # Each further local module that a replacement names, by folder.
        for replacements in build.replacements.values():
            for replacement in replacements:
                folder = replacement.folder
                if folder and folder not in build.modules and not is_outside(folder):
                    self.replacing[folder] = finder.replacing_module(folder)

        # Go selects the highest version that the build requires, and that one decides which replacement holds.
        self._versions: dict[str, set[str]] = {}
        for manifest in build.modules.values():
            for requirement in manifest.requirements:
                self._versions.setdefault(requirement.module, set()).add(requirement.version)

    def of_requirements(self) -> Iterator[Link]:
        """Yield a link for each `require` that leads to a folder."""
        for folder, manifest in self._build.modules.items():
            for requirement in manifest.requirements:
                yield from self._links(Part(folder), requirement.module, requirement.at)
            if not manifest.lists_all_requirements and manifest.requirements:
                yield from self._of_all_replacements(Part(folder))

    def of_imports(self, imports: list[Import]) -> Iterator[Link]:
        """Yield a link for each import that a local module provides."""
        modules = {*self._build.folders_by_module, *self._versions, *self._build.replacements}
        for one in imports:
            for module in providers(one.package, modules)[:1]:
                yield from self._links(one.user, module, one.at)

    def of_replacing_modules(self) -> Iterator[Link]:
        """Yield the links that a workspace gives to the modules which its replacements name."""
        for folder, manifest in self.replacing.items():
            for requirement in manifest.requirements:
                yield from self._links(Part(folder), requirement.module, requirement.at)

    def _of_all_replacements(self, user: Part) -> Iterator[Link]:
        """Yield a link for each replacement, since a requirement that is not listed may lead to it."""
        for module, replacements in self._build.replacements.items():
            for replacement in replacements:
                is_local = replacement.folder in self.replacing or replacement.folder in self._build.modules
                if is_local and module not in self._versions:
                    yield Link(user=user, used=Part(replacement.folder), at=replacement.at)

    def _links(self, user: Part, module: str, at: Location) -> Iterator[Link]:
        for folder in self._folders(module):
            if folder and not is_outside(folder):
                yield Link(user=user, used=Part(folder), at=at)

    def _folders(self, module: str) -> list[str]:
        if module in self._build.folders_by_module:
            return [self._build.folders_by_module[module]]
        replacements = self._build.replacements.get(module, [])
        if module not in self._versions:
            return [replacement.folder for replacement in replacements]

        folders = []
        for version in sorted(self._versions[module]):
            exact = [replacement.folder for replacement in replacements if replacement.version == version]
            general = [replacement.folder for replacement in replacements if not replacement.version]
            folders += exact or general
        return folders
