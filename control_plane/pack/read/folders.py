"""Finds a pack's folder and reads its files, and those of the packs that it extends."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from control_plane.common.files import read_toml
from control_plane.errors import InputError, unknown

MAX_EXTENDS = 10
FORMAT = 2


@dataclass(frozen=True, kw_only=True)
class File:
    """One TOML file of a pack."""

    name: str  # Short and unique, such as therock/jobs.toml. The place of each rule starts with it.
    path: Path
    data: dict[str, Any]
    depth: int  # 0 for the pack that was asked for, 1 for the one that it extends, and so on.


def built_in_packs() -> Path:
    package = Path(__file__).parents[2]
    return package / "packs" if (package / "packs").is_dir() else package.parent / "rules"


def find_folder(name: str, beside: Path, built_in: Path) -> Path:
    """A bare name is a built-in pack if there is one, so that a stray folder cannot take its place."""
    is_bare = name.strip(".") and not {"/", os.sep} & set(name)
    if is_bare and os.path.isdir(built_in / name.lower()):
        return built_in / name.lower()
    folder = beside / name.replace("\\", "/")
    if not os.path.isdir(folder):
        names = sorted(path.name for path in built_in.iterdir() if path.is_dir())
        raise InputError(f"{unknown('rule pack', name, names)} Or give the folder that holds your TOML files.")
    if not toml_files(folder):
        raise InputError(f"{folder} holds no .toml file. Give the pack's own folder, or run `control-plane init`.")
    return folder


def toml_files(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.suffix.lower() == ".toml" and path.name[0] != ".")
    return sorted(found, key=lambda path: path.name)


def read_folder(folder: Path, children: list[File]) -> list[File]:
    """The files of one pack. `children` are those of the packs that extend it."""
    depth, resolved = children[-1].depth + 1 if children else 0, folder.resolve()
    if depth > MAX_EXTENDS or any(file.path.parent.resolve() == resolved for file in children):
        raise InputError(f"{folder}: `extends` loops, or goes more than {MAX_EXTENDS} packs deep. End it.")
    files, taken = [], {file.name for file in children}
    for path in toml_files(folder):
        name = f"{resolved.name}/{path.name}"
        while name in taken:
            name = f"extended/{name}"
        files.append(File(name=name, path=path, data=read_toml(path, "rule file"), depth=depth))
    return files


def with_parents(files: list[File], built_in: Path) -> list[File]:
    """A pack's files, followed by those of each pack that it extends."""
    own, found = files, list(files)
    while file := next((file for file in own if file.data.get("extends", "") != ""), None):
        if not isinstance(file.data["extends"], str):
            _fail(file, "extends", "It must be the name or the folder of one pack.")
        try:
            folder = find_folder(file.data["extends"], file.path.parent, built_in)
        except InputError as error:
            _fail(file, "extends", str(error))
        own = read_folder(folder, found)
        check_format(folder, own)
        found += own
    return found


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
    from control_plane.pack.read.places import line_in

    raise InputError(f"{line_in(file.path, (key,))}: {key}: {message}") from None
