"""Prints a report in the way that suits standard output."""

import sys

from control_plane.report.document.blocks import Document
from control_plane.report.document.text import to_text

_IN_ASCII = str.maketrans("█░▏…", "#.|~")


def show(document: Document) -> None:
    """Print a report: in colour and fitted to the width on a terminal, and plainly elsewhere."""
    if not _output_is_unicode():
        sys.stdout.write(to_text(document).translate(_IN_ASCII))
    elif not sys.stdout.isatty():
        sys.stdout.write(to_text(document))
    else:
        from control_plane.report.document.colour import print_in_colour  # rich is slow to import.

        print_in_colour(document)


def _output_is_unicode() -> bool:
    """Tell whether the reader of standard output expects Unicode. A pipe on Windows does not."""
    if sys.__stdout__ is None:
        return True
    return sys.__stdout__.encoding.lower().startswith("utf")
