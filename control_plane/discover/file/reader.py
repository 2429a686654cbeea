"""Makes a member of each entry of a JSON or TOML file, with the edges that the entries list."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from control_plane.discover.file.entries import Document, Entry, read_document
from control_plane.discover.file.places import folder_of_entry, key_of_patterns, paths_of_entry
from control_plane.discover.files import Files
from control_plane.discover.protocol import EVERY_MEMBER, Found, Item, Package, Usage
from control_plane.errors import InputError, clip
from control_plane.model.discovery import ROOT, FileOptions, Link, Part, Source
from control_plane.planning.paths.matching import folders_of

MANIFEST = ""


def read(files: Files, source: Source) -> Found:
    """Return the file's members and links. An entry that cannot be followed is a doubt, and the others still count."""
    options = source.options
    assert isinstance(options, FileOptions)
    document = read_document(files, options)
    packages = _packages(document.entries, options)

    links: list[Link] = []
    doubts = [*_absent_keys(document.entries, options), *_absent_folders(files, document.entries, packages)]
    for entry in document.entries:
        try:
            links += _links(entry, options.needs, packages)
        except InputError as error:
            doubts.append(str(error))
    shared = {options.path: partial(_usage, document, packages)}
    return Found(packages=list(packages.values()), links=links, shared=shared, doubts=doubts)


def _packages(entries: list[Entry], options: FileOptions) -> dict[str, Package]:
    """Return each entry's package, by the entry's name. Entries that share a folder have their names added to it."""
    folders = {entry.name: folder_of_entry(entry, options) for entry in entries}
    entry_counts = Counter(folders.values())
    packages = {}
    for entry in entries:
        folder = folders[entry.name]
        component = folder if entry_counts[folder] == 1 else f"{folder}:{entry.name}"
        paths = paths_of_entry(entry, options)
        packages[entry.name] = Package(
            component=component, folder=folder, name=entry.name, manifest=options.path, paths=paths
        )
    return packages


def _links(entry: Entry, key: str, packages: Mapping[str, Package]) -> list[Link]:
    user = Part(packages[entry.name].component)
    links = []
    for position, name in enumerate(entry.texts(key)):
        if name not in packages:
            raise InputError(f"{entry.place}: it needs {clip(name)!r}, which is no entry of the file")
        links.append(Link(user=user, used=Part(packages[name].component), at=entry.location_of(key, position)))
    return links


def _absent_keys(entries: list[Entry], options: FileOptions) -> Iterator[str]:
    """Yield a doubt for each list that no entry has. Its key may be misspelt, which would hide every edge or path."""
    for key in (options.needs, *map(key_of_patterns, options.paths)):
        if key and not any(key in entry.data for entry in entries):
            yield f"{options.path}: no entry has the key {key!r}. Correct the pack, or give an entry an empty list"


def _absent_folders(files: Files, entries: list[Entry], packages: Mapping[str, Package]) -> Iterator[str]:
    """Yield a doubt for each entry whose folder is not there. No change would ever touch it."""
    existing = {ROOT, *files.paths, *folders_of(files.paths)}  # A submodule is among the paths.
    for entry in entries:
        folder = packages[entry.name].folder
        if folder not in existing:
            yield f"{entry.place}: its folder {clip(folder)} has no file"


def _usage(document: Document, packages: Mapping[str, Package]) -> Usage:
    """Give each entry to its own member, and the file's other keys to all."""
    items = {f"the key {key}": _item(value) for key, value in document.other_keys.items()}
    users = {EVERY_MEMBER: list(items)}
    for entry in document.entries:
        name = f"the entry {entry.name}"
        items[name] = _item(entry.data)
        users[Part(packages[entry.name].component)] = [name]
    return Usage(items=items, users=users)


def _item(value: object) -> Item:
    return Item(content=json.dumps(value, sort_keys=True, default=str))  # To Python itself, true equals 1.
