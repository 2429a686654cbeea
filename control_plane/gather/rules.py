"""Chooses the rule pack that a command uses."""

import os
from pathlib import Path

from control_plane.clients.git import enclosing_repository
from control_plane.common.environment import Environment
from control_plane.model.program import Program
from control_plane.pack.load import DEFAULT_PACK, load_rules
from control_plane.pack.read.subfolders import may_hold_rules

OWN_PACK = "ci-rules"


def chosen_rules(given: str | None, environment: Environment) -> Program:
    """Load the pack that was named, or else the repository's own, or else the default."""
    return load_rules(given or environment.rules or _own_pack(environment) or DEFAULT_PACK)


def _own_pack(environment: Environment) -> str:
    """Return the folder of the repository's own pack, or empty text if it has none."""
    roots = (str(enclosing_repository(Path()) or Path()), environment.workspace)
    for root in filter(None, roots):
        folder = Path(root, OWN_PACK)
        if os.path.isdir(folder) and may_hold_rules(folder):
            return os.path.join(".", os.path.relpath(folder))
    return ""
