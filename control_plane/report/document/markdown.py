"""Writes a report as Markdown, in which users' text stays text."""

from collections.abc import Iterable
from urllib.parse import quote

from control_plane.common.escaping import markdown
from control_plane.common.secrets import hide_secrets
from control_plane.report.document.blocks import (
    Bar,
    Block,
    Bullets,
    Cell,
    Code,
    Document,
    Fold,
    Heading,
    Lead,
    Link,
    Table,
    WarningLine,
)
from control_plane.report.document.words import count

_MAX_URL_LENGTH = 1000
_ROOM_FOR_LAST_LINE = 100  # In bytes.
_BETWEEN_BLOCKS = "\n\n"
_ICONS = {"run": "🟢", "pass": "✅", "skip": "⚪", "prebuilt": "📦", "FAIL": "❌"}


def to_markdown(document: Document, limit: int) -> str:
    """Write a report in at most `limit` bytes. A block that does not fit is left out, and the last line says so."""
    parts = []
    room = limit - _ROOM_FOR_LAST_LINE
    left_out = 0
    heading_mark = "##"
    for block in document:
        text = _block(block, heading_mark)
        heading_mark = "###"  # Only a heading at the very top is the report's title.
        size = len(text.encode()) + len(_BETWEEN_BLOCKS)
        if size > room:
            left_out += 1
        elif text:
            parts.append(text)
            room -= size
    if left_out:
        parts.append(f"Left out for lack of room: {count(left_out, 'part')}.")
    return _BETWEEN_BLOCKS.join(parts) + "\n"


def _block(block: Block, heading_mark: str) -> str:
    match block:
        case Lead():
            return f"**{markdown(block.text)}**"
        case Heading():
            return f"{heading_mark} {markdown(block.text)}"
        case WarningLine():
            return markdown(block.text)
        case Table():
            return _table(block)
        case Bullets():
            return "\n".join(f"- {markdown(item)}" for item in block.items)
        case Code():
            return f"```{block.language}\n{block.text}\n```"
        case Fold():
            return _fold(block, heading_mark)
    return markdown(block)


def _fold(fold: Fold, heading_mark: str) -> str:
    parts = [_block(block, heading_mark) for block in fold.blocks]
    content = _BETWEEN_BLOCKS.join(part for part in parts if part)
    return f"<details><summary>{markdown(fold.title)}</summary>\n\n{content}\n\n</details>"


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    lines = [
        _row(markdown(header) for header in table.headers),
        _row("---" for _ in table.headers),
    ]
    for row in table.rows:
        lines.append(_row(_cell(cell) for cell in row))
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return str(cell)
    if isinstance(cell, Link):
        return _link(cell)
    if cell in _ICONS:
        return f"{_ICONS[cell]} {cell}"
    return markdown(cell)


def _link(link: Link) -> str:
    """Write a link, or just its URL as text if that is not safe to follow."""
    has_secret = hide_secrets(link.url) != link.url
    is_web_address = link.url.startswith(("http://", "https://"))
    if has_secret or not is_web_address or len(link.url) > _MAX_URL_LENGTH:
        return markdown(link.url)[:_MAX_URL_LENGTH]
    url = quote(link.url, safe=":/%+=,@")
    return f"[{markdown(link.text)}]({url})"
