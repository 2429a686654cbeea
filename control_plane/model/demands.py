"""Says what a key of a workflow takes, and so what a row must hold where its value goes to that key."""

import re
from dataclasses import dataclass
from enum import StrEnum

from control_plane.model.values import Value, text

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class Takes(StrEnum):
    """The type of a key of a workflow, as a message names it."""

    TEXT = "text"  # GitHub turns a number or a boolean into text by itself, but never the other way.
    NAME = "text that is not empty"
    NUMBER = "a number"
    BOOLEAN = "true or false"
    COLLECTION = "a table or a list"

    def is_spelt_by(self, spelling: str) -> bool:
        """Tell whether a text can be turned into a value of this type."""
        match self:
            case Takes.NAME:
                return bool(spelling.strip())
            case Takes.NUMBER:
                return bool(_NUMBER.fullmatch(spelling))
            case Takes.BOOLEAN:
                return spelling in ("true", "false")
        return self is Takes.TEXT


@dataclass(frozen=True, kw_only=True)
class Demand:
    """A row key whose value goes to a key of the workflow that does not take just any text."""

    row_key: str
    github_key: str  # As a message names it.
    takes: Takes
    may_be_empty: bool = False

    def is_met_by(self, value: Value) -> bool:
        spelling = text(value)
        return self.takes.is_spelt_by(spelling) or (self.may_be_empty and not spelling)
