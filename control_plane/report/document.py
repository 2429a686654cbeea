"""A report as a list of blocks, which can be written for a terminal, a log or as Markdown."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from control_plane.common.escaping import log_line, markdown
from control_plane.common.secrets import hide_secrets

_MAX_LINK = 1000
_BAR_WIDTH = 20
_IN_ASCII = str.maketrans("█░▏…", "#.|~")
_STYLES = {"run": "green", "pass": "green", "skip": "dim", "prebuilt": "cyan", "FAIL": "bold red"}
_ICONS = {"run": "🟢", "pass": "✅", "skip": "⚪", "prebuilt": "📦", "FAIL": "❌"}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Lead:
    """The sentence that a report opens with."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Bar:
    """A cell of a chart. The numbers are shares of its width."""

    length: float
    start: float = 0
    whole: float = 0  # The length of a paler bar behind it.

    def __str__(self) -> str:
        start = min(round(self.start * _BAR_WIDTH), _BAR_WIDTH - 1)
        length = max(round((self.start + self.length) * _BAR_WIDTH) - start, 0)
        bar = "░" * start + ("█" * length or "▏" * (self.length > 0))
        return bar.ljust(round(self.whole * _BAR_WIDTH), "░")


@dataclass(frozen=True)
class Link:
    text: str
    url: str


Cell = str | Link | Bar


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def without_empty_columns(self) -> "Table":
        kept = [index for index in range(len(self.headers)) if any(row[index] != "" for row in self.rows)]
        return Table([self.headers[index] for index in kept], [[row[index] for index in kept] for row in self.rows])


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    language: str
    text: str


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: "Document"


Block = str | Lead | Heading | Table | Bullets | Code | Fold
Document = Sequence[Block]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def hours(minutes: float) -> str:
    """As a number of hours. A little work is never shown as none."""
    return f"{minutes / 60:,.{0 if abs(minutes) >= 6000 else 2 if 0 < abs(minutes) < 6 else 1}f}"


def duration(minutes: float) -> str:
    whole, rest = divmod(max(round(minutes), minutes > 0), 60)
    return f"{whole} h {rest:02} min" if whole else f"{rest} min"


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
        case Lead(text):
            return f"**{markdown(text)}**"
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


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return str(cell)
    if isinstance(cell, str):
        return f"{_ICONS[cell]} {cell}" if cell in _ICONS else markdown(cell)
    has_secret = hide_secrets(cell.url) != cell.url
    if has_secret or len(cell.url) > _MAX_LINK or not cell.url.startswith(("http://", "https://")):
        return markdown(cell.url)[:_MAX_LINK]
    return f"[{markdown(cell.text)}]({quote(cell.url, safe=':/%+=,@')})"


def _flat(document: Document) -> Iterator[Lead | Heading | Table | str]:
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
    return [[log_line(cell.url if isinstance(cell, Link) else str(cell)) for cell in row] for row in rows]


def to_text(document: Document) -> str:
    lines = []
    for block in _flat(document):
        if isinstance(block, Table):
            rows = _cells(block)
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        else:
            lines.append(log_line(block if isinstance(block, str) else block.text))
    return "\n".join(lines) + "\n"


def show(document: Document) -> None:
    """Prints to standard output: in colour and fitted to the width on a terminal, plainly elsewhere."""
    console_encoding = sys.__stdout__.encoding if sys.__stdout__ else "utf-8"
    if not console_encoding.lower().startswith("utf"):  # As in a pipe on Windows.
        sys.stdout.write(to_text(document).translate(_IN_ASCII))
        return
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
            for header, cells in zip(headers, zip(*block.rows, strict=True), strict=True):
                # Sentences give way to names, numbers and bars, which are of no use in pieces.
                is_bar = any(isinstance(cell, Bar) for cell in cells)
                is_short = all(len(text) < (13 if " " in text else 30) for text in map(str, cells))
                grid.add_column(Text(header), overflow="fold", no_wrap=is_bar or is_short, style="cyan" * is_bar)
            for row in rows:
                grid.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
            console.print(Padding(grid, (0, 0, 0, 2), expand=False))
        elif not isinstance(block, str):
            console.print(Text(log_line(block.text), "bold"))
        elif block.startswith("  - ") and "://" not in block:
            item = Grid.grid(padding=(0, 1))
            item.add_column(no_wrap=True)
            item.add_column(overflow="fold")
            item.add_row("  -", Text(log_line(block[4:])))
            console.print(item)
        else:
            # The terminal wraps a line that has a URL, so that it can still be copied whole.
            style = "yellow" if block.startswith("warning:") else ""
            console.print(Text(log_line(block), style), soft_wrap="://" in block)
