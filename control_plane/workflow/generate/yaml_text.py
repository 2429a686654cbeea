"""Writes YAML as a person lays it out, with comments, which PyYAML cannot write."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

WIDTH = 120
_INDENT = "  "
_PLAIN = re.compile(r"(?:[A-Za-z_$]|\./|\.github/|--)[ -~]*")
_NOT_TEXT = re.compile(r"y|n|yes|no|on|off|true|false|null|---.*", re.IGNORECASE)  # Unquoted, YAML reads no text.
_WORD = re.compile(r"[\w./-]+", re.ASCII)


@dataclass(frozen=True)
class Noted:
    """A value with a comment at the end of its line, or on the lines above its key."""

    value: Any
    after: str = ""
    above: str = ""


class AllOf(tuple[str, ...]):
    """The parts of an `if`. Each gets a line of its own when they do not fit on one."""


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """A value as it is written: what follows its key or dash on the same line, and the whole lines below."""

    start: str = ""
    below: list[str] = field(default_factory=list)


def to_yaml(header: str, document: Mapping[str, Any]) -> str:
    """Return a workflow under a comment. Each of its parts, and each job, is set off by an empty line."""
    blocks = []
    for key, value in document.items():
        if key == "jobs":
            jobs = ["\n".join(_entry_lines(_scalar(name), job, _INDENT)) for name, job in value.items()]
            blocks.append("jobs:\n" + "\n\n".join(jobs))
        else:
            blocks.append("\n".join(_entry_lines(key, value, "")))
    lines = [*_comment_lines(header, ""), "\n\n".join(blocks)]
    return "\n".join(lines) + "\n"


def _comment_lines(text: str, indent: str) -> list[str]:
    lines = []
    for line in text.splitlines():
        printable = "".join(filter(str.isprintable, line))
        lines.append(f"{indent}# {printable}".rstrip())
    return lines


def _entry_lines(key: str, value: Any, indent: str) -> list[str]:
    """Return the lines of one key of a table."""
    noted = _as_noted(value)
    room = WIDTH - len(f"{indent}{key}: ")
    layout = _lay_out(noted.value, indent + _INDENT, room)
    first_line = f"{indent}{key}: {layout.start}".rstrip()
    if noted.after:
        first_line += f" # {noted.after}"
    return [*_comment_lines(noted.above, indent), first_line, *layout.below]


def _item_lines(item: Any, indent: str) -> list[str]:
    """Return the lines of one item of a list."""
    noted = _as_noted(item)
    room = WIDTH - len(f"{indent}- ")
    layout = _lay_out(noted.value, indent + _INDENT, room)
    if layout.below and not layout.start:  # A table starts on the line of its dash.
        layout = _Layout(start=layout.below[0].lstrip(), below=layout.below[1:])
    return [*_comment_lines(noted.above, indent), f"{indent}- {layout.start}", *layout.below]


def _as_noted(value: Any) -> Noted:
    return value if isinstance(value, Noted) else Noted(value)


def _lay_out(value: Any, indent: str, room: int) -> _Layout:
    """Lay a value out. `indent` is that of the lines below, and `room` is what is left of the first line."""
    if value is None:
        return _Layout()
    if isinstance(value, AllOf):
        return _lay_out_condition(value, indent, room)
    if isinstance(value, Mapping):
        return _lay_out_table(value, indent)
    if isinstance(value, list):
        return _lay_out_list(value, indent, room)
    if isinstance(value, str) and _suits_a_block(value):
        return _lay_out_block(value, indent)
    return _Layout(start=_scalar(value))


def _lay_out_condition(parts: AllOf, indent: str, room: int) -> _Layout:
    one_line = " && ".join(parts)
    if len(one_line) <= room and _needs_no_quotes(one_line):
        return _Layout(start=one_line)
    later_lines = [f"{indent}&& {part}" for part in parts[1:]]
    return _Layout(start=">-", below=[indent + parts[0], *later_lines])


def _lay_out_table(table: Mapping[str, Any], indent: str) -> _Layout:
    if not table:
        return _Layout(start="{}")
    lines = []
    for key, value in table.items():
        lines += _entry_lines(_scalar(key), value, indent)
    return _Layout(below=lines)


def _lay_out_list(items: list[Any], indent: str, room: int) -> _Layout:
    if all(isinstance(item, str) and _WORD.fullmatch(item) for item in items):
        one_line = f"[{', '.join(map(_scalar, items))}]"
        if len(one_line) <= room or not items:
            return _Layout(start=one_line)
    lines = []
    for item in items:
        lines += _item_lines(item, indent)
    return _Layout(below=lines)


def _lay_out_block(text: str, indent: str) -> _Layout:
    lines = []
    for line in text.removesuffix("\n").split("\n"):
        lines.append(indent + line if line else "")
    return _Layout(start="|" if text.endswith("\n") else "|-", below=lines)


def _suits_a_block(text: str) -> bool:
    """Tell whether text has several lines, and would read back the same from a block."""
    if "\n" not in text:
        return False
    inner = text.removesuffix("\n")
    if not inner or inner != inner.strip():
        return False
    return inner.replace("\n", "").replace("\t", "").isprintable()


def _needs_no_quotes(text: str) -> bool:
    would_be_split = ": " in text or " #" in text or text.endswith((":", " "))
    return bool(_PLAIN.fullmatch(text)) and not would_be_split and not _NOT_TEXT.fullmatch(text)


def _scalar(value: Any) -> str:
    """Spell a value on one line."""
    if not isinstance(value, str):
        return json.dumps(value, default=str)
    if _needs_no_quotes(value):
        return value
    if value.isprintable() and '"' in value and "'" not in value:
        return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(map(_escaped, quoted))


def _escaped(letter: str) -> str:
    return letter if letter.isprintable() else f"\\U{ord(letter):08x}"
