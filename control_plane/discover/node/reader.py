"""Reads the members and edges of a workspace of npm, pnpm or Yarn."""

from collections.abc import Callable
from functools import partial

from control_plane.discover.files import Files
from control_plane.discover.node import manifest
from control_plane.discover.node.links import local_graph
from control_plane.discover.node.manager import Tool
from control_plane.discover.node.usage import usage_of
from control_plane.discover.node.workspace import Workspace, read_workspace
from control_plane.discover.protocol import Found, Package, Usage
from control_plane.errors import InputError
from control_plane.model.discovery import Source

MANIFEST = manifest.MANIFEST


def read(files: Files, source: Source) -> Found:
    """Return the members, of which the root is one, and their links."""
    workspace = read_workspace(files, source.root)
    graph = local_graph(files, workspace)
    members = []
    for folder, member in workspace.members.items():
        is_root = folder == workspace.root
        members.append(
            Package(component=folder, folder=folder, name=member.name, manifest=member.path, owns_folder=not is_root)
        )
    return Found(
        packages=members + graph.others,
        links=graph.links,
        shared=_shared_files(workspace),
        doubts=workspace.doubts + graph.doubts,
    )


def _shared_files(workspace: Workspace) -> dict[str, Callable[[], Usage]]:
    read_usage: Callable[[], Usage] = partial(usage_of, workspace)
    shared = dict.fromkeys(workspace.settings.paths, read_usage)
    lock = workspace.manager.lock
    if lock and workspace.manager.tool == Tool.BUN:
        shared[lock] = partial(_refuse_bun_lock, lock)
    elif lock:
        shared[lock] = read_usage
    return shared


def _refuse_bun_lock(path: str) -> Usage:
    raise InputError(f"{path}: Bun's lock is not read")
