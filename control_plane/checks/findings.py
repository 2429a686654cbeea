"""What a check reports, and how a list of checks is run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

Subject = TypeVar("Subject")


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    PROBLEM = "problem"
    BAD_INPUT = "bad input"  # Something could not be checked at all.


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a check found. Its place is a file and perhaps a line, or empty if the message names that."""

    place: str
    message: str
    severity: Severity = Severity.PROBLEM

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


Check = Callable[[Subject], Iterable[Finding]]


def run_checks(checks: Iterable[Check[Subject]], subject: Subject) -> list[Finding]:
    """Run the checks in order, and return each finding once."""
    findings = [finding for check in checks for finding in check(subject)]
    return list(dict.fromkeys(findings))
