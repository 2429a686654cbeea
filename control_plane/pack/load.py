"""Loads a rule pack."""

import os
from dataclasses import replace
from pathlib import Path

from control_plane.model.program import Origin, Program
from control_plane.pack.compile.program import Discover, compile_pack
from control_plane.pack.read.folders import File, built_in_packs, check_format, find_folder, read_folder

DEFAULT_PACK = "therock"


def load_pack(name_or_folder: str | os.PathLike[str], discover: Discover) -> Program:
    """Load a built-in pack by its name, or any pack by its folder, with what `discover` finds for its sources."""
    folder = find_folder(os.fspath(name_or_folder), Path(), built_in_packs())
    own_files = read_folder(folder, [])
    check_format(folder, own_files)
    return load_files(own_files, discover)


def load_files(own_files: list[File], discover: Discover) -> Program:
    """Load the pack that has these files of its own. They need not have been written yet."""
    program, files = compile_pack(own_files, discover)
    origin = Origin(
        folders=tuple(dict.fromkeys(file.path.parent for file in files)),
        files={file.name: file.path for file in files},
        checkout=program.discovery.root,
    )
    return replace(program, origin=origin)
