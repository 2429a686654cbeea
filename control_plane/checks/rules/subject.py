"""All that a check of the rules may look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from control_plane.checks.findings import Finding, Severity
from control_plane.clients.tracked_files import Files
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.started import Workflows
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.model.facts import Facts
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.pack.read.own_files import OwnFiles
from control_plane.pack.read.places import place


@dataclass(frozen=True, kw_only=True)
class WrittenFixture:
    """A fixture, with its place and the data that it was read from."""

    place: str
    data: Any
    fixture: Fixture
    facts: Facts  # The fixture's, with those that a dry run supposes.


@dataclass(frozen=True, kw_only=True)
class CheckedPack:
    """A pack, with the checkout that holds the current folder."""

    program: Program
    own: OwnFiles
    checkout: Checkout
    files: Files
    workflows: Workflows
    fixtures: Sequence[WrittenFixture]
    drift: dict[str, list[str]]  # Each file that the adapter compared with the pack, and the differences.

    def finding(self, at: Location, message: str, severity: Severity = Severity.PROBLEM) -> Finding:
        """Make a finding about the rule whose place in the pack is `at`."""
        return Finding(place=place(self.program.origin, at), message=message, severity=severity)

    def warning(self, at: Location, message: str) -> Finding:
        return self.finding(at, message, Severity.WARNING)
