"""Finds the paths of a repository that hold the pack in use."""

import os
from pathlib import Path

from control_plane.model.program import Origin


def pack_paths(origin: Origin, repository: Path) -> list[str]:
    """Return the folders, ending in /, and the files that hold a pack and those that it extends."""
    # A link counts where it stands and where it leads.
    places = [file.resolve() for file in origin.files.values() if file.is_symlink()]
    for folder in origin.folders:
        file_names = [file.name for file in origin.files.values() if file.parent == folder]
        for place in {Path(os.path.abspath(folder)), folder.resolve()}:
            if place == repository:  # The root holds much else besides.
                places += [place / name for name in file_names]
            else:
                places.append(place)

    found = set()
    for place in places:
        found |= _names_in_a_diff(repository, place)
    return sorted(found)


def _names_in_a_diff(repository: Path, path: Path) -> set[str]:
    """Return a path as the repository names it, and each link or submodule on the way, as a diff shows those."""
    if repository not in path.parents:
        return set()
    own_name = path.relative_to(repository).as_posix()
    if path.is_dir():
        own_name += "/"
    names = {own_name}
    for step in (path, *path.parents):
        is_link_or_submodule = step.is_symlink() or (step / ".git").exists()
        if repository in step.parents and is_link_or_submodule:
            names.add(step.relative_to(repository).as_posix())
    return names
