"""Finds the workspaces that a repository has, so that a new pack can discover their members."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.go.manifest import WORKSPACE as GO_WORKSPACE
from control_plane.discover.members import Member, members_of
from control_plane.discover.node.manager import PNPM_WORKSPACE
from control_plane.discover.paths import joined
from control_plane.discover.readers import read_source
from control_plane.discover.uv.manifest import LOCK as UV_LOCK
from control_plane.discover.uv.manifest import MANIFEST as UV_MANIFEST
from control_plane.errors import InputError
from control_plane.model.discovery import ECOSYSTEMS, ROOT, Source

_PLAIN_FOLDER = re.compile(r"(\w[\w.-]*)/", re.ASCII)  # Its name needs no quoting in rules or in commands.


@dataclass(frozen=True, kw_only=True)
class Workspace:
    ecosystem: str
    root: str
    members: list[Member]
    doubts: tuple[str, ...] = ()  # What keeps its members or edges from being known.

    @property
    def inner_members(self) -> list[Member]:
        """Return the members other than the root."""
        return [member for member in self.members if member.package.folder != self.root]


@dataclass(frozen=True, kw_only=True)
class Survey:
    """At most one workspace of each ecosystem, and what could not be taken."""

    workspaces: list[Workspace] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def find_workspaces(files: Files, foreign_folders: Collection[str]) -> Survey:
    """Look for each ecosystem's workspace at the root, and else in the folders at the top."""
    top_folders = {found[1] for found in map(_PLAIN_FOLDER.match, files.paths) if found}
    candidates = [ROOT, *sorted(top_folders.difference(foreign_folders))]
    survey = Survey()
    for ecosystem in ECOSYSTEMS:
        roots = _workspace_roots(files, ecosystem, candidates, survey.warnings)
        if not roots:
            continue
        found = read_source(files, Source(reader=ecosystem, root=roots[0]))
        members = list(members_of(found).by_name.values())
        workspace = Workspace(ecosystem=ecosystem, root=roots[0], members=members, doubts=tuple(found.doubts))
        survey.workspaces.append(workspace)
        survey.warnings.extend(f"{doubt}. Until that changes, every run tests every member." for doubt in found.doubts)

        folders = {member.package.folder.partition("/")[0] for member in members}
        for other in roots[1:]:
            if other not in folders:
                survey.warnings.append(f"{other}/ holds another {ecosystem} workspace, for which no job was written.")
    return survey


def _workspace_roots(files: Files, ecosystem: str, candidates: list[str], warnings: list[str]) -> list[str]:
    roots = []
    for folder in candidates:
        try:
            if _is_workspace(files, ecosystem, folder):
                roots.append(folder)
        except InputError as error:
            warnings.append(f"{error}. If it is the root of a workspace, correct it and start again.")
    return roots


def _is_workspace(files: Files, ecosystem: str, folder: str) -> bool:
    """Tell whether a folder declares a workspace. For uv and Go, several separate projects count as one too."""
    if ecosystem == "cargo":
        return _has_key(files, joined(folder, "Cargo.toml"), "workspace")
    if ecosystem == "node":
        has_list = _has_key(files, joined(folder, PNPM_WORKSPACE), "packages")
        return has_list or _has_key(files, joined(folder, "package.json"), "workspaces")
    if ecosystem == "go":
        return files.has(joined(folder, GO_WORKSPACE)) or (folder == ROOT and len(_member_folders(files, "go")) > 1)
    if _has_key(files, joined(folder, UV_MANIFEST), "tool", "uv", "workspace"):
        return True
    if folder != ROOT or len(files.named(UV_LOCK)) < 2:
        return False
    return sum(files.has(joined(project, UV_LOCK)) for project in _member_folders(files, "uv")) > 1


def _member_folders(files: Files, ecosystem: str) -> list[str]:
    found = read_source(files, Source(reader=ecosystem))
    if found.doubts:
        return []  # Its packages may only be stand-ins.
    return [package.folder for package in found.packages if package.is_member]


def _has_key(files: Files, path: str, *keys: str) -> bool:
    return value_in(files, path, *keys) is not None


def value_in(files: Files, path: str, *keys: str) -> object:
    """Return what a TOML, JSON or YAML file has under some nested keys, or None."""
    if not files.has(path):
        return None
    readers = {"toml": files.toml, "json": files.json, "yaml": files.yaml}
    value = readers[path.rpartition(".")[2]](path)
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
