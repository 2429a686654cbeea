"""Reads the syntax that go.mod and go.work share."""

import codecs
import re
from dataclasses import dataclass, field

from control_plane.errors import InputError

_TOKEN = re.compile(
    r"""
      (?P<comment> //.* )
    | (?P<quoted> "(?:[^"\\]|\\.)*" | `[^`]*` )
    | (?P<word> [()\[\]{},] | (?:[^\s()\[\]{},/"`]|/(?![/*]))+ )
    | (?P<stray> \S )
    """,
    re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\(?:[abfnrtv\\"]|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|u[0-9a-fA-F]{4})""")


@dataclass(frozen=True, kw_only=True)
class Statement:
    """One directive. A line of a block has the block's verb."""

    verb: str
    words: tuple[str, ...]
    line: int = field(compare=False)


def read_statements(text: str, path: str) -> list[Statement]:
    """Return the directives of a file. Raise InputError if its syntax is wrong."""
    statements = []
    block: Statement | None = None
    for number, line in enumerate(text.split("\n"), start=1):
        words = _words(line, f"{path}: line {number}")
        if not words:
            continue
        if block and words == (")",):
            block = None
        elif block:
            statements.append(Statement(verb=block.verb, words=words, line=number))
        elif words[1:] == ("(",):
            block = Statement(verb=words[0], words=(), line=number)
        elif words[1:] != ("(", ")"):
            statements.append(Statement(verb=words[0], words=words[1:], line=number))
    if block:
        raise InputError(f"{path}: line {block.line}: this block is never closed")
    return statements


def _words(line: str, where: str) -> tuple[str, ...]:
    words = []
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "stray":
            raise InputError(f"{where}: it has an unclosed quote, or a comment that does not start with //")
        if token.lastgroup == "quoted":
            words.append(_unquoted(token[0]))
        elif token.lastgroup == "word":
            words.append(token[0])
    return tuple(words)


def _unquoted(token: str) -> str:
    if token.startswith("`"):
        return token[1:-1]
    return _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), token[1:-1])
