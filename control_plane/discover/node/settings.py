"""Sorts the keys of a workspace's root files by the members that each can change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.manager import PNPM_WORKSPACE, YARN_SETTINGS, Tool
from control_plane.discover.node.manifest import MANIFEST, MAY_BE_BLANK, DependencyTables, Specifiers, Table
from control_plane.discover.node.specifiers import patch_files, patched_package, split_name
from control_plane.discover.paths import joined
from control_plane.model.base import parse
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import Location

DEFAULT_CATALOG = "default"
# These only describe the root package.
_DESCRIPTIVE_KEYS = {
    *("author", "bugs", "contributors", "description", "funding"),
    *("homepage", "keywords", "license", "maintainers", "repository"),
}
_PNPM_PARENT = re.compile(r"(?<=[^ |@])>")  # It parts `parent>child`, and is no operator of a range.
_YARN_STEP = re.compile(r"(?:@[^/]+/)?[^/@]+(?:@[^/]*)?")
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")


class Kind(Enum):
    """What an adjustment does to a package."""

    OVERRIDE = auto()
    PATCH = auto()
    EXTENSION = auto()


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """An entry of the root that alters one package wherever it is used, or what lies beneath that package."""

    kind: Kind
    steps: tuple[str, ...]  # The packages that its key names, from the outermost. Each may end in `@` and a range.
    value: Any
    patch_files: tuple[str, ...] = ()
    at: Location

    @property
    def package(self) -> str:
        """Return the outermost package's name. Whatever the entry changes is reached through that package."""
        return split_name(self.steps[0])[0]

    @property
    def target(self) -> str:
        """Return the name of the package that the value is about."""
        return split_name(self.steps[-1])[0]

    def may_alter(self, version: str) -> bool:
        """Tell whether it may bear on this version of its package. Any range may."""
        selector = self.steps[0]
        if self.kind == Kind.OVERRIDE and len(self.steps) == 1:
            if self.value == version:
                return False
            if self.patch_files:
                selector = patched_package(self.value)
        selected = split_name(selector)[1].removeprefix("npm:")
        return not version or selected == version or not _EXACT_VERSION.fullmatch(selected)


@dataclass(kw_only=True)
class Settings:
    """What the root's files say, apart from the list of members."""

    paths: list[str] = field(default_factory=list)
    catalogs: dict[tuple[str, str], str] = field(default_factory=dict)  # Each specifier, by catalog and package.
    adjustments: list[Adjustment] = field(default_factory=list)
    for_root: dict[Location, Any] = field(default_factory=dict)  # The keys that no other member depends on.
    for_all: dict[Location, Any] = field(default_factory=dict)

    def adjustments_of(self, name: str, version: str) -> list[Adjustment]:
        """Return the adjustments that may bear on a package. Its version is empty if it is a folder."""
        return [own for own in self._adjustments_by_package.get(name, ()) if own.may_alter(version)]

    @cached_property
    def _adjustments_by_package(self) -> dict[str, list[Adjustment]]:
        by_package: dict[str, list[Adjustment]] = {}
        for adjustment in self.adjustments:
            by_package.setdefault(adjustment.package, []).append(adjustment)
        return by_package

    def specifier_meant(self, name: str, specifier: str) -> str:
        """Return what a `catalog:` specifier stands for, and any other as it is."""
        return self.catalogs.get((catalog_named_by(specifier), name), specifier)


class _Narrowing(Shape):
    """The keys that may affect fewer than all members."""

    catalog: Specifiers = {}
    catalogs: Annotated[dict[str, Specifiers], MAY_BE_BLANK] = {}
    overrides: Table = {}
    resolutions: Specifiers = {}
    patchedDependencies: Specifiers = {}
    packageExtensions: Annotated[dict[str, Annotated[DependencyTables, MAY_BE_BLANK]], MAY_BE_BLANK] = {}


def catalog_named_by(specifier: str) -> str:
    """Return the catalog that a specifier refers to, or empty text."""
    if not specifier.startswith("catalog:"):
        return ""
    return specifier.removeprefix("catalog:").strip() or DEFAULT_CATALOG


def read_settings(files: Files, root: str, tool: Tool) -> Settings:
    """Return the settings of the root's manifest, and of the package manager's own file."""
    reader = _SettingsReader(root)
    manifest = joined(root, MANIFEST)
    if files.has(manifest):
        reader.read_file(manifest, files.json(manifest))
    own_name = {Tool.PNPM: PNPM_WORKSPACE, Tool.YARN: YARN_SETTINGS}.get(tool)
    if own_name and files.has(joined(root, own_name)):
        own_file = joined(root, own_name)
        reader.read_file(own_file, files.yaml(own_file) or {})
    return reader.settings


class _SettingsReader:
    def __init__(self, root: str) -> None:
        self._root = root
        self.settings = Settings()

    def read_file(self, path: str, data: Any) -> None:
        self.settings.paths.append(path)
        self._read_table(data, Location(file=path))

    def _read_table(self, table: Any, at: Location) -> None:
        narrowing = parse(_Narrowing, table, str(at) if at.keys else at.file)
        self._read_catalogs({DEFAULT_CATALOG: narrowing.catalog})
        self._read_catalogs(narrowing.catalogs)
        self._read_adjustments(narrowing, table, at)
        for key, value in table.items():
            place = at.child(key)
            if key in _Narrowing.model_fields:
                self.settings.for_root[place] = value  # The root's install shows whether the lock still fits.
            elif place.keys in (("pnpm",), ("workspaces",)) and isinstance(value, dict):
                self._read_table(value, place)
            elif self._is_for_root(place):
                self.settings.for_root[place] = value
            else:
                self.settings.for_all[place] = value

    def _is_for_root(self, place: Location) -> bool:
        """Tell whether a key only describes the root, or lists the members. A new member counts as changed anyway."""
        if place.file == joined(self._root, MANIFEST):
            member_lists: list[KeyPath] = [("workspaces",), ("workspaces", "packages")]
            return place.keys in member_lists or place.keys[0] in _DESCRIPTIVE_KEYS
        return place.keys == ("packages",)

    def _read_catalogs(self, catalogs: Mapping[str, Mapping[str, str]]) -> None:
        for catalog, specifiers in catalogs.items():
            for name, specifier in specifiers.items():
                self.settings.catalogs[catalog, name] = specifier

    def _read_adjustments(self, narrowing: _Narrowing, table: Any, at: Location) -> None:
        for key, value in narrowing.overrides.items():
            self._read_override(tuple(_PNPM_PARENT.split(key)), value, at.child("overrides", key))
        for key, specifier in narrowing.resolutions.items():
            self._read_override(_resolution_steps(key), specifier, at.child("resolutions", key))
        for key, file in narrowing.patchedDependencies.items():
            patch = Adjustment(
                kind=Kind.PATCH,
                steps=(key,),
                value=file,
                patch_files=(joined(self._root, file),),
                at=at.child("patchedDependencies", key),
            )
            self.settings.adjustments.append(patch)
        for key in narrowing.packageExtensions:
            value = table["packageExtensions"][key] or {}
            extension = Adjustment(
                kind=Kind.EXTENSION, steps=(key,), value=value, at=at.child("packageExtensions", key)
            )
            self.settings.adjustments.append(extension)

    def _read_override(self, steps: tuple[str, ...], value: Any, at: Location) -> None:
        if isinstance(value, dict):  # npm nests what lies beneath a package, and calls the package itself ".".
            for key, inner in value.items():
                inner_steps = steps if key == "." else (*steps, key)
                self._read_override(inner_steps, inner, at.child(key))
            return
        specifier = str(value)
        patches = patch_files(specifier, folder=self._root, root=self._root)
        override = Adjustment(kind=Kind.OVERRIDE, steps=steps, value=specifier, patch_files=tuple(patches), at=at)
        self.settings.adjustments.append(override)


def _resolution_steps(key: str) -> tuple[str, ...]:
    """Return the packages in a key of `resolutions`. Yarn parts them with `/`, and pnpm with `>`."""
    steps = _PNPM_PARENT.split(key)
    if len(steps) == 1:
        steps = [step for step in _YARN_STEP.findall(key) if "*" not in split_name(step)[0]]
    return tuple(steps) or (key,)
