"""Writes a report as plain text, for a log or a pipe."""

from collections.abc import Iterator, Sequence

from control_plane.common.escaping import log_line
from control_plane.report.document.blocks import (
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

FlatBlock = str | Lead | Heading | WarningLine | Table | Bullets


def to_text(document: Document) -> str:
    """Write a report as lines that a CI runner cannot take for commands."""
    lines = []
    for block in flattened(document):
        if isinstance(block, Table):
            lines += _table_lines(block)
        elif isinstance(block, Bullets):
            lines += [bullet_line(item) for item in block.items]
        elif isinstance(block, str):
            lines.append(log_line(block))
        else:
            lines.append(log_line(block.text))
    return "\n".join(lines) + "\n"


def flattened(document: Document) -> Iterator[FlatBlock]:
    """Yield the blocks with folds opened, code as lines, and an empty line before each heading."""
    for position, block in enumerate(document):
        match block:
            case Fold():
                yield ""
                yield Heading(block.title)
                yield from flattened(block.blocks)
            case Code():
                yield from block.text.split("\n")
            case Table() if not block.rows:
                continue
            case Heading() if position > 0:
                yield ""
                yield block
            case _:
                yield block


def bullet_line(item: str) -> str:
    """Write one item of a list."""
    return log_line(f"  - {item}")


def cell_texts(row: Sequence[Cell]) -> list[str]:
    """Write each cell of a row. A link is shown as its URL."""
    texts = []
    for cell in row:
        if isinstance(cell, Link):
            texts.append(log_line(cell.url))
        else:
            texts.append(log_line(str(cell)))
    return texts


def _table_lines(table: Table) -> list[str]:
    rows = [cell_texts(row) for row in (table.headers, *table.rows)]
    widths = []
    for column in zip(*rows, strict=True):
        widths.append(max(len(cell) for cell in column))

    lines = []
    for row in rows:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  " + "  ".join(padded).rstrip())
    return lines
