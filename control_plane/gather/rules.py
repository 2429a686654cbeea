"""Chooses the rule pack that a command uses, and loads it with what it discovers in the checkout."""

import os
from functools import partial
from pathlib import Path

from control_plane.clients.git import Git, enclosing_repository
from control_plane.common.environment import Environment
from control_plane.model.discovery import Discovery, Source
from control_plane.model.program import Program
from control_plane.pack.load import DEFAULT_PACK, load_pack
from control_plane.pack.read.subfolders import may_hold_rules

OWN_PACK = "ci-rules"


def load_rules(
    name_or_folder: str | os.PathLike[str] = DEFAULT_PACK, checkout: str | os.PathLike[str] | None = None
) -> Program:
    """Load a built-in pack by its name, or any pack by its folder. The result is only for passing to `plan`.

    The pack's `discover` reads `checkout`, which is by default the repository that holds the current folder.
    """
    root = Path(checkout or enclosing_repository(Path()) or Path())
    return load_pack(name_or_folder, partial(discover_in, root, Git(root)))


def chosen_pack(given: str | None, environment: Environment) -> str:
    """Return the pack that was named, or else the repository's own, or else the default."""
    return given or environment.rules or _own_pack(environment) or DEFAULT_PACK


def chosen_rules(given: str | None, environment: Environment) -> Program:
    """Load the chosen pack, with what it discovers in the checkout that the command starts in."""
    name = chosen_pack(given, environment)
    root = checkout_root(environment)
    return load_pack(name, partial(discover_in, root, Git(root, environment)))


def discover_in(root: Path, git: Git, sources: tuple[Source, ...]) -> Discovery:
    """Return what a pack's sources find in a checkout."""
    if not sources:
        return Discovery(root=root)
    from control_plane.discover.checkout import discover  # A pack with no source does not pay for this import.

    return discover(sources, root, git)


def workspace_of(environment: Environment) -> Path:
    """Return the folder that a real run's checkouts share."""
    return Path(environment.workspace or enclosing_repository(Path()) or ".").resolve()


def checkout_root(environment: Environment) -> Path:
    """Return the repository that the command starts in, unless it lies outside a workspace that is a checkout."""
    workspace = workspace_of(environment)
    start = enclosing_repository(Path())
    if start is None or start in workspace.parents:
        return workspace
    if not start.is_relative_to(workspace) and (workspace / ".git").exists():
        return workspace
    return start


def _own_pack(environment: Environment) -> str:
    """Return the folder of the repository's own pack, or empty text if it has none."""
    roots = (str(enclosing_repository(Path()) or Path()), environment.workspace)
    for root in filter(None, roots):
        folder = Path(root, OWN_PACK)
        if os.path.isdir(folder) and may_hold_rules(folder):
            return os.path.join(".", os.path.relpath(folder))
    return ""
