"""Works with the paths that manifests name. Each is from the repository's root, which is `.`."""

import posixpath
import re

from control_plane.model.discovery import ROOT

_SPECIAL_IN_PATTERNS = re.compile(r"[*?+\[\]{}!,\\()|$^]")


def joined(folder: str, relative: str) -> str:
    """Return the path that a manifest in a folder means by a relative one."""
    return posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))


def is_outside(path: str) -> bool:
    """Tell whether a joined path leaves the repository."""
    return path == ".." or path.startswith(("../", "/"))


def folder_of(path: str) -> str:
    """Return the folder that holds a file or another folder."""
    return posixpath.dirname(path) or ROOT


def lies_in(path: str, folder: str) -> bool:
    """Tell whether a path is a folder, or is somewhere beneath it."""
    return folder in (ROOT, path) or path.startswith(f"{folder}/")


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, from the nearest to the root."""
    folders = []
    while path != ROOT:
        path = folder_of(path)
        folders.append(path)
    return folders


def pattern_for(path: str) -> str:
    """Return the pattern that matches just this file, or this folder and all that it holds."""
    pattern = _SPECIAL_IN_PATTERNS.sub(r"\\\g<0>", path)
    return re.sub(r"^[\s:]|\s$", r"[\g<0>]", pattern)  # A pattern may not start or end with these.
