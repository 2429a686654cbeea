"""A report as a list of blocks, which can be written for a terminal, a log or as Markdown."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from control_plane.common.escaping import log_line, markdown

_MAX_LINK = 1000
_STYLES = {"run": "green", "pass": "green", "skip": "dim", "prebuilt": "cyan", "FAIL": "bold red"}
_ICONS = {"run": "🟢", "pass": "✅", "skip": "⚪", "prebuilt": "📦", "FAIL": "❌"}


class Heading(NamedTuple):
    text: str


class Link(NamedTuple):
    text: str
    url: str


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Link]]


class Bullets(NamedTuple):
    items: Sequence[str]


class Code(NamedTuple):
    language: str
    text: str


class Fold(NamedTuple):
    title: str
    blocks: "Document"


Block = str | Heading | Table | Bullets | Code | Fold
Document = Sequence[Block]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first(items: Sequence[str], limit: int) -> list[str]:
    return [*items[:limit], *([f"and {len(items) - limit:,} more"] if len(items) > limit else [])]


def to_markdown(document: Document, limit: int) -> str:
    """At most `limit` bytes: a block that does not fit is left out, and the end says so."""
    kept, room, lost = [], limit - 100, 0
    for index, block in enumerate(document):
        text = _markdown(block, "##" if index == 0 else "###")
        if (size := len(text.encode()) + 2) > room:
            lost += 1
        elif text:
            kept.append(text)
            room -= size
    return "\n\n".join([*kept, *([f"Left out for lack of room: {count(lost, 'part')}."] if lost else [])]) + "\n"


def _markdown(block: Block, hashes: str) -> str:
    match block:
        case Heading(text):
            return f"{hashes} {markdown(text)}"
        case Table(headers, rows):
            lines = [[*map(markdown, headers)], ["---"] * len(headers), *([*map(_markdown_cell, r)] for r in rows)]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
        case Bullets(items):
            return "\n".join(f"- {markdown(item)}" for item in items)
        case Code(language, text):
            return f"```{language}\n{text}\n```"
        case Fold(title, blocks):
            inner = "\n\n".join(filter(None, (_markdown(part, hashes) for part in blocks)))
            return f"<details><summary>{markdown(title)}</summary>\n\n{inner}\n\n</details>"
    return markdown(block)


def _markdown_cell(cell: str | Link) -> str:
    if isinstance(cell, str):
        return f"{_ICONS[cell]} {cell}" if cell in _ICONS else markdown(cell)
    if "?" in cell.url or len(cell.url) > _MAX_LINK or not cell.url.startswith(("http://", "https://")):
        return markdown(cell.url)[:_MAX_LINK]
    return f"[{markdown(cell.text)}]({quote(cell.url, safe=':/%+=,@')})"


def _flat(document: Document) -> Iterator[Heading | Table | str]:
    for index, block in enumerate(document):
        if isinstance(block, Fold):
            yield from ("", Heading(block.title), *_flat(block.blocks))
        elif isinstance(block, Bullets):
            yield from (f"  - {item}" for item in block.items)
        elif isinstance(block, Code):
            yield from block.text.split("\n")
        elif isinstance(block, Table):
            yield from [block] if block.rows else []
        else:
            yield from [""] if index and isinstance(block, Heading) else []
            yield block


def _cells(table: Table) -> list[list[str]]:
    rows = [table.headers, *table.rows]
    return [[log_line(cell.url if isinstance(cell, Link) else cell) for cell in row] for row in rows]


def to_text(document: Document) -> str:
    lines = []
    for block in _flat(document):
        if isinstance(block, Table):
            rows = _cells(block)
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        else:
            lines.append(log_line(block.text if isinstance(block, Heading) else block))
    return "\n".join(lines) + "\n"


def show(document: Document) -> None:
    """Prints to standard output: in colour and fitted to the width on a terminal, plainly elsewhere."""
    if not sys.stdout.isatty():
        sys.stdout.write(to_text(document))
        return
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table as Grid
    from rich.text import Text

    console = Console(highlight=False)
    for block in _flat(document):
        if isinstance(block, Table):
            headers, *rows = _cells(block)
            grid = Grid(box=None, header_style="dim", pad_edge=False)
            for header in headers:
                grid.add_column(Text(header), overflow="fold")
            for row in rows:
                grid.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
            console.print(Padding(grid, (0, 0, 0, 2), expand=False))
        elif isinstance(block, Heading):
            console.print(Text(log_line(block.text), "bold"), soft_wrap=True)
        else:
            # The terminal does the wrapping, so a URL can still be copied whole.
            console.print(Text(log_line(block), "yellow" if block.startswith("warning:") else ""), soft_wrap=True)
