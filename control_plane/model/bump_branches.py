"""The names of the branches that `bump` makes."""

import re

# A slash, and what git refuses in a branch's name.
_UNUSABLE = re.compile(r"[/\x00-\x20\x7f~^:?*\[\\]|\.(?=\.)|@(?=\{)")


def bump_branch(path: str, commit: str) -> str:
    """Name the branch that moves the submodule at `path` to `commit`."""
    return f"bump-{_UNUSABLE.sub('-', path)}-{commit[:7]}"
