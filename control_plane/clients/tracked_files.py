"""Lists the files of the checkout that holds a folder."""

from dataclasses import dataclass
from pathlib import Path

from control_plane.clients.git import GITLINK, Git
from control_plane.errors import ServiceError


@dataclass(frozen=True, kw_only=True)
class Files:
    paths: list[str]  # From the repository's root. A submodule is one path.
    submodules: list[str]
    root: Path | None = None


def checkout_files(folder: Path = Path()) -> Files:
    """Return the files that git tracks or would track. Outside a checkout there are none."""
    git = Git(folder)
    try:
        tracked = git.tracked_entries()
        untracked = git.untracked_paths()
        root = Path(git.run("rev-parse", "--show-toplevel").removesuffix("\n"))
    except ServiceError:
        return Files(paths=[], submodules=[])
    paths = [entry.path for entry in tracked] + untracked
    submodules = [entry.path for entry in tracked if entry.mode == GITLINK]
    return Files(paths=paths, submodules=submodules, root=root)
