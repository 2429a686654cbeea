"""Compiles plain values: text with `{facts}` in it, lists, numbers, booleans and regular expressions."""

import re

from control_plane.errors import InputError, clip
from control_plane.model.expressions import Expression, Ref, Template
from control_plane.model.values import Url, regex
from control_plane.pack.compile.names import Names
from control_plane.pack.read.node import Node

_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>[A-Za-z_][\w-]*(?:\.[\w-]+)*)\}|[{}]")
_GITHUB_EXPRESSION = re.compile(r"\$\{\{(\s|\w+[.(])")  # Not ${{HOME}}, which is how a pack spells ${HOME}.


def compile_expression(names: Names, node: Node, *, may_be_url: bool = False) -> Expression:
    written = node.value
    if isinstance(written, str):
        return compile_text(names, node, may_be_url=may_be_url)
    if isinstance(written, list):
        return tuple(compile_text(names, item) for item in node.own_items())
    if not isinstance(written, bool | int):
        node.must_be("text, a whole number, true, false or a list of text")
    return written


def compile_text(names: Names, node: Node, *, may_be_url: bool = False) -> Expression:
    return compile_template(names, node, node.text(), may_be_url=may_be_url)


def compile_template(names: Names, node: Node, source: str, *, may_be_url: bool = False) -> Expression:
    """Compile text that `node` gave. A lone `{name}` keeps the fact's type; in a URL, facts are percent-encoded."""
    if _GITHUB_EXPRESSION.search(source):
        node.fail("GitHub does not fill in ${{ }} here. Use a fact, such as {sha}, or put it in the job's `env`.")
    is_url = may_be_url and source.startswith(("http://", "https://"))
    parts = _split(names, node, source)
    match parts:
        case [plain]:
            return Url(plain) if is_url else plain
        case ["", slot, ""]:
            return Ref(slot)
        case ["", *_] if may_be_url:
            return Template(parts=parts, is_url=None)  # That depends on the fact with which it starts.
        case _:
            return Template(parts=parts, is_url=is_url)


def _split(names: Names, node: Node, source: str) -> tuple[str, ...]:
    """Return the literal text and the slots of the facts, by turns. The first and last parts are literal text."""
    parts = []
    literal = ""
    end = 0
    for found in _BRACES.finditer(source):
        literal += source[end : found.start()]
        end = found.end()
        braces = found[0]
        if found["name"]:
            parts.append(literal)
            parts.append(names.resolve(found["name"], node))
            literal = ""
        elif braces in ("{{", "}}"):
            literal += braces[0]
        else:
            node.fail(f"The {braces} in {clip(source, 60)!r} is not part of a {{name}}. Double it for a plain brace.")
    parts.append(literal + source[end:])
    return tuple(parts)


def checked_regex(node: Node) -> str:
    """Return a regular expression as it is written, and refuse one that cannot be compiled."""
    pattern = node.text()
    try:
        regex(pattern)
    except InputError as error:
        node.fail(str(error))
    return pattern
