"""Turns the tokens of a path pattern into regular expressions.

Each wildcard but the last of its kind takes as little as it can, and an atomic group `(?>...)` keeps it to that. So a
pattern with many wildcards stays quick on a long path.
"""

import re
from dataclasses import dataclass, field

REPEATS = ("?", "+")  # As on GitHub, these apply to the character before them.

_ANY_FOLDERS = "(?:.*?/)??"
_ANY_TEXT = ".*?"
_ANY_TEXT_IN_A_NAME = "[^/]*?"
_CHARACTER_SET = re.compile(r"\[(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w.])++\]")


@dataclass(kw_only=True)
class _Piece:
    """A wildcard that crosses folders, and the tokens up to the next such wildcard."""

    wildcard: str
    tokens: list[str] = field(default_factory=list)


def regex_for_paths(tokens: list[str]) -> str:
    """Return the regular expression for the paths that a pattern matches."""
    pieces = [_Piece(wildcard="")]
    previous = "/"
    for token in tokens:
        if token == "**/" and previous.endswith("/"):
            pieces.append(_Piece(wildcard=_ANY_FOLDERS))
        elif token == "**/":
            pieces.append(_Piece(wildcard=_ANY_TEXT, tokens=["/"]))
        elif token == "**":
            pieces.append(_Piece(wildcard=_ANY_TEXT))
        else:
            pieces[-1].tokens.append(token)
        previous = token

    expression = ""
    for piece in pieces:
        part = piece.wildcard + _regex_within_names(piece.tokens)
        if piece.wildcard and piece is not pieces[-1] and _has_fixed_length(piece.tokens):
            part = f"(?>{part})"
        expression += part
    return rf"(?s:{expression})\Z"


def regex_for_leading_folders(tokens: list[str]) -> str:
    """Return the regular expression for the folders that a pattern's leading folders could be, or empty text."""
    folders = []
    name: list[str] = []
    for token in tokens:
        if token.startswith("**"):
            folders.append(_regex_within_names(name) + ".*")
            break
        if token == "/":
            folders.append(_regex_within_names(name))
            name = []
        else:
            name.append(token)
    if not folders:
        return ""

    expression = folders.pop()
    for folder in reversed(folders):
        expression = f"{folder}(?:/{expression})?"
    return f"(?s:{expression})"


def _has_fixed_length(tokens: list[str]) -> bool:
    """Tell whether the text between the wildcards has one length. If not, its first match may be the wrong one."""
    return not any(token in REPEATS for token in tokens)


def _regex_within_names(tokens: list[str]) -> str:
    """Translate tokens whose only wildcard is `*`."""
    parts = [""]  # Each but the first starts with a *.
    for token in tokens:
        if token == "*":
            parts.append(_ANY_TEXT_IN_A_NAME)
        else:
            parts[-1] += _regex_for_character(token)
    if _has_fixed_length(tokens):
        parts[1:-1] = [f"(?>{part})" for part in parts[1:-1]]
    return "".join(parts)


def _regex_for_character(token: str) -> str:
    if token == "?":
        return "?"
    if token == "+":
        return r"+\+?"  # So that a name with a + in it also matches as it is written.
    if not token.startswith("["):
        return re.escape(token.removeprefix("\\"))
    is_backwards = any(low > high for low, high in re.findall(r"(\w)-(\w)", token))
    if is_backwards or not _CHARACTER_SET.fullmatch(token):
        raise ValueError(f"{token} is not a set such as [a-z0-9]. Write \\[ and \\] for plain brackets.")
    return token
