"""Reads TheRock part by part. The snapshot stands in for each part that the checkout lacks, or that cannot be read."""

from dataclasses import replace

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.parts import PARTS, joined_parts
from control_plane.discover.therock.snapshot import FILE_NAME, Snapshot, read_snapshot
from control_plane.errors import InputError
from control_plane.model.discovery import Source
from control_plane.pack.read.folders import built_in_packs

MANIFEST = ""


def read(files: Files, source: Source) -> Found:
    """Return TheRock's catalogs, and the entries of the snapshot that are gone from them."""
    snapshot = read_snapshot(built_in_packs() / "therock" / FILE_NAME)
    stored = joined_parts(lambda name, known: Found(catalogs=snapshot[name]))
    present = [name for name, part in PARTS.items() if files.has(part.SOURCE)]
    if not present:
        return stored

    is_whole = len(present) > len(PARTS) / 2  # It is TheRock itself, so a missing file was deleted or renamed.
    found = joined_parts(lambda name, known: _read_part(name, known, files, snapshot, is_whole))
    gone = {}
    for catalog, entries in stored.catalogs.items():
        gone[catalog] = {name: entry for name, entry in entries.items() if name not in found.catalogs.get(catalog, {})}
    return replace(found, gone=gone)


def _read_part(name: str, known: Catalogs, files: Files, snapshot: Snapshot, is_whole: bool) -> Found:
    part = PARTS[name]
    doubts = []
    if files.has(part.SOURCE):
        try:
            return part.read(files, known)
        except InputError as error:
            doubts.append(f"{error}; the snapshot stands in for it")
    elif is_whole:
        doubts.append(f"{part.SOURCE}: there is no such file; the snapshot stands in for it")
    return Found(catalogs=snapshot[name], doubts=doubts)
