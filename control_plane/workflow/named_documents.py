"""Finds the documents that members' code names, so that a new pack does not skip the tests which read them."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, folders_above, joined, lies_in
from control_plane.model.discovery import ROOT

_QUOTED_PATH = re.compile(rb"""["'`]([\w./-]+)(?=["'`])""")


def documents_named_in(
    files: Files, sources: Iterable[str], documents: Collection[str], members: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return the documents that each member's sources name and that it does not hold. `members` are by folder."""
    names = {posixpath.basename(path) for path in documents}
    folder_of_source = {}
    for path in sources:
        holders = [folder for folder in folders_above(path) if folder in members]
        if holders:
            folder_of_source[path] = holders[0]

    named: dict[str, set[str]] = {}
    for source, content in files.sources(list(folder_of_source)):
        folder = folder_of_source[source]
        for written in map(bytes.decode, _QUOTED_PATH.findall(content)):
            if posixpath.basename(written) not in names:
                continue
            for path in _paths_meant(written, source, folder):
                is_held = folder != ROOT and lies_in(path, folder)
                if path in documents and not is_held:
                    named.setdefault(members[folder], set()).add(path)
    return {member: sorted(named[member]) for member in sorted(named)}


def _paths_meant(written: str, source: str, member_folder: str) -> list[str]:
    """Return what a path in a source file could mean. A bare name, such as README.md, rarely means the root's."""
    relative = written.lstrip("/")  # It may be appended to a folder.
    starts = [folder_of(source), member_folder]
    if "/" in relative:
        starts.append(ROOT)
    return [joined(start, relative) for start in starts]
