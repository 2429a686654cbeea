"""Tells a repository's submodules from its files."""

import re

from control_plane.discover.files import Files

_SUBMODULE_LIST = ".gitmodules"
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\n]*[^"\s])', re.MULTILINE)


def submodules(files: Files) -> set[str]:
    """Return the folder of each submodule. Their files are not the repository's, checked out or not."""
    if not files.has(_SUBMODULE_LIST):
        return set()
    return {path for path in _SUBMODULE_PATH.findall(files.text(_SUBMODULE_LIST)) if path in files.paths}
