"""Loads a rule pack, whichever format it is in."""

import os
from pathlib import Path

from control_plane.model.program import Origin, Program
from control_plane.pack.folders import built_in_packs, find_folder, format_of, read_folder

DEFAULT_PACK = "therock"


def load_rules(name_or_folder: str | os.PathLike[str] = DEFAULT_PACK) -> Program:
    """Loads a built-in pack by its name, or any pack by its folder. The result is only for passing to `plan`."""
    own = read_folder(find_folder(os.fspath(name_or_folder), Path(), built_in_packs()), [])
    if format_of(own) == 1:
        from control_plane.pack.format1.load import compile_pack
    else:
        from control_plane.pack.compile import compile_pack
    program, files = compile_pack(own)
    folders = tuple(dict.fromkeys(file.path.parent for file in files))
    return program._replace(origin=Origin(folders, {file.name: file.path for file in files}))
