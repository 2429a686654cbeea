"""What the planner noticed while it evaluated rules. Views read this, and evaluate nothing themselves."""

from collections.abc import Collection
from dataclasses import dataclass

from control_plane.model.expressions import Rule, Test
from control_plane.model.location import Location
from control_plane.model.values import Value


@dataclass(frozen=True, kw_only=True)
class Where:
    """The platform, target and row for which something was evaluated. Each is empty at the levels above it."""

    platform: str = ""
    target: str = ""
    row: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TestResult:
    """One test of a rule. `word` leads it in a checklist: when, unless, and, or."""

    word: str
    test: Test
    wanted: Value
    actual: Value
    met: bool


@dataclass(frozen=True, kw_only=True)
class Check:
    """One rule, tried in one place."""

    rule: Rule
    where: Where
    applied: bool
    reason: str
    tests: tuple[TestResult, ...]
    in_doubt: bool = False  # The tests say otherwise, but they rest on a supposition, and this answer keeps work.


class Trace:
    """Every rule that was tried and every fact that was worked out, in order."""

    def __init__(self, only: Collection[str] | None = None) -> None:
        """Start an empty trace. `only` makes a quick one, which tells whether each rule applied and not why.

        Besides what the plan needs, it works out just the facts in those slots.
        """
        self.only = only
        self.checks: dict[Location, dict[Where, Check]] = {}  # By the rule's place.
        self.values: dict[str, dict[Where, Value]] = {}  # By slot.
        self.applied: set[Location] = set()  # The places of the rules that the plan itself rests on.
        self.applied_anywhere: set[Location] = set()  # With those of facts that the plan did not need.

    def check(self, rule: Rule, where: Where) -> Check | None:
        """Return the rule as it was tried there or, failing that, at a level above."""
        tried = self.checks.get(rule.at, {})
        places = (where, Where(platform=where.platform, target=where.target), Where(platform=where.platform), Where())
        for place in places:
            if place in tried:
                return tried[place]
        return None
