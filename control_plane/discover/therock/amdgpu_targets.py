"""Reads which targets the compiler is given for each GPU family."""

import re

from control_plane.discover.files import Files

FILE = "cmake/therock_amdgpu_targets.cmake"

_CALL = re.compile(r"(?im)^[ \t]*therock_add_amdgpu_target[ \t]*\(([^()]*)\)")
_QUOTED_OR_COMMENT = re.compile(r'"([^"\n]*)"|#.*')
_WORD = re.compile(r"[\w.+:-]+")
_KEYWORD = re.compile(r"[A-Z_]+")


def targets_by_family(files: Files) -> dict[str, tuple[str, ...]]:
    """Return the targets of each family that CMake knows. Each target is also a family of its own."""
    if not files.has(FILE):
        return {}
    code = _QUOTED_OR_COMMENT.sub(_as_one_word, files.text(FILE))
    targets: dict[str, list[str]] = {}
    for call in _CALL.findall(code):
        arguments = call.split()
        if arguments and _WORD.fullmatch(arguments[0]):
            for family in dict.fromkeys([arguments[0], *_values_of("FAMILY", arguments)]):
                targets.setdefault(family, []).append(arguments[0])
    return {family: tuple(members) for family, members in targets.items()}


def _as_one_word(found: re.Match[str]) -> str:
    """Return nothing for a comment, and one word for quoted text, which may hold spaces and brackets."""
    if found[1] is None:
        return ""
    return re.sub(r"[\s()]", "-", found[1]) or "-"


def _values_of(keyword: str, arguments: list[str]) -> list[str]:
    values = []
    last_keyword = ""
    for argument in arguments:
        if _KEYWORD.fullmatch(argument):
            last_keyword = argument
        elif last_keyword == keyword:
            values.append(argument)
    return values
