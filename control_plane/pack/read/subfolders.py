"""Refuses rules that lie in a subfolder of their pack, where they would never be read."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from control_plane.common.files import read_toml
from control_plane.errors import InputError, nearest
from control_plane.pack.read.folders import File, toml_files
from control_plane.pack.read.node import top_of
from control_plane.pack.read.schema import PACK

Data = dict[str, Any]


def refuse_rules_in_subfolders(files: list[File]) -> None:
    """Look below a pack and its parents. Fixtures, other packs and other tools' TOML files may lie there."""
    rule_keys = set(PACK.keys)
    for file in files:
        rule_keys.update(file.data)  # The pack's own catalogs.
    read_by_facts = _files_that_facts_read(files)

    for folder in dict.fromkeys(file.path.parent for file in files):
        for path, data in _files_below(folder):
            if path.name in read_by_facts:
                continue
            if data is None or _holds_rules(data, rule_keys):
                raise InputError(
                    f"{path}: This file is in a subfolder of the pack, where rules are not read. "
                    f"Move it up into {folder}. If it is not one of the pack's rule files, move it out of that folder."
                )


def may_hold_rules(folder: Path) -> bool:
    """Tell whether a folder has a TOML file, even in a subfolder. It must then be loaded, and not passed over."""
    return any(toml_files(each) for each in _walk(folder))


def _files_that_facts_read(files: list[File]) -> set[str]:
    """Return the name, without its folder, of each file from which a fact takes its value."""
    facts = top_of(files)["facts"].table()
    return {Path(fact["file"].text()).name for fact in facts.values()}


def _files_below(pack: Path) -> Iterator[tuple[Path, Data | None]]:
    """Yield each TOML file in a pack's subfolders, but for those of other packs."""
    other_packs: list[Path] = []
    for folder in _walk(pack):
        if folder == pack or any(folder.is_relative_to(other) for other in other_packs):
            continue
        files = {path: _read(path) for path in toml_files(folder)}
        if any(_starts_a_pack(path, data or {}) for path, data in files.items()):
            other_packs.append(folder)
        else:
            yield from files.items()


def _walk(top: Path) -> Iterator[Path]:
    """Yield a folder and all those below it, but for `fixtures` and hidden ones."""
    for folder, subfolders, _ in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if name != "fixtures" and not name.startswith("."))
        yield Path(folder)


def _read(path: Path) -> Data | None:
    """Return a file's data, or None if it is broken. Nothing then shows that it does not hold rules."""
    try:
        return read_toml(path)
    except InputError:
        return None


def _starts_a_pack(path: Path, data: Data) -> bool:
    return path.name == "pack.toml" or "extends" in data or isinstance(data.get("format"), int)


def _holds_rules(data: Data, rule_keys: set[str]) -> bool:
    """Tell whether at least half of a file's top keys are a pack's, perhaps misspelt. Other tools share a few."""
    is_fixture = "event" in data
    if is_fixture or not data:
        return False
    like_rules = 0
    for key, value in data.items():
        is_catalog = isinstance(value, dict) and "keys" in value
        if is_catalog or nearest(key, rule_keys, cutoff=0.8):
            like_rules += 1
    return like_rules >= len(data) / 2
