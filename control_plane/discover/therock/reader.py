"""Reads TheRock part by part. The snapshot stands in for each part that the checkout lacks, or that cannot be read."""

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.parts import OPTIONAL_PARTS, PARTS, joined_parts
from control_plane.discover.therock.snapshot import FILE_NAME, Snapshot, read_snapshot
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry
from control_plane.model.discovery import Source
from control_plane.pack.read.folders import built_in_packs

MANIFEST = ""


def read(files: Files, source: Source) -> Found:
    """Return TheRock's catalogs as the checkout has them, and as the pack's snapshots do."""
    doubts: list[str] = []
    snapshots = _read_snapshots([*source.pack_folders, built_in_packs() / "therock"], doubts)
    stored = [_joined(snapshot) for snapshot in snapshots]

    found = stored[0]
    present = [name for name, part in PARTS.items() if files.has(part.SOURCE)]
    if present:
        is_whole = len(present) > len(PARTS) / 2  # It is TheRock itself, so a missing file was deleted or renamed.
        found = joined_parts(lambda name, known: _read_part(name, known, files, snapshots[0], is_whole))
    return replace(found, doubts=[*doubts, *found.doubts], snapshot=_entries_of_any(stored))


def _read_snapshots(folders: Iterable[Path], doubts: list[str]) -> list[Snapshot]:
    """Return the snapshots that some folders hold, the nearest first."""
    snapshots = []
    for path in dict.fromkeys(folder.resolve() / FILE_NAME for folder in folders):
        if not path.exists():
            continue
        try:
            snapshots.append(read_snapshot(path))
        except InputError as error:
            doubts.append(str(error))
    if not snapshots:
        raise InputError(f"{FILE_NAME}: the built-in pack has none that can be read; install control-plane again")
    # One that an earlier version wrote may lack a part.
    return [ChainMap(snapshot, *snapshots) for snapshot in snapshots]


def _joined(snapshot: Snapshot) -> Found:
    return joined_parts(lambda name, known: Found(catalogs=snapshot[name]))


def _entries_of_any(stored: list[Found]) -> Catalogs:
    catalogs: dict[str, dict[str, CatalogEntry]] = {}
    for found in stored:
        for catalog, entries in found.catalogs.items():
            known = catalogs.setdefault(catalog, {})
            known.update({name: entry for name, entry in entries.items() if name not in known})
    return catalogs


def _read_part(name: str, known: Catalogs, files: Files, snapshot: Snapshot, is_whole: bool) -> Found:
    part = PARTS[name]
    doubts = []
    if files.has(part.SOURCE):
        try:
            return part.read(files, known)
        except InputError as error:
            doubts.append(f"{error}; the snapshot stands in for it")
    elif is_whole and name not in OPTIONAL_PARTS:
        doubts.append(f"{part.SOURCE}: there is no such file; the snapshot stands in for it")
    return Found(catalogs=snapshot[name], doubts=doubts)
