"""Finds rule files that lie in a subfolder, where the pack does not read them."""

import os
from collections.abc import Iterator
from pathlib import Path

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.subject import CheckedPack
from control_plane.common.files import read_toml
from control_plane.errors import InputError
from control_plane.model.program import Program
from control_plane.pack.read.folders import toml_files
from control_plane.pack.read.schema import PACK


def check(pack: CheckedPack) -> Iterator[Finding]:
    message = "this file is not read, because it is in a subfolder; move it up beside the pack's other files"
    data_files = {Path(value.file).name for value in pack.program.checkout.values()}
    rule_keys = {*PACK.keys, *pack.program.catalogs}
    for path, keys in _files_in_subfolders(pack.program):
        is_fixture = "event" in keys
        if is_fixture or path.name in data_files:
            continue
        holds_rules = bool(keys) and keys <= rule_keys
        yield Finding(place=str(path), message=message, severity=Severity.PROBLEM if holds_rules else Severity.WARNING)


def _files_in_subfolders(program: Program) -> Iterator[tuple[Path, set[str]]]:
    """Yield each TOML file below the pack with its top keys, but for those of other packs and of `fixtures`."""
    root = program.origin.folders[0]
    parents = {folder.resolve() for folder in program.origin.folders[1:]}
    for parent, subfolders, _ in os.walk(root):
        folder = Path(parent)
        files = {path: _keys(path) for path in toml_files(folder) if folder != root}
        is_pack = any(path.name == "pack.toml" or keys & {"format", "extends"} for path, keys in files.items())
        if is_pack or folder.resolve() in parents:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if name != "fixtures" and not name.startswith("."))
        yield from files.items()


def _keys(path: Path) -> set[str]:
    try:
        return set(read_toml(path))
    except InputError:
        return set()
