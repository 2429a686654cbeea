"""Finds the paths of a repository that hold the pack in use."""

import os
from pathlib import Path

from control_plane.model.program import Origin


def pack_paths(origin: Origin, repository: Path) -> list[str]:
    """The folders, ending in /, and the files that hold a pack and those that it extends."""
    found = set()
    for file in origin.files.values():
        found |= _holders(repository, file.resolve()) if file.is_symlink() else set()
    for own in origin.folders:
        # A link counts where it stands and where it leads.
        for folder in {Path(os.path.abspath(own)), own.resolve()}:
            files = [folder / file.name for file in origin.files.values() if file.parent == own]
            found.update(*(_holders(repository, path) for path in (files if folder == repository else [folder])))
    return sorted(found)


def _holders(repository: Path, path: Path) -> set[str]:
    """A path as the repository names it, with each link or submodule on the way, since a diff shows only those."""
    if repository not in path.parents:
        return set()
    steps = [step for step in (path, *path.parents) if repository in step.parents]
    found = {step.relative_to(repository).as_posix() for step in steps if step.is_symlink() or (step / ".git").exists()}
    return found | {path.relative_to(repository).as_posix() + "/" * path.is_dir()}
