"""The parts that a report is made of. A plain string is a line of text."""

from collections.abc import Sequence
from dataclasses import dataclass

_BAR_WIDTH = 20  # In characters.


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow it."""

    text: str


@dataclass(frozen=True)
class Lead:
    """The sentence that a report opens with."""

    text: str


@dataclass(frozen=True)
class WarningLine:
    """A warning on a line of its own."""

    message: str

    @property
    def text(self) -> str:
        return f"warning: {self.message}"


@dataclass(frozen=True, kw_only=True)
class Bar:
    """A cell of a chart. The numbers are shares of the cell's width."""

    length: float
    start: float = 0
    whole: float = 0  # The length of a paler bar behind it.

    def __str__(self) -> str:
        start = min(round(self.start * _BAR_WIDTH), _BAR_WIDTH - 1)
        end = round((self.start + self.length) * _BAR_WIDTH)
        bar = "░" * start
        if end > start:
            bar += "█" * (end - start)
        elif self.length > 0:
            bar += "▏"
        return bar.ljust(round(self.whole * _BAR_WIDTH), "░")


@dataclass(frozen=True)
class Link:
    """A cell that leads to a URL."""

    text: str
    url: str


Cell = str | Link | Bar


@dataclass(frozen=True)
class Table:
    """Rows of cells under headers. A table with no rows is not shown."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def without_empty_columns(self) -> "Table":
        """Return the table with only the columns in which some row has a value."""
        kept_columns = []
        for column in range(len(self.headers)):
            if any(row[column] != "" for row in self.rows):
                kept_columns.append(column)

        headers = [self.headers[column] for column in kept_columns]
        rows = []
        for row in self.rows:
            rows.append([row[column] for column in kept_columns])
        return Table(headers, rows)


@dataclass(frozen=True)
class Bullets:
    """A list with one item on each line."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text that is shown as it is."""

    language: str
    text: str


@dataclass(frozen=True)
class Fold:
    """Blocks that a web page hides until the reader opens their title."""

    title: str
    blocks: "Document"


Block = str | Lead | Heading | WarningLine | Table | Bullets | Code | Fold
Document = Sequence[Block]
