"""Finds the reader of a source, and lets it read."""

from importlib import import_module
from typing import cast

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, lies_in
from control_plane.discover.protocol import Found, Package, Reader
from control_plane.errors import InputError
from control_plane.model.discovery import Source


def read_source(files: Files, source: Source) -> Found:
    """Return what one source finds. If it cannot list its members, return all that could be, with a doubt."""
    reader = cast(Reader, import_module(f"{__package__}.{source.reader}.reader"))
    try:
        return reader.read(files, source)
    except InputError as error:
        return Found(packages=_possible_members(files, source, reader.MANIFEST), doubts=[str(error)])


def _possible_members(files: Files, source: Source, manifest_name: str) -> list[Package]:
    """Return a member for each manifest, and one for the root, so that a job over the members never has no row."""
    manifests = files.named(manifest_name) if manifest_name else []
    folders = {folder_of(path) for path in manifests if lies_in(path, source.root)}
    members = []
    for folder in sorted({source.root, *folders}):
        members.append(Package(component=folder, folder=folder, owns_folder=folder != source.root))
    return members
