"""Reads which targets the compiler is given for each GPU family."""

import re

from control_plane.discover.files import Files
from control_plane.discover.therock.cmake_syntax import Command, statements
from control_plane.errors import InputError

FILE = "cmake/therock_amdgpu_targets.cmake"

_FUNCTION = "therock_add_amdgpu_target"
_PLAIN_NAME = re.compile(r"[\w.+:-]+")
_KEYWORD = re.compile(r"[A-Z_]+")


def targets_by_family(files: Files) -> dict[str, tuple[str, ...]]:
    """Return the targets of each family that the file's plain calls declare. Each target is a family of its own too."""
    targets: dict[str, list[str]] = {}
    for statement in statements(files.text(FILE), FILE):
        if not isinstance(statement, Command) or statement.name != _FUNCTION:
            continue
        words = statement.words()
        if words and _PLAIN_NAME.fullmatch(words[0]):
            for family in dict.fromkeys([words[0], *_values_of("FAMILY", words)]):
                targets.setdefault(family, []).append(words[0])
    if not targets:
        raise InputError(f"{FILE}: it has no plain call of {_FUNCTION}")
    return {family: tuple(members) for family, members in targets.items()}


def _values_of(keyword: str, words: list[str]) -> list[str]:
    values = []
    last_keyword = ""
    for word in words:
        if _KEYWORD.fullmatch(word):
            last_keyword = word
        elif last_keyword == keyword:
            values.append(word)
    return values
