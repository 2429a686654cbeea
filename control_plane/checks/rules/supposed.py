"""Answers a pack's conditions for a run of which only a few facts are known."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from control_plane.model.expressions import Condition, Entry, Ref, Rule, Test
from control_plane.model.given import MATCHED
from control_plane.model.program import Program
from control_plane.model.values import text
from control_plane.pack.written_rules import options

# These lists are supposed as a whole: true stands for every item, and false for none.
LISTS = ("changed", "affected", "labels", MATCHED)
_UNKNOWN = object()


class Answer(IntEnum):
    """Whether a condition holds. In this order, `min` is "and" and `max` is "or"."""

    NO = 0
    MAYBE = 1
    YES = 2

    @classmethod
    def of(cls, truth: bool) -> "Answer":
        return cls.YES if truth else cls.NO

    def opposite(self) -> "Answer":
        return Answer(Answer.YES - self)


class SupposedRun:
    """A run with some given facts, by their slots. Whatever needs another fact is MAYBE."""

    def __init__(self, program: Program, given: Mapping[str, str | bool]) -> None:
        self._facts = program.facts
        self._values: dict[str, Any] = dict(given)

    def applies(self, rule: Rule) -> Answer:
        return min(self.holds(rule.when), self.holds(rule.unless).opposite())

    def holds(self, condition: Condition | None) -> Answer:
        if condition is None:
            return Answer.YES
        return max(map(self._meets_all, condition), default=Answer.NO)

    def _meets_all(self, clause: Iterable[Test]) -> Answer:
        return min(map(self._meets, clause), default=Answer.YES)

    def _meets(self, test: Test) -> Answer:
        value = self._value(test.slot)
        if value is _UNKNOWN or test.is_version:
            return Answer.MAYBE
        if isinstance(test.wanted, bool) or test.slot in LISTS:
            must_be_set = test.wanted is not False
            return Answer.of(bool(value) is must_be_set)
        wanted = options(test)
        if text(value) in wanted:
            return Answer.YES
        if all(isinstance(option, str) for option in wanted):
            return Answer.NO
        return Answer.MAYBE

    def _value(self, slot: str) -> Any:
        if slot not in self._values:
            self._values[slot] = self._work_out(slot)
        return self._values[slot]

    def _work_out(self, slot: str) -> Any:
        """Return a fact's value if the given facts decide it, or else _UNKNOWN."""
        for entry in self._facts[slot].table:
            answer = self._gives_the_value(entry)
            if answer is Answer.YES:
                return self._value_of_entry(entry)
            if answer is Answer.MAYBE:
                break
        return _UNKNOWN

    def _value_of_entry(self, entry: Entry) -> Any:
        if isinstance(entry.value, str | bool):
            return entry.value
        if isinstance(entry.value, Ref) and entry.value.slot not in LISTS:
            return self._value(entry.value.slot)
        return _UNKNOWN

    def _gives_the_value(self, entry: Entry) -> Answer:
        if entry.loop or entry.edits:
            return Answer.MAYBE
        return self.applies(entry.rule) if entry.rule else Answer.YES
