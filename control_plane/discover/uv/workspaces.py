"""Finds the projects of a repository, and groups those that share a lock."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.utils import canonicalize_name
from wcmatch import glob

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, folders_above, joined, lies_in
from control_plane.discover.uv.lock import read_lock
from control_plane.discover.uv.manifest import LOCK, MANIFEST, Project, WorkspaceTable, read_project
from control_plane.errors import InputError

# Beneath a hidden folder or one of these, a project with no lock is taken for test data.
_TEST_DATA = re.compile(r"(^|/)(\.[^/]+|tests?|testdata|fixtures)/")
_WILDCARD = re.compile(r"[*?\[]")
_GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """Projects that are resolved together. A project that stands alone is a workspace of one."""

    root: Project
    members: dict[str, Project]  # By folder. The root is among them if it has a [project] table.
    serves_all: bool  # Whether the root's folder holds files that serve other members too.

    @property
    def lock(self) -> str:
        return joined(self.root.folder, LOCK)

    @cached_property
    def folders_by_name(self) -> dict[str, str]:
        return {canonicalize_name(member.name): folder for folder, member in self.members.items()}


class Finder:
    """Finds the workspaces in one folder of a repository, and notes each manifest that it cannot read."""

    def __init__(self, files: Files, top: str) -> None:
        self.doubts: list[str] = []
        self._files = files
        self._top = top
        self._folders = dict.fromkeys(folder_of(path) for path in files.named(MANIFEST))

    def workspaces(self) -> list[Workspace]:
        """Return the workspace at the top. If there is none, return each project and workspace beneath it."""
        workspaces = []
        if self._top in self._folders:
            top = read_project(self._files, self._top)
            if top.workspace:
                return [self._workspace_of(top)]
            if top.name:
                workspaces.append(self._workspace_of(top))
            else:
                self._doubt_lost_workspace(top)
        return workspaces + self._workspaces_beneath()

    def project(self, folder: str) -> Project:
        """Return the project in a folder. If it cannot be read, note a doubt and return one that needs nothing."""
        try:
            return read_project(self._files, folder)
        except InputError as error:
            self.doubts.append(str(error))
            manifest = joined(folder, MANIFEST)
            return Project(
                folder=folder, manifest=manifest, name=folder, is_readable=False, is_dynamic=False, sources={}
            )

    def _doubt_lost_workspace(self, root: Project) -> None:
        """Note a root that lists no members though its lock has some, as after the file was emptied by mistake."""
        path = joined(root.folder, LOCK)
        if not self._files.has(path):
            return
        header = read_lock(self._files, path).data.get("manifest")
        if isinstance(header, dict) and "members" in header:
            self.doubts.append(f"{root.manifest}: it has no [tool.uv.workspace], but {path} lists members")

    def _workspaces_beneath(self) -> list[Workspace]:
        workspaces = []
        taken: set[str] = set()
        for folder in sorted(self._folders):  # A folder comes before those that it holds.
            if folder == self._top or folder in taken or not lies_in(folder, self._top):
                continue
            if not self._looks_like_project(folder, taken):
                continue
            root = self.project(folder)
            if root.is_managed and (root.name or root.workspace):
                workspace = self._workspace_of(root)
                workspaces.append(workspace)
                taken.update([folder, *workspace.members])
        return workspaces

    def _looks_like_project(self, folder: str, projects: set[str]) -> bool:
        if self._files.has(joined(folder, LOCK)):
            return True
        if _TEST_DATA.search(folder.removeprefix(f"{self._top}/")):
            return False
        return projects.isdisjoint(folders_above(folder))

    def _workspace_of(self, root: Project) -> Workspace:
        members = {}
        if root.name:
            members[root.folder] = root
        for folder in self._listed_folders(root.folder, root.workspace or WorkspaceTable()):
            member = self.project(folder)
            if not member.is_managed:
                continue
            if not member.name:
                self.doubts.append(f"{member.manifest}: it has no [project] table, which uv requires of a member")
            members[folder] = member
        serves_all = root.workspace is not None or root.folder == self._top
        return Workspace(root=root, members=members, serves_all=serves_all)

    def _listed_folders(self, root: str, table: WorkspaceTable) -> list[str]:
        listed = set()
        for pattern in table.members:
            listed.update(self._matching_folders(root, pattern))
        listed.discard(root)
        for pattern in table.exclude:
            if _WILDCARD.search(pattern):
                unwanted = _from_repository_root(root, pattern)
                listed = {folder for folder in listed if not _is_excluded(folder, unwanted)}
            else:
                listed.discard(joined(root, pattern))
        return sorted(listed)

    def _matching_folders(self, root: str, pattern: str) -> list[str]:
        if not _WILDCARD.search(pattern):
            folder = joined(root, pattern)
            return [folder] if folder in self._folders else []
        wanted = _from_repository_root(root, pattern)
        if wanted.endswith("**"):
            wanted += "/*"  # At the end, it matches what a folder holds, and not that folder.
        return glob.globfilter(list(self._folders), wanted, flags=_GLOB_FLAGS)


def _from_repository_root(root: str, pattern: str) -> str:
    plain_root = _WILDCARD.sub(r"[\g<0>]", root)
    return joined(plain_root, pattern)


def _is_excluded(folder: str, pattern: str) -> bool:
    """Tell whether a folder fits a pattern of `exclude`. There, unlike in `members`, uv lets * match a slash."""
    return fnmatchcase(folder, pattern) or fnmatchcase(folder, pattern.replace("**/", ""))
