"""Keeps text from labels, branches, paths and servers as text."""

import re

from control_plane.common.secrets import hide_secrets


def one_line(text: str) -> str:
    """Return text with no secret, line break or terminal escape in it."""
    text = hide_secrets(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def log_line(text: str) -> str:
    """A line that the Actions runner cannot take for a command."""
    text = one_line(text).replace("##[", "##\\[")
    return text.replace("::", "\\::", 1) if text.lstrip().startswith("::") else text


def log_json(document: str) -> str:
    """The same JSON value, spelt so that it cannot end a code block or start a command."""
    return document.replace("##[", "#\\u0023[").replace("`", "\\u0060").replace("<", "\\u003c")


def markdown(text: str) -> str:
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is plain text, and reads better unescaped.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=:)/(?=/)|(?<=www)\.", r"\\\g<0>", text)
    return text.replace("@", "@\u200b")


def annotation(level: str, text: str) -> str:
    return f"::{level}::{log_line(text)[:4000].replace('%', '%25')}"
