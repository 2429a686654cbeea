"""Chooses the rule pack that a command uses, and finds the rules that look like part of it and are not."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from control_plane.clients.git import enclosing_repository
from control_plane.common.files import parse_toml, read_text
from control_plane.errors import InputError
from control_plane.model.program import Program
from control_plane.pack.folders import toml_files
from control_plane.pack.load import DEFAULT_PACK, load_rules

OWN_PACK = "ci-rules"


def chosen_rules(given: str | None, environ: Mapping[str, str]) -> Program:
    """The one that was named, or else the repository's own, or else the default."""
    return load_rules(given or environ.get("CONTROL_PLANE_RULES") or _own_pack(environ) or DEFAULT_PACK)


def _own_pack(environ: Mapping[str, str]) -> str:
    """Return the folder of the repository's own pack, or empty text if it has none."""
    roots = (str(enclosing_repository(Path()) or Path()), environ.get("GITHUB_WORKSPACE", ""))
    for root in filter(None, roots):
        folder = Path(root, OWN_PACK)
        if os.path.isdir(folder) and toml_files(folder):
            return os.path.join(".", os.path.relpath(folder))
    return ""


def unread_files(program: Program) -> Iterator[Path]:
    """List the TOML files below a pack, but for fixtures, other packs and files that its facts read."""
    root = program.origin.folders[0]
    known = {folder.resolve() for folder in program.origin.folders[1:]}
    data_files = {Path(value.file).name for value in program.checkout.values()}
    for parent, names, _ in os.walk(root):
        folder = Path(parent)
        files = {path: _keys(path) for path in toml_files(folder) if folder != root}
        is_pack = any(path.name == "pack.toml" or keys & {"format", "extends"} for path, keys in files.items())
        if is_pack or folder.resolve() in known:
            names.clear()
        else:
            names[:] = sorted(name for name in names if name != "fixtures" and not name.startswith("."))
            yield from (path for path, keys in files.items() if "event" not in keys and path.name not in data_files)


def _keys(path: Path) -> set[str]:
    try:
        return set(parse_toml(read_text(path), str(path)))
    except InputError:
        return set()
