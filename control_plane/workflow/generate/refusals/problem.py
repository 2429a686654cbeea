"""A reason to refuse a pack, and how sure it is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """Whole sentences that say what would go wrong, and what to do.

    A sure problem fails `--check` too. Any other stops only the writing of a file, when someone is there to settle
    it, since the committed file may have been right all along.
    """

    message: str
    is_sure: bool = True


def doubt(message: str) -> Problem:
    """Return a problem that may give a wrong result, but need not."""
    return Problem(message, is_sure=False)
