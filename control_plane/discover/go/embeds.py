"""Reads the `//go:embed` directives of .go files, which name the files that a package compiles in."""

import re
from collections.abc import Iterable

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, is_outside, joined, pattern_for
from control_plane.planning.paths.matching import folders_of

_DIRECTIVE = re.compile(rb"//go:embed[ \t]([^\r\n]*)")
_WORD = re.compile(r"""["`]([^"`]+)["`]|(\S+)""")
_WILDCARDS = re.compile(r"(?:[*?]|\[[^\]]*\])+")


def embedded_patterns(files: Files, sources: Iterable[str]) -> list[str]:
    """Return patterns for all that some .go files embed."""
    with_other_files = folders_of(path for path in files.paths if not path.endswith(".go"))
    candidates = [path for path in sources if "/" not in path or folder_of(path) in with_other_files]
    patterns = []
    for path, content in files.sources(candidates):
        for directive in _DIRECTIVE.finditer(content):
            is_whole_line = not content[: directive.start()].rpartition(b"\n")[2].strip()
            if is_whole_line:
                patterns += _patterns(folder_of(path), directive[1].decode(errors="replace"))
    return sorted(set(patterns))


def _patterns(folder: str, arguments: str) -> list[str]:
    patterns = []
    for quoted, plain in _WORD.findall(arguments):
        named = (quoted or plain).removeprefix("all:")
        if is_outside(named) or joined(folder, named) == folder:  # Go refuses these.
            continue
        pieces = _WILDCARDS.split(joined(folder, named))
        pattern = "*".join(map(pattern_for, pieces))
        patterns.append(pattern)
        if len(pieces) > 1:
            patterns.append(f"{pattern}/**")  # A folder that matches is embedded whole.
    return patterns
