"""Lists the folders that a workspace's patterns take in."""

import posixpath
from bisect import bisect_left
from typing import Annotated

from pydantic import BeforeValidator
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.manager import PNPM_WORKSPACE, Tool
from control_plane.discover.node.manifest import MANIFEST
from control_plane.discover.paths import folder_of, joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.discovery import ROOT

_PNPM_MANIFESTS = (MANIFEST, "package.yaml", "package.json5")
_GLOB_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX
_MAX_ALTERNATIVES = 1000  # What the braces of one pattern may stand for.


def _list_or_nothing(value: object) -> object:
    return value or []


def _listed_or_in_table(value: object) -> object:
    if isinstance(value, dict):
        value = value.get("packages")
    return value or []


class _PnpmWorkspace(Shape):
    packages: Annotated[list[str], BeforeValidator(_list_or_nothing)] = []


class _Workspaces(Shape):
    workspaces: Annotated[list[str], BeforeValidator(_listed_or_in_table)] = []


def member_folders(files: Files, root: str, tool: Tool) -> list[str]:
    """Return the folder of each member, and the root's first. Open no manifest that the workspace does not list."""
    names = _PNPM_MANIFESTS if tool == Tool.PNPM else (MANIFEST,)
    candidates = _folders_with(files, names)
    pnpm_workspace = joined(root, PNPM_WORKSPACE)
    if tool == Tool.PNPM and files.has(pnpm_workspace):
        patterns = parse(_PnpmWorkspace, files.yaml(pnpm_workspace) or {}, pnpm_workspace).packages
        listed = _matching(candidates, patterns, file=pnpm_workspace, tool=tool)
        return list(dict.fromkeys([root, *listed]))

    folders = [root]
    known = {root}
    for folder in folders:
        path = joined(folder, MANIFEST)
        patterns = parse(_Workspaces, files.json(path), path).workspaces
        listed = _matching(candidates, patterns, file=path, tool=tool)
        folders += [member for member in listed if member not in known]
        known.update(listed)
        if tool != Tool.YARN:  # Only Yarn lets a member have members.
            break
    return folders


def _folders_with(files: Files, names: tuple[str, ...]) -> list[str]:
    folders = set()
    for name in names:
        for path in files.named(name):
            if "node_modules" not in path.split("/"):
                folders.add(folder_of(path))
    return sorted(folders)


def _matching(candidates: list[str], patterns: list[str], *, file: str, tool: Tool) -> list[str]:
    """Return the folders that the patterns in a file take in, less those that a pattern with `!` leaves out."""
    base = folder_of(file)
    taken: set[str] = set()
    exclusions: list[str] = []
    for pattern in patterns:
        if pattern.startswith("!") and not pattern.startswith("!("):
            exclusions.append(pattern.removeprefix("!"))
            continue
        taken.update(_matches(candidates, pattern, file))
        if tool == Tool.NPM:  # npm forgets an exclusion that covers a later pattern.
            later = [joined(base, pattern)]
            exclusions = [exclusion for exclusion in exclusions if not _matches(later, exclusion, file)]
    for exclusion in exclusions:
        taken.difference_update(_matches(candidates, exclusion, file))
    return sorted(taken)


def _matches(folders: list[str], pattern: str, file: str) -> list[str]:
    """Return those of the sorted folders that one pattern matches."""
    base = folder_of(file)
    relative = pattern.replace("\\", "/").lstrip("/")
    if not glob.is_magic(relative, flags=_GLOB_FLAGS):
        folder = joined(base, relative)
        place = bisect_left(folders, folder)
        return [found for found in folders[place : place + 1] if found == folder]

    # The tools look for manifests, so `tests/**` also matches the folder `tests`.
    escaped_base = glob.escape(base, unix=True)
    whole_pattern = posixpath.normpath(posixpath.join(escaped_base, relative, MANIFEST))
    try:
        matcher = glob.compile(whole_pattern, flags=_GLOB_FLAGS, limit=_MAX_ALTERNATIVES)
    except (PatternLimitException, RecursionError):
        raise InputError(f"{file}: the pattern {clip(pattern)} has too many alternatives or levels") from None
    return [folder for folder in folders if folder != ROOT and matcher.match(f"{folder}/{MANIFEST}")]
