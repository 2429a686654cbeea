"""Finds the reader of a source, and lets it read."""

from dataclasses import replace
from importlib import import_module
from typing import cast

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, lies_in, pattern_for
from control_plane.discover.protocol import Found, Package, Reader
from control_plane.errors import InputError, clip
from control_plane.model.discovery import ROOT, Source
from control_plane.pack.compile.patterns import compile_pattern


def read_source(files: Files, source: Source) -> Found:
    """Return what one source finds. If it cannot list its members, return all that could be, with a doubt."""
    reader = cast(Reader, import_module(f"{__package__}.{source.reader}.reader"))
    try:
        found = reader.read(files, source)
    except InputError as error:
        found = Found(packages=_possible_members(files, source, reader.MANIFEST), doubts=[str(error)])
    return _without_unusable_paths(found)


def _without_unusable_paths(found: Found) -> Found:
    """Turn a path that no pattern can match, such as one that ends in a space, into a doubt."""
    packages = []
    doubts = list(found.doubts)
    for package in found.packages:
        if _has_usable_paths(package):
            packages.append(package)
            continue
        naming_files = (link.at.file for link in found.links if link.used.component == package.component)
        file = package.manifest or next(naming_files, package.folder)
        doubts.append(f"{file}: a path of {clip(package.folder, 80)!r} is too long or too odd to be matched")
        packages.append(replace(package, owns_folder=False, paths=()))
    return replace(found, packages=packages, doubts=doubts)


def _has_usable_paths(package: Package) -> bool:
    patterns = list(package.paths)
    if package.owns_folder and package.folder != ROOT:
        patterns.append(f"!{pattern_for(package.folder)}")  # As a member around it spells it, which is longest.
    try:
        for pattern in patterns:
            compile_pattern(pattern)
    except ValueError:
        return False
    return True


def _possible_members(files: Files, source: Source, manifest_name: str) -> list[Package]:
    """Return a member for each manifest, and one for the root, so that a job over the members never has no row."""
    manifests = files.named(manifest_name) if manifest_name else []
    folders = {folder_of(path) for path in manifests if lies_in(path, source.root)}
    members = []
    for folder in sorted({source.root, *folders}):
        members.append(Package(component=folder, folder=folder, owns_folder=folder != source.root))
    return members
