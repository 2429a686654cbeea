"""Finds out how much of an input's value the rules can see."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import lru_cache
from typing import Any

from control_plane.model.expressions import Edits, Entry, Ref, Spelling, Test
from control_plane.model.given import input_slot
from control_plane.model.location import Location
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class Questions:
    """What the rules ask about a value whose text they never use. They may also ask whether it is set."""

    literals: frozenset[str]  # They compare it with these.
    extracts: tuple[str, ...]  # They take a part of it with these regular expressions.


class InputUses:
    """Records how a pack uses each fact. A mention of a kind that is not known here counts as a use of its text."""

    def __init__(self, rules: Program) -> None:
        self._used_whole: set[str] = set()
        self._literals: dict[str, set[str]] = defaultdict(set)
        self._extracts: dict[str, set[str]] = defaultdict(set)
        self._copies: dict[str, set[str]] = defaultdict(set)  # The facts that take a fact's value as it is.
        for slot, fact in rules.facts.items():
            self._visit(fact.lookup)
            for entry in fact.table:
                self._visit_entry(slot, entry)
        rest_of_the_pack = replace(rules, facts={}, names={}, catalogs={})
        self._visit(rest_of_the_pack)

    def questions(self, name: str) -> Questions | None:
        """Return what the rules ask of an input, or None if they use its text."""
        slots = self._slots_holding(name)
        if self._used_whole.intersection(slots):
            return None
        extracts: list[str] = []
        for slot in slots:
            extracts += self._extracts[slot]
        return Questions(literals=self.literals(name), extracts=tuple(extracts))

    def literals(self, name: str) -> frozenset[str]:
        """Return the texts with which the rules compare an input."""
        literals: set[str] = set()
        for slot in self._slots_holding(name):
            literals |= self._literals[slot]
        return frozenset(literals)

    def _slots_holding(self, name: str) -> list[str]:
        """Return the slot of an input, and those of the facts that copy it."""
        slots = [input_slot(name)]
        for slot in slots:  # The list grows as copies of copies are found.
            slots += self._copies[slot].difference(slots)
        return slots

    def _visit_entry(self, slot: str, entry: Entry) -> None:
        """Record what one entry of the fact at `slot` uses."""
        if type(entry.value) is not Ref or entry.loop:
            self._visit(entry)
            return
        source = entry.value.slot
        edits = entry.edits
        if edits is None:
            self._copies[source].add(slot)
        elif edits.extract and edits.pick is None and edits.join is None:
            self._extracts[source].add(edits.extract)
        elif edits != Edits(spelling=Spelling.BOOLEAN):  # A boolean shows only whether the value is set.
            self._used_whole.add(source)
        rest_of_the_entry = replace(entry, value="")
        self._visit(rest_of_the_entry)

    def _visit(self, part: Any) -> None:
        """Record the uses in any part of a program. Each text in it is taken for a slot whose value is used."""
        if isinstance(part, str):
            self._used_whole.add(part)
        elif type(part) is Test:
            self._visit_test(part)
        elif isinstance(part, tuple | list | set | frozenset):
            for item in filter(None, part):
                self._visit(item)
        elif is_dataclass(part) and type(part) is not Location:
            self._visit(list(vars(part).values()))
        elif isinstance(part, Mapping):
            self._visit(list(part.values()))

    def _visit_test(self, test: Test) -> None:
        """Record the literals that a test compares with, unless it needs the value's own text."""
        if isinstance(test.wanted, bool):
            return
        options = test.wanted if type(test.wanted) is tuple else (test.wanted,)
        if not test.is_version and all(isinstance(option, str) for option in options):
            self._literals[test.slot].update(options)
        else:
            self._used_whole.add(test.slot)
            self._visit(test.wanted)


@lru_cache(maxsize=1)
def input_uses(rules: Program) -> InputUses:
    """Return how a pack uses its inputs. The pack is walked once, though the plan, record and summary each ask."""
    return InputUses(rules)
