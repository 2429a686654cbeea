"""Reads the patches that TheRock applies to a submodule. A caller's run builds its sources without them."""

import re
from pathlib import Path


def patched_paths(root: Path, submodule: str) -> list[str] | None:
    """None if a patch does not plainly name its files."""
    paths: set[str] = set()
    for patch in root.glob(f"patches/*/{submodule}/*.patch"):
        headers = re.findall(r"(?m)^diff --git (.*)", patch.read_text(encoding="utf-8", errors="replace"))
        plain = [found for header in headers if (found := re.fullmatch(r"a/(\S+) b/(\S+)", header))]
        if not headers or len(plain) < len(headers):
            return None
        paths.update(path for found in plain for path in found.groups())
    return sorted(paths)
