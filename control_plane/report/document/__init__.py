"""A report as a list of blocks, which can be written for a terminal, for a log or as Markdown."""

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
from control_plane.report.document.markdown import to_markdown
from control_plane.report.document.terminal import show
from control_plane.report.document.text import to_text
from control_plane.report.document.words import (
    capitalized,
    count,
    duration,
    first,
    hours,
    listed,
    plural,
    singular,
    without_repeats,
)

__all__ = [
    "Bar",
    "Block",
    "Bullets",
    "Cell",
    "Code",
    "Document",
    "Fold",
    "Heading",
    "Lead",
    "Link",
    "Table",
    "WarningLine",
    "capitalized",
    "count",
    "duration",
    "first",
    "hours",
    "listed",
    "plural",
    "show",
    "singular",
    "to_markdown",
    "to_text",
    "without_repeats",
]
