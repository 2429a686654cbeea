"""Finds the folders that match a pack's patterns, and that hold its marker file if it names one."""

from collections.abc import Sequence

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, joined
from control_plane.discover.protocol import Found, Package
from control_plane.discover.submodules import submodules
from control_plane.errors import InputError, clip
from control_plane.model.discovery import ROOT, FolderOptions, Source
from control_plane.model.paths import Pattern
from control_plane.planning.paths.matching import folders_of, matches

MANIFEST = ""


def read(files: Files, source: Source) -> Found:
    """Return a member for each folder that matches. Raise InputError if none does."""
    options = source.options
    assert isinstance(options, FolderOptions)
    candidates = _candidates(files, options.marker)
    folders = [folder for folder in candidates if _is_taken(options.patterns, folder)]
    doubts = _fruitless_patterns(options, folders)
    if not folders:
        raise InputError(doubts[0])

    packages = []
    for folder in folders:
        manifest = joined(folder, options.marker) if options.marker else ""
        packages.append(Package(component=folder, folder=folder, manifest=manifest))
    return Found(packages=packages, doubts=doubts)


def _fruitless_patterns(options: FolderOptions, folders: list[str]) -> list[str]:
    """Return a doubt for each pattern that gives no folder. It may be misspelt, which would hide members."""
    is_fruitful = {pattern.text: False for pattern in options.patterns if not pattern.negated}
    for pattern in options.patterns:
        if any(_is_taken([pattern], folder) for folder in folders):
            is_fruitful[pattern.text] = True
    wanted = f"folder with {options.marker}" if options.marker else "folder"
    return [f"{clip(text)}: this pattern gives no {wanted}" for text in is_fruitful if not is_fruitful[text]]


def _candidates(files: Files, marker: str) -> list[str]:
    """Return the folders that hold the marker. Without one, return every folder and submodule."""
    if marker:
        folders = {folder_of(path) for path in files.named(marker)}
        return sorted(folders - {ROOT})
    return sorted(folders_of(files.paths) | submodules(files))


def _is_taken(patterns: Sequence[Pattern], folder: str) -> bool:
    """Let the last pattern that matches decide. A plain name takes in that folder alone, but takes out all beneath."""
    for pattern in reversed(patterns):
        is_beneath_name = bool(pattern.exact) and folder.startswith(f"{pattern.exact}/") and not pattern.ending
        if matches(pattern, folder) and (pattern.negated or not is_beneath_name):
            return not pattern.negated
    return False
