"""Prints a report on a terminal, in colour and fitted to its width."""

from collections.abc import Sequence

import rich.table
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from control_plane.common.escaping import log_line
from control_plane.report.document.blocks import Bar, Bullets, Cell, Document, Table, WarningLine
from control_plane.report.document.text import bullet_line, cell_texts, flattened

_STYLES = {"run": "green", "pass": "green", "skip": "dim", "prebuilt": "cyan", "FAIL": "bold red"}
_LONGEST_UNWRAPPED_PHRASE = 12
_LONGEST_UNWRAPPED_WORD = 29


def print_in_colour(document: Document) -> None:
    """Print each block of a report to standard output."""
    console = Console(highlight=False)
    for block in flattened(document):
        if isinstance(block, Table):
            _print_table(console, block)
        elif isinstance(block, Bullets):
            for item in block.items:
                _print_bullet(console, item)
        elif isinstance(block, WarningLine):
            _print_line(console, block.text, style="yellow")
        elif isinstance(block, str):
            _print_line(console, block)
        else:
            console.print(Text(log_line(block.text), "bold"))


def _has_url(text: str) -> bool:
    """Tell whether to leave the wrapping of a line to the terminal, so that its URL can be copied whole."""
    return "://" in text


def _print_line(console: Console, line: str, style: str = "") -> None:
    console.print(Text(log_line(line), style), soft_wrap=_has_url(line))


def _print_bullet(console: Console, item: str) -> None:
    if _has_url(item):
        console.print(Text(bullet_line(item)), soft_wrap=True)
        return
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row("  -", Text(log_line(item)))
    console.print(grid)


def _print_table(console: Console, table: Table) -> None:
    grid = rich.table.Table(box=None, header_style="dim", pad_edge=False)
    for column, header in enumerate(cell_texts(table.headers)):
        cells = [row[column] for row in table.rows]
        # Sentences give way to names, numbers and bars, which are of no use in pieces.
        if any(isinstance(cell, Bar) for cell in cells):
            grid.add_column(Text(header), overflow="fold", no_wrap=True, style="cyan")
        else:
            grid.add_column(Text(header), overflow="fold", no_wrap=_are_short(cells))
    for row in table.rows:
        texts = [Text(cell, _STYLES.get(cell, "")) for cell in cell_texts(row)]
        grid.add_row(*texts)
    console.print(Padding(grid, (0, 0, 0, 2), expand=False))


def _are_short(cells: Sequence[Cell]) -> bool:
    for text in cell_texts(cells):
        if len(text) > _LONGEST_UNWRAPPED_WORD:
            return False
        if " " in text and len(text) > _LONGEST_UNWRAPPED_PHRASE:
            return False
    return True
