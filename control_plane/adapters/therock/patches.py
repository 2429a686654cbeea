"""Reads the patches that TheRock applies to a submodule. A caller's run builds its sources without them."""

import re
from pathlib import Path


def patched_paths(root: Path, submodule: str) -> list[str] | None:
    """Return the submodule's files that a patch touches, or None if a patch does not plainly name its files."""
    paths: set[str] = set()
    for patch in root.glob(f"patches/*/{submodule}/*.patch"):
        text = patch.read_text(encoding="utf-8-sig", errors="replace")
        headers = re.findall(r"(?m)^diff --git (.*)", text)
        if not headers:
            return None
        for header in headers:
            old_and_new = re.fullmatch(r"a/(\S+) b/(\S+)", header)
            if not old_and_new:
                return None
            paths.update(old_and_new.groups())
    return sorted(paths)
