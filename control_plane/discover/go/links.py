"""Finds the local modules from which each module of a build is made."""

import re
from collections.abc import Iterator

from control_plane.discover.go.builds import Build, Finder
from control_plane.discover.go.imports import Import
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

        # If they are not, a published module may raise them, and its requirements are not in the repository.
        self._are_versions_final = not build.workspace and all(
            manifest.lists_all_requirements for manifest in build.modules.values()
        )

    def of_requirements(self) -> Iterator[Link]:
        """Yield a link for each `require` that leads to a folder."""
        for folder, manifest in self._build.modules.items():
            for requirement in manifest.requirements:
                yield from self._links(Part(folder), requirement.module, requirement.at)
            if not manifest.lists_all_requirements and manifest.requirements:
                yield from self._of_all_replacements(Part(folder))

    def of_imports(self, imports: list[Import]) -> Iterator[Link]:
        """Yield a link for each import that a local module provides."""
        for one in imports:
            yield from self._links(one.user, self._build.provider(one.package), one.at)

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
                if is_local and module not in self._build.required_versions:
                    yield Link(user=user, used=Part(replacement.folder), at=replacement.at)

    def _links(self, user: Part, module: str, at: Location) -> Iterator[Link]:
        for folder in self._folders(module):
            if folder and not is_outside(folder):
                yield Link(user=user, used=Part(folder), at=at)

    def _folders(self, module: str) -> list[str]:
        if module in self._build.folders_by_module:
            return [self._build.folders_by_module[module]]
        replacements = self._build.replacements.get(module, [])
        versions = self._build.required_versions.get(module, set())
        if self._are_versions_final:
            exact = [one.folder for one in replacements if one.version in versions]
            return exact or [one.folder for one in replacements if not one.version]
        highest = max(map(_release, versions), default=())
        return [one.folder for one in replacements if not one.version or _release(one.version) >= highest]


def _release(version: str) -> tuple[int, ...]:
    """Return the first three numbers of a version."""
    return tuple(int(number) for number in re.findall(r"[0-9]{1,20}", version)[:3])
