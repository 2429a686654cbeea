"""Refreshes a pack's snapshot of TheRock, unless the pack would not fit the new one."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from control_plane.clients.git import Git
from control_plane.common.writing import write_whole
from control_plane.discover.files import WorkingFiles
from control_plane.discover.therock.snapshot import read_snapshots, snapshot_text
from control_plane.errors import InputError
from control_plane.gather.rules import discover_in
from control_plane.model.discovery import SNAPSHOT_FILE, Discovery, Source
from control_plane.pack.load import load_pack
from control_plane.pack.read.folders import built_in_packs
from control_plane.pack.read.places import place


def refresh_snapshot(pack: Path, checkout: Path) -> Path:
    """Write the snapshot of a checkout into a pack's folder, and return its path."""
    refusal = f"No snapshot is taken of {checkout.resolve()}."
    earlier = read_snapshots([pack], doubts=[])[0]  # One that is broken is about to be replaced.
    try:
        text = snapshot_text(WorkingFiles(checkout), earlier)
    except InputError as error:
        raise InputError(f"{refusal} {error}") from None

    with TemporaryDirectory() as scratch:
        write_whole(Path(scratch, SNAPSHOT_FILE), text)
        problem = _problem_with(pack, Path(scratch))
    if problem:
        raise InputError(f"{refusal} {problem}")
    write_whole(pack / SNAPSHOT_FILE, text)
    return pack / SNAPSHOT_FILE


def _problem_with(pack: Path, draft_folder: Path) -> str:
    """Say why the pack does not fit the snapshot in a folder, or return empty text if it does."""
    program = load_pack(pack.resolve(), partial(_discover_with_draft, draft_folder))
    discovery = program.discovery
    if not discovery.snapshot:
        return f'The pack in {pack} has no use for one, since it lacks discover = "therock".'
    if discovery.doubts and len(discovery.sources) == 1:  # Any other source has no checkout to read here.
        return discovery.doubts[0]
    # Every other pack still has the built-in snapshot behind it, to tell that an entry is gone and not the pack's own.
    is_last = pack.resolve() == (built_in_packs() / "therock").resolve()
    for at in discovery.left_over:
        if is_last or program.origin.files[at.file].parent.resolve() == pack.resolve():
            return f"{place(program.origin, at)}: the checkout no longer has this entry. Remove it first."
    if is_last:
        load_pack(pack.resolve(), lambda _: replace(discovery, snapshot=discovery.catalogs))
    return ""


def _discover_with_draft(draft_folder: Path, sources: tuple[Source, ...]) -> Discovery:
    """Return what a dry run with no checkout would find, if the draft were the pack's nearest snapshot."""
    with_draft = tuple(replace(source, pack_folders=(draft_folder, *source.pack_folders)) for source in sources)
    return discover_in(draft_folder, Git(draft_folder), with_draft)
