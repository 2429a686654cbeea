"""Turns requirements and their sources into links."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from control_plane.discover.paths import is_outside, joined, lies_in
from control_plane.discover.uv.manifest import Need, Project
from control_plane.discover.uv.workspaces import Workspace
from control_plane.model.discovery import DEV, Link, Part

# A URL that names a place in the checkout, as uv, PDM or Hatch spells it.
_LOCAL_URL = re.compile(r"(?:file:/*)?(?:\$\{PROJECT_ROOT\}|\{root:uri\})/?([^#]*)|(?:file:)?(\.[^#]*)")


class ManifestLinks:
    """Gives the links that manifests state, and notes each source that leads nowhere."""

    def __init__(self, workspaces: list[Workspace]) -> None:
        self.doubts: list[str] = []
        self._workspaces = {workspace.root.folder: workspace for workspace in workspaces}

    def of_workspace(self, workspace: Workspace) -> Iterator[Link]:
        """Yield the links of each member."""
        overrides: dict[str, list[Need]] = {}
        for override in workspace.root.overrides:
            overrides.setdefault(override.name, []).append(override)

        for member in workspace.members.values():
            for need in member.needs:
                yield from self._links(need, member, workspace)
                for override in overrides.get(need.name, ()):
                    yield from self._links(replace(override, user=need.user), workspace.root, workspace)

        for need in workspace.root.extra_build_needs:
            # If the package that is built is no member, any member may use it.
            built = workspace.folders_by_name.get(need.user.component)
            users = [built] if built else workspace.members
            for user in users:
                yield from self._links(replace(need, user=Part(user)), workspace.root, workspace)

    def of_other_project(self, project: Project) -> Iterator[Link]:
        """Yield the links of a project that is no member."""
        alone = Workspace(root=project, members={project.folder: project}, serves_all=False)
        for need in project.needs:
            if need.user.name != DEV:
                yield from self._links(need, project, alone)

    def _links(self, need: Need, project: Project, workspace: Workspace) -> Iterator[Link]:
        for folder in self._folders(need, project, workspace):
            if is_outside(folder):
                continue
            for part_name in ("", *need.extras):
                yield Link(user=need.user, used=Part(folder, part_name), at=need.at)

    def _folders(self, need: Need, project: Project, workspace: Workspace) -> Iterator[str]:
        """Yield each place in the checkout from which a requirement may be taken."""
        if need.name in workspace.folders_by_name:
            yield workspace.folders_by_name[need.name]  # uv takes a member from nowhere else.
            return
        local_url = _LOCAL_URL.match(need.url)
        if local_url:
            relative = unquote(local_url[1] or local_url[2] or ".")
            yield joined(project.folder, relative)

        owner = project if need.name in project.sources else workspace.root
        for source in owner.sources.get(need.name, ()):
            if source.path:
                yield joined(owner.folder, source.path)
            elif source.workspace:
                yield from self._member_elsewhere(need, owner, source.workspace)

    def _member_elsewhere(self, need: Need, owner: Project, named: str | bool) -> Iterator[str]:
        """Yield the member that a source means, where that is not in its project's own workspace."""
        if isinstance(named, str):
            root = joined(owner.folder, named)
            if is_outside(root):
                return
            roots = [root]
        else:
            roots = [root for root in self._workspaces if lies_in(owner.folder, root)]

        for root in roots:
            workspace = self._workspaces.get(root)
            if workspace and need.name in workspace.folders_by_name:
                yield workspace.folders_by_name[need.name]
                return
        self.doubts.append(
            f"{owner.manifest}: tool.uv.sources takes {need.name} from a workspace, but no member has that name"
        )
