"""Reads one local crate, with what it inherits from its workspace."""

from dataclasses import dataclass

from control_plane.discover.cargo.manifest import (
    DEV_TABLES,
    Manifest,
    PackageTable,
    Requirement,
    is_inherited,
    manifest_in,
)
from control_plane.discover.cargo.membership import WorkspaceRoot
from control_plane.discover.paths import folder_of, is_outside, joined, lies_in
from control_plane.errors import InputError
from control_plane.model.discovery import DEV, Part
from control_plane.model.location import Location

_KEYS_THAT_NAME_FILES = ("readme", "license-file", "build")


@dataclass(frozen=True, kw_only=True)
class Dependency:
    user: Part
    name: str  # The crate's real name.
    folder: str | None  # None if it comes from a registry or from git.
    inherited_key: str  # Its key in `workspace.dependencies`, if it is taken from there.
    at: Location


@dataclass(frozen=True, kw_only=True)
class Crate:
    folder: str
    name: str = ""  # Empty if its manifest could not be read.
    is_member: bool
    dependencies: tuple[Dependency, ...] = ()
    workspace: str | None = None  # The folder of the workspace from which it can inherit.
    inherited_keys: tuple[str, ...] = ()  # Of `workspace.package`.
    inherits_lints: bool = False
    places: tuple[str, ...] = ()  # The files and folders that its manifest names, which may lie outside its folder.


def crate_from(manifest: Manifest, folder: str, workspace: WorkspaceRoot | None, *, is_member: bool) -> Crate:
    """Return the crate that the manifest of a folder describes."""
    if manifest.package is None:
        raise InputError(f"{manifest_in(folder)}: it has no [package] table")
    dependencies = []
    for keys, requirement in manifest.requirements():
        is_dev = keys[-2] in DEV_TABLES
        if is_dev and not is_member:
            continue  # Cargo builds the tests of members only.
        user = Part(folder, DEV if is_dev else "")
        at = Location(file=manifest_in(folder), keys=keys)
        dependencies.append(_dependency(user, requirement, workspace, at))
    return Crate(
        folder=folder,
        name=manifest.package.name,
        is_member=is_member,
        dependencies=tuple(dependencies),
        workspace=workspace.folder if workspace else None,
        inherited_keys=tuple(manifest.package.inherited_keys()),
        inherits_lints=is_inherited(manifest.lints),
        places=(*_named_files(manifest.package, folder, workspace), *_source_places(manifest, folder, workspace)),
    )


def _dependency(user: Part, requirement: Requirement, workspace: WorkspaceRoot | None, at: Location) -> Dependency:
    key = str(at.keys[-1])
    start = user.component
    inherited_key = ""
    if requirement.workspace:
        if workspace is None or key not in workspace.table.dependencies:
            raise InputError(f"{at}: it is inherited, but [workspace.dependencies] does not have it")
        requirement = workspace.table.dependencies[key]
        start = workspace.folder
        inherited_key = key
    folder = folder_named_by(requirement, start, at)
    return Dependency(user=user, name=requirement.package or key, folder=folder, inherited_key=inherited_key, at=at)


def folder_named_by(requirement: Requirement, start: str, at: Location) -> str | None:
    """Return the folder of a path dependency, or None for any other. `start` is the folder of its manifest."""
    if requirement.path is None:
        return None
    if requirement.base:
        raise InputError(f"{at}: its path starts from a `base`, which only Cargo's configuration gives")
    return joined(start, requirement.path)


def _named_files(package: PackageTable, folder: str, workspace: WorkspaceRoot | None) -> list[str]:
    """Return the README, the licence and the build scripts that a package names."""
    paths = []
    for key in _KEYS_THAT_NAME_FILES:
        value = package.other_keys.get(key)
        start = folder
        if workspace and is_inherited(value):
            value = workspace.table.package.get(key)
            start = workspace.folder
        if key == "readme" and value is True:
            value = "README.md"
        names = value if isinstance(value, list) else [value]
        paths += [joined(start, name) for name in names if isinstance(name, str)]
    return [path for path in paths if not is_outside(path)]


def _source_places(manifest: Manifest, folder: str, workspace: WorkspaceRoot | None) -> list[str]:
    """Return where the named targets lie. A target's modules lie beside its file, so it takes that whole folder."""
    places = []
    top = workspace.folder if workspace else folder
    for relative in manifest.target_paths():
        path = joined(folder, relative)
        holds_whole_workspace = lies_in(top, folder_of(path))
        places.append(path if holds_whole_workspace else folder_of(path))
    return [place for place in places if not is_outside(place)]
