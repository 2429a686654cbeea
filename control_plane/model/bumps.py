"""What a pack says of an upstream's pins, and the names of the branches that `bump` makes."""

import re
from dataclasses import dataclass

# A slash, and what git refuses in a branch's name.
_UNUSABLE = re.compile(r"[/\x00-\x20\x7f~^:?*\[\\]|\.(?=\.)|@(?=\{)")


@dataclass(frozen=True, kw_only=True)
class BackReference:
    """Where a submodule's upstream pins this repository."""

    files: tuple[str, ...]  # A * may stand in the file's name.
    commit_key: str
    run_id_key: str
    workflow: str

    @property
    def keys(self) -> dict[str, str]:
        """Return the dotted YAML keys that are set, by the kind of pin that each holds."""
        both = {"commit_key": self.commit_key, "run_id_key": self.run_id_key}
        return {kind: key for kind, key in both.items() if key}


def bump_branch(path: str, commit: str) -> str:
    """Name the branch that moves the submodule at `path` to `commit`."""
    return f"bump-{_UNUSABLE.sub('-', path)}-{commit[:7]}"
