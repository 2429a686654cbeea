"""Tells which package manager a workspace uses, and which lock is that manager's."""

from dataclasses import dataclass
from enum import StrEnum

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.manifest import MANIFEST
from control_plane.discover.paths import joined
from control_plane.model.base import parse

PNPM_WORKSPACE = "pnpm-workspace.yaml"
YARN_SETTINGS = ".yarnrc.yml"


class Tool(StrEnum):
    """A package manager, by the name of its command."""

    NPM = "npm"
    PNPM = "pnpm"
    YARN = "yarn"
    BUN = "bun"


# Of one tool's locks, it uses the first that is there.
_LOCK_NAMES = {
    Tool.NPM: ("npm-shrinkwrap.json", "package-lock.json"),
    Tool.PNPM: ("pnpm-lock.yaml",),
    Tool.YARN: ("yarn.lock",),
    Tool.BUN: ("bun.lock", "bun.lockb"),
}


@dataclass(frozen=True, kw_only=True)
class Manager:
    """The package manager of a workspace."""

    tool: Tool
    lock: str = ""  # The path of its lock. Empty if there is none, or if the locks of several tools could be meant.


class _RootManifest(Shape):
    packageManager: str | None = None


def manager_of(files: Files, root: str) -> Manager:
    """Return the package manager that the root's manifest names, or else the one whose files are there."""
    locks: dict[Tool, str] = {}
    for tool, names in _LOCK_NAMES.items():
        for name in names:
            if files.has(joined(root, name)):
                locks.setdefault(tool, joined(root, name))

    stated = _stated_tool(files, root)
    if stated:
        return Manager(tool=stated, lock=locks.get(stated, ""))
    if len(locks) == 1:
        tool, lock = locks.popitem()
        return Manager(tool=tool, lock=lock)
    if Tool.YARN in locks or files.has(joined(root, YARN_SETTINGS)):
        return Manager(tool=Tool.YARN)
    return Manager(tool=Tool.NPM)


def _stated_tool(files: Files, root: str) -> Tool | None:
    path = joined(root, MANIFEST)
    if files.has(path):
        pin = parse(_RootManifest, files.json(path), path).packageManager or ""
        name = pin.partition("@")[0]
        if name in _LOCK_NAMES:
            return Tool(name)
    if files.has(joined(root, PNPM_WORKSPACE)):
        return Tool.PNPM
    return None
