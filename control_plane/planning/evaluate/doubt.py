"""Tells whether a rule's answer rests on a doubt about the change.

With an unknown diff, or after an edit to the pack, every component counts as changed. A path that no component has
makes every component count as affected. Such a supposition may add work, but must never remove any.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from control_plane.model.expressions import Condition, Entry, Expression, Ref, Rule, Table, Template, Test
from control_plane.model.given import CHANGED_FILES, DOUBTFUL_FACTS, NO_DOUBT, doubt_slot
from control_plane.model.values import Value, as_list
from control_plane.planning.evaluate.comparisons import is_met
from control_plane.planning.evaluate.loops import gather, items_of, scope_of_item
from control_plane.planning.evaluate.protocols import AnyScope

Answers = set[bool]  # Those that a condition can have: both, if it is in doubt.
Values = list[Value] | None  # Those that a fact can have; None if they cannot be listed.


class Possibilities:
    """Works out what conditions and facts could be, over all the changes that the run may really have."""

    def __init__(self) -> None:
        # Each scope is kept beside its values, so that no other scope can take its id.
        self._known: dict[tuple[int, str], tuple[AnyScope, Values]] = {}

    def is_in_doubt(self, scope: AnyScope, rule: Rule) -> bool:
        """Tell whether the rule would apply for some of those changes, and not for others."""
        facts = scope.scopes.facts
        slots = []
        for test in rule.tests():
            slots += [test.slot, *_slots_in(test.wanted)]
        if all(facts[slot].reads.isdisjoint(DOUBTFUL_FACTS) for slot in slots):
            return False
        return len(self._of_rule(scope, rule)) > 1

    def loop_items(self, scope: AnyScope, table: Table) -> list[str]:
        """Return the items of each entry of a table that could be the first to apply."""
        items: list[str] = []
        for entry in self._entries(scope, table):
            if entry.edits:
                items += as_list(scope.entry(entry))
            elif type(entry.value) is tuple:
                for part in entry.value:
                    items += self._items_of(scope, part)
            else:
                items += self._items_of(scope, entry.value)
        return items

    def lists(self, scope: AnyScope, expression: Expression) -> list[tuple[Any, ...]] | None:
        """Return each list that an expression could give, if it only chooses among lists that are sure."""
        if self._are_sure(scope, expression):
            return [as_list(scope.value(expression))]
        if type(expression) is not Ref:
            return None
        fact = scope.scopes.facts[expression.slot]
        if not fact.table or any(entry.loop or entry.edits for entry in fact.table):
            return None
        owner = scope.levels[fact.level]
        found = []
        for entry in self._entries(owner, fact.table):
            of_entry = self.lists(owner, entry.value)
            if of_entry is None:
                return None
            found += of_entry
        return list(dict.fromkeys(found))

    def _items_of(self, scope: AnyScope, expression: Expression) -> Sequence[str]:
        if type(expression) is Ref and not self._is_sure(scope, expression.slot):
            fact = scope.scopes.facts[expression.slot]
            if fact.table:
                return scope.levels[fact.level].loop_items(fact.table)
        return as_list(scope.value(expression))

    def _entries(self, scope: AnyScope, table: Table) -> Iterator[Entry]:
        """Yield each entry that could be the first to apply."""
        for entry in table:
            answers = self._of_rule(scope, entry.rule)
            if True in answers:
                yield entry
            if False not in answers:
                return

    def _of_rule(self, scope: AnyScope, rule: Rule | None) -> Answers:
        if rule is None:
            return {True}
        when = {True}
        if rule.when is not None:
            when = self._of_condition(scope, rule.when)
        if True not in when:
            return when
        unless = self._of_condition(scope, rule.unless)
        return {holds and not excepted for holds, excepted in product(when, unless)}

    def _of_condition(self, scope: AnyScope, condition: Condition) -> Answers:
        answers = {False}
        for clause in condition:
            of_clause = self._of_clause(scope, clause)
            if False not in of_clause:
                return of_clause
            answers |= of_clause
        return answers

    def _of_clause(self, scope: AnyScope, clause: tuple[Test, ...]) -> Answers:
        answers = {True}
        for test in clause:
            of_test = self._of_test(scope, test)
            if True not in of_test:
                return of_test
            answers |= of_test
        return answers

    def _of_test(self, scope: AnyScope, test: Test) -> Answers:
        values = self._of_fact(scope, test.slot)
        wanted_values = self._of_expression(scope, test.wanted)
        if values is None or wanted_values is None:
            return {True, False}
        facts = scope.scopes.facts
        return {is_met(test, value, wanted, facts) for value, wanted in product(values, wanted_values)}

    def _of_expression(self, scope: AnyScope, expression: Expression) -> Values:
        if type(expression) is Ref:
            return self._of_fact(scope, expression.slot)
        if not self._are_sure(scope, expression):
            return None
        return [scope.value(expression)]

    def _are_sure(self, scope: AnyScope, expression: Expression) -> bool:
        return all(self._is_sure(scope, slot) for slot in _slots_in(expression))

    def _is_sure(self, scope: AnyScope, slot: str) -> bool:
        values = self._of_fact(scope, slot)
        return values is not None and len(values) == 1

    def _of_fact(self, scope: AnyScope, slot: str) -> Values:
        fact = scope.scopes.facts[slot]
        owner = scope.levels.get(fact.level)
        given = scope.scopes.run.given
        if owner is None or all(given[doubt_slot(name)] == NO_DOUBT for name in fact.reads & DOUBTFUL_FACTS):
            return [scope[slot]]
        if slot in DOUBTFUL_FACTS:
            # A test of a list that gives one answer for its two extremes gives that answer for all between them.
            return [scope[slot], given[doubt_slot(slot)]]
        if (id(owner), slot) not in self._known:
            self._known[id(owner), slot] = owner, self._of_own_fact(owner, slot)
        return self._known[id(owner), slot][1]

    def _of_own_fact(self, scope: AnyScope, slot: str) -> Values:
        fact = scope.scopes.facts[slot]
        if fact.lookup:
            is_sure = fact.lookup.key != CHANGED_FILES and self._is_sure(scope, fact.lookup.of)
            return [scope[slot]] if is_sure else None
        if fact.table[0].loop:
            return self._of_gathered_list(scope, fact.table)
        return self._of_table(scope, fact.table)

    def _of_gathered_list(self, scope: AnyScope, table: Table) -> Values:
        """Return the longest and the shortest that a gathered list could be, or the one list that it surely is."""
        if not all(self._has_sure_candidates(scope, entry) for entry in table):
            return None
        longest = gather(scope, table, if_in_doubt=True)
        shortest = gather(scope, table, if_in_doubt=False)
        if longest == shortest:
            return [longest]
        if table[-1].edits:
            return None  # An edited list need not lie between its extremes.
        return [longest, shortest]

    def _has_sure_candidates(self, scope: AnyScope, entry: Entry) -> bool:
        """Tell whether an entry's items and values are sure, so that only its rule can be in doubt."""
        assert entry.loop is not None
        if not self._are_sure(scope, (entry.loop.items, entry.loop.partners)):
            return False
        for item in items_of(scope, entry.loop):
            item_scope = scope_of_item(scope, entry.loop, item)
            could_apply = True in self._of_rule(item_scope, entry.rule)
            if could_apply and not self._are_sure(item_scope, entry.value):
                return False
        return True

    def _of_table(self, scope: AnyScope, table: Table) -> Values:
        found: list[Value] = []
        for entry in self._entries(scope, table):
            values = self._of_expression(scope, entry.value)
            if values is None or (entry.edits and len(values) > 1):
                return None
            if entry.edits:
                values = [scope.entry(entry)]
            found += [value for value in values if value not in found]
        return found or [""]


def _slots_in(expression: Expression) -> list[str]:
    if type(expression) is Ref:
        return [expression.slot]
    if type(expression) is Template:
        return list(expression.parts[1::2])
    if type(expression) is tuple:
        return [slot for item in expression for slot in _slots_in(item)]
    return []
