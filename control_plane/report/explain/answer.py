"""The shape that every explanation has."""

from collections.abc import Sequence
from dataclasses import dataclass

from control_plane.report.document import Block


@dataclass(frozen=True)
class Line:
    """A short line of an explanation, after a word such as `Why`. One with no text is not shown."""

    lead: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The parts of an explanation, in the order in which they are shown."""

    verdict: str
    summary: Sequence[Line] = ()
    suggestions: Sequence[str] | None = None  # What would change the verdict; None if the question does not arise.
    details: Sequence[Block] = ()
