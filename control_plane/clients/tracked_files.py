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
    """Those that git tracks or would track; none outside a checkout."""
    git, everywhere = Git(folder), ("-z", "--full-name", "--", ":/")
    try:
        tracked = [entry.partition("\t") for entry in git.run("ls-files", "--stage", *everywhere).split("\0")[:-1]]
        new = git.run("ls-files", "--others", "--exclude-standard", *everywhere).split("\0")[:-1]
        root = Path(git.run("rev-parse", "--show-toplevel").removesuffix("\n"))
    except ServiceError:
        return Files(paths=[], submodules=[])
    submodules = [path for details, _, path in tracked if details.startswith(GITLINK)]
    return Files(
        paths=[*(path for _, _, path in tracked), *(path.rstrip("/") for path in new)], submodules=submodules, root=root
    )
