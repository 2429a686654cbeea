"""Works out an entry's folder and further paths from the templates that a pack gives."""

import re

from control_plane.discover.file.entries import Entry
from control_plane.discover.paths import is_outside, joined, pattern_for
from control_plane.errors import InputError, clip
from control_plane.model.discovery import ROOT, FileOptions
from control_plane.pack.compile.patterns import compile_pattern

_NAME = "name"
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


def folder_of_entry(entry: Entry, options: FileOptions) -> str:
    """Return the entry's folder, from the repository's root."""
    written = _PLACEHOLDER.sub(lambda found: _filling(entry, found[1], options), options.folder)
    folder = joined(ROOT, written)
    if is_outside(folder):
        raise InputError(f"{entry.place}: its folder {clip(folder)} is outside the repository")
    if folder != ROOT:
        _check_pattern(entry, pattern_for(folder))
    return folder


def paths_of_entry(entry: Entry, options: FileOptions) -> tuple[str, ...]:
    """Return the entry's further patterns."""
    patterns = []
    for template in options.paths:
        key = key_of_patterns(template)
        if key:
            patterns += entry.texts(key)
        else:
            patterns.append(_PLACEHOLDER.sub(lambda found: pattern_for(_filling(entry, found[1], options)), template))
    for pattern in patterns:
        _check_pattern(entry, pattern)
    return tuple(patterns)


def key_of_patterns(template: str) -> str:
    """If a template is only the name of a key, under which each entry lists its own patterns, return that key."""
    alone = _PLACEHOLDER.fullmatch(template)
    if alone is None or alone[1] == _NAME:
        return ""
    return alone[1]


def _filling(entry: Entry, key: str, options: FileOptions) -> str:
    if key != _NAME:
        return entry.text(key)
    name = entry.name
    for old, new in options.replace:
        name = name.replace(old, new)
    return name


def _check_pattern(entry: Entry, pattern: str) -> None:
    """Refuse here what the pack's compiler would, since a file of the checkout must never stop a run."""
    try:
        if pattern.startswith("!"):
            raise ValueError("These patterns only add paths. Take paths out in the pack.")
        compile_pattern(pattern)
    except ValueError as error:
        cause = str(error).removesuffix(".")
        raise InputError(f"{entry.place}: the pattern {clip(pattern)!r} cannot be used. {cause}") from None
