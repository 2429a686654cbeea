"""Reads scripts, JSON and JavaScript that have `${{ }}` expressions in them."""

import re

from control_plane.checks.workflows.follow.written import UNKNOWN, readable_pieces
from control_plane.checks.workflows.senders.dispatch import Inputs

MASK = re.compile(r"__EXPRESSION_\d+__")

_PLAIN_STRING = re.compile(r"""'[^'\\]*'|"[^"\\]*"|`[^`\\$]*`""")
_BOOLEAN_OR_NUMBER = re.compile(r"true|false|[\d.]+")
_ENVIRONMENT_VARIABLE = re.compile(r"process\.env\.(?P<name>\w+)")
_MEMBER = re.compile(r"""(?s)(?P<quote>["']?)(?P<key>[\w.-]+)(?P=quote)\s*(?::\s*(?P<value>.*))?""")
_STRING_OR_PUNCTUATION = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[()\[\]{},]""")


class MaskedText:
    """A script or a payload in which one plain word masks each expression, so that it can be cut up safely."""

    def __init__(self, source: str) -> None:
        self._expressions: dict[str, str] = {}
        self.masked = ""
        for piece in readable_pieces(source):
            if piece.expression:
                self.masked += self.mask(piece.source)
            else:
                self.masked += piece.source

    def mask(self, expression: str) -> str:
        """Return a new word that stands for an expression."""
        word = f"__EXPRESSION_{len(self._expressions)}__"
        self._expressions[word] = expression
        return word

    def unmask(self, part: str) -> str:
        return MASK.sub(lambda word: self._expressions.get(word[0], word[0]), part)

    def read_value(self, source: str) -> str:
        """Read a value of JSON or JavaScript. Code that computes one is not followed."""
        if _PLAIN_STRING.fullmatch(source):
            return self.unmask(source[1:-1])
        if _BOOLEAN_OR_NUMBER.fullmatch(source) or MASK.fullmatch(source):
            return self.unmask(source)
        variable = _ENVIRONMENT_VARIABLE.fullmatch(source)
        if variable:
            return as_expression(f"env.{variable['name']}")
        return UNKNOWN

    def read_inputs(self, source: str) -> Inputs:
        members = object_members(source)
        if members is None:
            return self.read_value(source)
        return {key: self.read_value(value) for key, value in members.items()}


def as_expression(source: str) -> str:
    return "${{ " + source + " }}"


def object_members(source: str) -> dict[str, str] | None:
    """Return the source of each member of the object that `source` starts with. None if its keys cannot be known."""
    if not source.startswith("{"):
        return None
    members = {}
    for part in _split_at_commas(source.removeprefix("{")):
        if not part.strip():
            continue
        member = _MEMBER.fullmatch(part.strip())
        if member is None or MASK.search(member["key"]):
            return None
        members[member["key"]] = member["value"] or member["key"]  # In JavaScript, {ref} is short for {ref: ref}.
    return members


def _split_at_commas(source: str) -> list[str]:
    """Cut JSON or JavaScript at the commas outside brackets and quotes, up to a bracket that closes nothing."""
    parts = []
    depth = 0
    start = 0
    end = len(source)
    for token in _STRING_OR_PUNCTUATION.finditer(source):
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
        if depth < 0:
            end = token.start()
            break
        if token[0] == "," and depth == 0:
            parts.append(source[start : token.start()])
            start = token.end()
    parts.append(source[start:end])
    return parts
