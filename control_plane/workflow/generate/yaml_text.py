"""Writes YAML as a person lays it out, with comments, which PyYAML cannot write."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

WIDTH = 120
_PLAIN = re.compile(r"(?:[A-Za-z_$]|\./|--)[ -~]*")
_NOT_TEXT = re.compile(r"(?i)y|n|yes|no|on|off|true|false|null|---.*")
_WORD = re.compile(r"[\w./-]+", re.ASCII)


@dataclass(frozen=True)
class Noted:
    """A value with a comment at the end of its line, or on the lines above its key."""

    value: Any
    after: str = ""
    above: str = ""


class AllOf(tuple[str, ...]):
    """The parts of an `if`. Each gets a line of its own when they do not fit on one."""


def to_yaml(header: str, document: Mapping[str, Any]) -> str:
    """Each part of the document, and each job, is set off by an empty line."""
    blocks = []
    for key, value in document.items():
        if key == "jobs":
            jobs = ("\n".join(_entry(_scalar(name), job, "  ")) for name, job in value.items())
            blocks.append("jobs:\n" + "\n\n".join(jobs))
        else:
            blocks.append("\n".join(_entry(key, value, "")))
    return "\n".join([*_comment(header, ""), "\n\n".join(blocks), ""])


def _comment(text: str, indent: str) -> list[str]:
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return [f"{indent}# {line}".rstrip() for line in lines]


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    noted = value if isinstance(value, Noted) else Noted(value)
    first, *rest = _value(noted.value, indent + "  ", WIDTH - len(indent) - len(key) - 2)
    yield from _comment(noted.above, indent)
    yield f"{indent}{key}: {first}".rstrip() + f" # {noted.after}" * bool(noted.after)
    yield from rest


def _value(value: Any, indent: str, room: int) -> list[str]:
    """What follows the key on its own line, and then the lines below."""
    if isinstance(value, AllOf):
        line = " && ".join(value)
        if len(line) <= room and _is_plain(line):
            return [line]
        return [">-", indent + value[0], *(f"{indent}&& {part}" for part in value[1:])]
    if isinstance(value, Mapping):
        lines = [line for key, item in value.items() for line in _entry(_scalar(key), item, indent)]
        return ["", *lines] if value else ["{}"]
    if isinstance(value, list):
        are_words = all(isinstance(item, str) and _WORD.fullmatch(item) for item in value)
        if are_words and len(line := f"[{', '.join(map(_scalar, value))}]") <= room:
            return [line]
        return ["", *(line for item in value for line in _item(item, indent))]
    if isinstance(value, str) and _is_block(value):
        lines = value.removesuffix("\n").split("\n")
        return ["|" if value.endswith("\n") else "|-", *(line and indent + line for line in lines)]
    return ["" if value is None else _scalar(value)]


def _item(item: Any, indent: str) -> list[str]:
    noted = item if isinstance(item, Noted) else Noted(item)
    first, *rest = _value(noted.value, indent + "  ", WIDTH - len(indent) - 2)
    if not first and rest:
        first = rest.pop(0).lstrip()
    return [*_comment(noted.above, indent), f"{indent}- {first}", *rest]


def _is_block(text: str) -> bool:
    has_plain_ends = not text[:1].isspace() and not text.removesuffix("\n")[-1:].isspace()
    return "\n" in text and has_plain_ends and text.replace("\n", "").replace("\t", "").isprintable()


def _is_plain(text: str) -> bool:
    is_split = ": " in text or " #" in text or text.endswith((":", " "))
    return bool(_PLAIN.fullmatch(text)) and not is_split and not _NOT_TEXT.fullmatch(text)


def _scalar(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value, default=str)
    if _is_plain(value):
        return value
    if value.isprintable() and '"' in value and "'" not in value:
        return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)
