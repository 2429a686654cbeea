"""Keeps text from labels, branches, paths and servers as text."""

import re

from control_plane.common.secrets import hide_secrets


def one_line(text: str) -> str:
    """Return text with no secret, line break or terminal escape in it."""
    text = hide_secrets(text)
    if text.isprintable():
        return text
    return "".join(map(_printable, text))


def _printable(character: str) -> str:
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode()


def log_line(text: str) -> str:
    """Return a line that the Actions runner cannot take for a command."""
    text = one_line(text).replace("##[", "##\\[")
    if text.lstrip().startswith("::"):
        return text.replace("::", "\\::", 1)
    return text


def log_json(document: str) -> str:
    """Return the same JSON value, spelt so that it cannot end a code block or start a command."""
    return document.replace("##[", "#\\u0023[").replace("`", "\\u0060").replace("<", "\\u003c")


def markdown(text: str) -> str:
    """Return text that Markdown shows as it is, with no link or mention in it."""
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is plain text, and reads better unescaped.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=:)/(?=/)|(?<=www)\.", r"\\\g<0>", text)
    return text.replace("@", "@\u200b")


def annotation(level: str, text: str) -> str:
    """Return the command with which the Actions runner shows a warning or an error."""
    return f"::{level}::{log_line(text)[:4000].replace('%', '%25')}"
