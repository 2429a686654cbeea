"""Finds a pack's folder and reads its files, and those of the packs that it extends."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from control_plane.common.files import read_toml
from control_plane.errors import InputError, unknown
from control_plane.pack.read.places import line_in

MAX_EXTENDS = 10
FORMAT = 2


@dataclass(frozen=True, kw_only=True)
class File:
    """One TOML file of a pack."""

    name: str  # Short and unique, such as therock/jobs.toml. A rule's location names its file by this.
    path: Path
    data: dict[str, Any]
    depth: int  # 0 for the pack that was asked for, 1 for the one that it extends, and so on.


def built_in_packs() -> Path:
    """Return the folder of the built-in packs: inside the package once it is installed, and beside it before."""
    package = Path(__file__).parents[2]
    installed = package / "packs"
    if installed.is_dir():
        return installed
    return package.parent / "rules"


def find_folder(name: str, beside: Path, built_in: Path) -> Path:
    """Return a pack's folder. A bare name is a built-in pack if there is one, so a stray folder cannot replace it."""
    is_bare = name.strip(".") and "/" not in name and os.sep not in name
    if is_bare and os.path.isdir(built_in / name.lower()):
        return built_in / name.lower()
    folder = beside / name.replace("\\", "/")
    if not os.path.isdir(folder):
        names = sorted(path.name for path in built_in.iterdir() if path.is_dir())
        raise InputError(f"{unknown('rule pack', name, names)} Or give the folder that holds your TOML files.")
    if not toml_files(folder):
        raise InputError(
            f"{folder} holds no .toml file, and rules are not read from its subfolders. "
            "Give the pack's own folder, move the rules up into this one, or run `control-plane init`."
        )
    return folder


def toml_files(folder: Path) -> list[Path]:
    """Return the TOML files directly in a folder, but for hidden ones, in the order of their names."""
    found = []
    for name in sorted(os.listdir(folder)):
        if name.lower().endswith(".toml") and not name.startswith("."):
            found.append(folder / name)
    return found


def read_folder(folder: Path, children: list[File]) -> list[File]:
    """Read the files of one pack. `children` are the files of the packs that extend it."""
    depth = children[-1].depth + 1 if children else 0
    resolved = folder.resolve()
    was_read = any(file.path.parent.resolve() == resolved for file in children)
    if was_read or depth > MAX_EXTENDS:
        raise InputError(f"{folder}: `extends` loops, or goes more than {MAX_EXTENDS} packs deep. End it.")

    taken = {file.name for file in children}
    files = []
    for path in toml_files(folder):
        name = f"{resolved.name}/{path.name}"
        while name in taken:
            name = f"extended/{name}"
        data = read_toml(path, "rule file")
        files.append(File(name=name, path=path, data=data, depth=depth))
    return files


def with_parents(files: list[File], built_in: Path) -> list[File]:
    """Return a pack's files, followed by those of each pack that it extends."""
    found = list(files)
    folder = _parent_folder(files, built_in)
    while folder:
        parent = read_folder(folder, found)
        check_format(folder, parent)
        found += parent
        folder = _parent_folder(parent, built_in)
    return found


def _parent_folder(files: list[File], built_in: Path) -> Path | None:
    """Return the folder of the pack that these files extend, if they extend one."""
    for file in files:
        name = file.data.get("extends", "")
        if name == "":
            continue
        if not isinstance(name, str):
            _fail(file, "extends", "It must be the name or the folder of one pack.")
        try:
            return find_folder(name, file.path.parent, built_in)
        except InputError as error:
            _fail(file, "extends", str(error))
    return None


def check_format(folder: Path, files: list[File]) -> None:
    """Refuse a pack that does not state its format, since rules of format 1 would load with other meanings."""
    upgrade = 'If it was written for format 1, follow "Upgrading from rules format 1" in CHANGELOG.md first.'
    stating = [file for file in files if "format" in file.data]
    if not stating:
        raise InputError(
            f"The pack in {folder} does not state its format. "
            f"Put format = {FORMAT} at the top of one of its files, before any [table]. {upgrade}"
        )
    for file in stating:
        stated = file.data["format"]
        if type(stated) is int and stated > FORMAT:
            _fail(file, "format", f"This control-plane reads format {FORMAT} only. A later format needs a later one.")
        if type(stated) is not int or stated != FORMAT:
            _fail(file, "format", f"The pack must state format = {FORMAT}. {upgrade}")


def _fail(file: File, key: str, message: str) -> NoReturn:
    raise InputError(f"{line_in(file.path, (key,))}: {key}: {message}") from None
