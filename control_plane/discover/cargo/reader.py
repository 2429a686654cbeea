"""Reads the members of a Cargo workspace, their edges, and the files that they share."""

from control_plane.discover.cargo import manifest
from control_plane.discover.cargo.crate import Crate
from control_plane.discover.cargo.links import has_hidden_links, hidden_links, path_links
from control_plane.discover.cargo.lock import LOCK, Lock
from control_plane.discover.cargo.manifest import manifest_in
from control_plane.discover.cargo.usage import lock_usage, manifest_usage
from control_plane.discover.cargo.workspace import Workspace, read_workspace
from control_plane.discover.files import Files
from control_plane.discover.paths import joined, lies_in, pattern_for
from control_plane.discover.protocol import Found, Package
from control_plane.errors import InputError
from control_plane.model.discovery import Source

MANIFEST = manifest.MANIFEST
# What Cargo takes as a package's own without being told. A package at the root has only these, and what it names.
_USUAL_FOLDERS = ("src", "tests", "benches", "examples")
_USUAL_FILES = ("build.rs", "README.md", "README.txt", "README")


def read(files: Files, source: Source) -> Found:
    """Return what the workspace's manifests say. The lock is read only where they cannot show every edge."""
    workspace = read_workspace(files, source.root)
    root_manifest = manifest_in(workspace.folder)
    lock_path = joined(workspace.folder, LOCK)
    has_lock = files.has(lock_path)

    links = path_links(workspace)
    doubts = list(workspace.doubts)
    if has_hidden_links(workspace):
        try:
            links += hidden_links(workspace, Lock(files, lock_path) if has_lock else None)
        except InputError as error:
            doubts.append(str(error))

    shared = {root_manifest: lambda: manifest_usage(workspace, files.toml(root_manifest))}
    if has_lock:
        shared[lock_path] = lambda: lock_usage(workspace, Lock(files, lock_path))
    packages = [_package(crate, workspace) for crate in workspace.crates.values()]
    return Found(packages=packages, links=list(dict.fromkeys(links)), shared=shared, doubts=doubts)


def _package(crate: Crate, workspace: Workspace) -> Package:
    places = list(crate.places)
    if crate.workspace is not None and crate.workspace != workspace.folder:
        places.append(manifest_in(crate.workspace))  # It inherits from the root of another workspace.
    owns_folder = not lies_in(workspace.folder, crate.folder)
    if owns_folder:
        patterns = [pattern_for(place) for place in places if not lies_in(place, crate.folder)]
    else:
        patterns = [*_usual_patterns(crate.folder), *map(pattern_for, places)]
    return Package(
        component=crate.folder,
        folder=crate.folder,
        name=crate.name,
        manifest=manifest_in(crate.folder),
        is_member=crate.is_member,
        owns_folder=owns_folder,
        paths=tuple(dict.fromkeys(patterns)),
    )


def _usual_patterns(folder: str) -> list[str]:
    of_folders = [f"{pattern_for(joined(folder, name))}/**" for name in _USUAL_FOLDERS]
    of_files = [pattern_for(joined(folder, name)) for name in _USUAL_FILES]
    return of_folders + of_files
