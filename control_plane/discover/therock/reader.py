"""Reads TheRock part by part. The snapshot stands in for each part that the checkout lacks, or that cannot be read."""

import re
from collections.abc import Iterable
from dataclasses import replace

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.cmake_calls import LISTS_FILE
from control_plane.discover.therock.parts import BUILD_PARTS, OPTIONAL_PARTS, PARTS, joined_parts
from control_plane.discover.therock.snapshot import Snapshot, read_snapshots
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry
from control_plane.model.discovery import Source

MANIFEST = ""

_PROJECT = re.compile(r"^\s*project\s*\(\s*THEROCK\b", re.IGNORECASE | re.MULTILINE)


def read(files: Files, source: Source) -> Found:
    """Return TheRock's catalogs as the checkout has them, and as the pack's snapshots do."""
    names = BUILD_PARTS if source.only_the_build else tuple(PARTS)
    doubts: list[str] = []
    snapshots = read_snapshots(source.pack_folders, doubts)
    stored = [_joined(names, snapshot) for snapshot in snapshots]

    missing = [name for name in names if not files.has(PARTS[name].SOURCE)]
    if _is_therock(files):  # Then such a file was deleted or renamed.
        for name in missing:
            if name not in OPTIONAL_PARTS:
                doubts.append(f"{PARTS[name].SOURCE}: there is no such file; the snapshot stands in for it")

    found = stored[0]
    if len(missing) < len(names):
        found = joined_parts(names, lambda name, known: _read_part(name, known, files, snapshots[0]))
    return replace(
        found,
        doubts=[*doubts, *found.doubts],
        snapshot=_entries_of_any(stored),
        missing_files=[PARTS[name].SOURCE for name in missing if name not in OPTIONAL_PARTS],
    )


def _is_therock(files: Files) -> bool:
    """Tell whether the checkout is TheRock itself, and not another repository or a few of its files."""
    try:
        return bool(_PROJECT.search(files.text(LISTS_FILE)))
    except InputError:
        return False


def _joined(names: Iterable[str], snapshot: Snapshot) -> Found:
    return joined_parts(names, lambda name, known: Found(catalogs=snapshot[name]))


def _entries_of_any(stored: list[Found]) -> Catalogs:
    catalogs: dict[str, dict[str, CatalogEntry]] = {}
    for found in stored:
        for catalog, entries in found.catalogs.items():
            known = catalogs.setdefault(catalog, {})
            known.update({name: entry for name, entry in entries.items() if name not in known})
    return catalogs


def _read_part(name: str, known: Catalogs, files: Files, snapshot: Snapshot) -> Found:
    part = PARTS[name]
    if not files.has(part.SOURCE):
        return Found(catalogs=snapshot[name])
    try:
        return part.read(files, known)
    except InputError as error:
        return Found(catalogs=snapshot[name], doubts=[f"{error}; the snapshot stands in for it"])
