"""Evaluates conditions and values for a run, a platform, a target or a row.

A *scope* holds the facts of one of those. It works out each fact when it is first asked for, and leaves the facts of a
wider level, such as the run's, to the scope of that level.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from control_plane.model.catalog import COMPONENTS, TARGETS
from control_plane.model.expressions import (
    PLATFORM,
    RUN,
    TARGET,
    Condition,
    Entry,
    Expression,
    Fact,
    Lookup,
    Loop,
    Ref,
    Rule,
    Table,
    Template,
    Test,
)
from control_plane.model.given import CHANGED_FILES
from control_plane.model.graph import Graph
from control_plane.model.phases import Context, Row, Warnings
from control_plane.model.program import Job, Program, Switch
from control_plane.model.reasons import RULE, Reason, because
from control_plane.model.states import RUNNING_STATES
from control_plane.model.trace import Trace
from control_plane.model.values import Chunk, JsonInput, Value, as_list, text
from control_plane.model.wording import describe_rule
from control_plane.planning.evaluate import tracing
from control_plane.planning.evaluate.budget import OBJECT_SIZE, Budget
from control_plane.planning.evaluate.comparisons import is_met
from control_plane.planning.evaluate.doubt import Possibilities
from control_plane.planning.evaluate.edits import edited
from control_plane.planning.evaluate.joining import filled_template, merged_list
from control_plane.planning.evaluate.loops import gather


class Scopes:
    """The scopes of one phase, which remember the facts that they have worked out until the phase ends."""

    def __init__(
        self,
        program: Program,
        context: Context,
        targets: Mapping[str, tuple[str, ...]] | None = None,
        trace: Trace | None = None,
    ) -> None:
        """Make the run's scope. `targets` are those that the run builds on each platform, once that is known."""
        self.program = program
        self.facts = program.facts
        self.catalogs = context.settings.catalogs
        self.trace = trace
        self.budget = Budget()
        self.warnings: list[Reason] = []
        self._platform_values = context.settings.platform_values
        self._targets = targets or {}
        self._places: dict[tuple[str, str], Scope] = {}
        self._rows: dict[Row, Scope] = {}
        self._graphs: dict[object, Graph[str]] = {}

        self.run = Scope(self, RUN, context.values, {})
        if len(self._platform_values) == 1:  # A pack's only platform is in view everywhere.
            self.run.levels[PLATFORM] = self.at(*self._platform_values)

    def at(self, platform: str = "", target: str = "") -> "Scope":
        """Return the scope of a target, of a platform or, given neither, of the run."""
        if not platform:
            return self.run
        if (platform, target) not in self._places:
            self._places[platform, target] = self._new_place(platform, target)
        return self._places[platform, target]

    def _new_place(self, platform: str, target: str) -> "Scope":
        if target:
            return self.at(platform).beside(TARGET, {TARGET: target})
        given = {PLATFORM: platform, TARGETS: self._targets.get(platform, ()), **self._platform_values[platform]}
        return self.run.beside(PLATFORM, given)

    def of_row(self, row: Row) -> "Scope":
        """Return a row's scope, which also sees its platform, its target and the row that it derives from."""
        if row not in self._rows:
            levels = self.at(row.platform, row.target).levels
            if row.source:
                levels = self.of_row(row.source).levels | levels
            self._rows[row] = Scope(self, self.program.jobs[row.group].level, row.bound, levels)
        return self._rows[row]

    def graph(self, loop: Loop, platform: str) -> Graph[str]:
        """Return the edges that a loop follows, in the loop's direction."""
        key = (loop.catalog, loop.follow, loop.backwards, platform)
        if key not in self._graphs:
            graph = self.catalogs[loop.catalog].graph(loop.follow, platform)
            self._graphs[key] = graph.reversed() if loop.backwards else graph
        return self._graphs[key]

    def warned(self) -> Warnings:
        """Return each of the phase's warnings once."""
        return tuple(dict.fromkeys(self.warnings))


class Scope(dict[str, Value]):
    """The facts of one run, platform, target, row or item of a loop. `scope[slot]` gives a fact's value."""

    __slots__ = ("given", "level", "levels", "scopes")

    def __init__(self, scopes: Scopes, level: str, given: Mapping[str, Value], levels: Mapping[str, "Scope"]) -> None:
        if level != RUN:  # The run's facts are taken one by one, so that it is known which were needed.
            super().__init__(given)
        self.scopes = scopes
        self.level = level
        self.given = given  # The facts of this level that need no working out.
        self.levels = {**levels, level: self}  # The scope of each level that is in view from here.

    def beside(self, level: str, given: Mapping[str, Value], levels: Mapping[str, "Scope"] | None = None) -> "Scope":
        """Return a new scope of the same phase. Unless it gets other `levels`, it sees all that this one does."""
        return Scope(self.scopes, level, given, self.levels if levels is None else levels)

    # Facts

    def __missing__(self, slot: str) -> Value:
        fact = self.scopes.facts[slot]
        owner = self.levels.get(fact.level)
        if owner is self:
            value = self._work_out(slot, fact)
        elif owner is None:
            value = ""  # The compiler lets a fact be out of view only where the pack has made it optional.
        else:
            value = owner[slot]
        self[slot] = value
        return value

    def _work_out(self, slot: str, fact: Fact) -> Value:
        if fact.lookup:
            value = self._look_up(fact.lookup)
        elif fact.table:
            value = self.table(fact.table)
        else:
            value = self.given.get(slot)
        if value is None:
            value = ""
        if self.scopes.trace:
            tracing.note_fact(self.scopes.trace, self, slot, value)
        return value

    def _look_up(self, lookup: Lookup) -> Value | None:
        platform = text(self[PLATFORM])
        if not lookup.of:
            return self.scopes.catalogs[lookup.catalog].on(platform)
        subject = self[lookup.of]  # A row, or the name of a catalog entry.
        if isinstance(subject, dict):
            return subject.get(lookup.key)
        catalog = self.scopes.catalogs[lookup.catalog]
        if not isinstance(subject, str) or subject not in catalog.entries:
            return None
        if lookup.catalog == COMPONENTS and lookup.key == CHANGED_FILES:
            lists = self[CHANGED_FILES]
            assert isinstance(lists, dict)
            return lists.get(subject)
        return catalog.value(subject, lookup.key, platform)

    # Rules

    def applies(self, rule: Rule, *, if_in_doubt: bool | None = None) -> bool:
        """Tell whether a rule applies. `if_in_doubt` is the answer that keeps work, for a rule that decides any."""
        by_tests = rule.when is None or self.holds(rule.when)
        if by_tests and rule.unless:
            by_tests = not self.holds(rule.unless)
        answer = by_tests
        if if_in_doubt is not None and by_tests != if_in_doubt and Possibilities().is_in_doubt(self, rule):
            answer = if_in_doubt
        if self.scopes.trace:
            tracing.note_rule(self.scopes.trace, self, rule, applied=answer, in_doubt=answer != by_tests)
        return answer

    def holds(self, condition: Condition) -> bool:
        """Tell whether all the tests of some clause are met."""
        for clause in condition:
            for test in clause:
                if not self.meets(test):
                    break
            else:
                return True
        return False

    def meets(self, test: Test) -> bool:
        """Tell whether one test is met."""
        value = self[test.slot]
        if type(value) is bool and type(test.wanted) is bool:  # Most tests are of this kind.
            return value is test.wanted
        return is_met(test, value, self.value(test.wanted), self.scopes.facts)

    def first(self, rules: Iterable[Rule], *, if_in_doubt: bool) -> Rule | None:
        """Return the first of the rules that applies."""
        for rule in rules:
            if self.applies(rule, if_in_doubt=if_in_doubt):
                return rule
        return None

    def switch_of(self, job: Job) -> Switch | None:
        """Return the first of a group's switches that applies."""
        for switch in job.switches:
            if self.applies(switch.rule, if_in_doubt=switch.state in RUNNING_STATES):
                return switch
        return None

    def reason(self, rule: Rule | None) -> Reason:
        """Return the rule's `why`, or else its condition in words."""
        if rule is not None and rule.why:
            return because(RULE, text(self.value(rule.why)))
        return because(RULE, describe_rule(rule, self.scopes.facts, self.value))

    # Values

    def value(self, expression: Expression) -> Value:
        """Return the value of a reference, a template, a list or a literal."""
        kind = type(expression)
        if kind is Ref:
            return self[expression.slot]
        if kind is Template:
            values = [self[slot] for slot in expression.parts[1::2]]
            return filled_template(expression, values, self.scopes.budget)
        if kind is tuple:
            return merged_list([self.value(item) for item in expression], self.scopes.budget)
        return expression  # type: ignore[no-any-return]

    def table(self, table: Table) -> Value | None:
        """Return a table's value. It is None if no entry applies, which only an optional table allows."""
        if table and table[0].loop:
            return gather(self, table)
        for entry in table:
            if entry.rule is None or self.applies(entry.rule):
                return self.entry(entry)
        return None

    def deciding_rule(self, table: Table) -> Rule | None:
        """Return the rule of the entry that gives a table its value."""
        for entry in table:
            if entry.loop or entry.rule is None or self.applies(entry.rule):
                return entry.rule
        return None

    def loop_items(self, table: Table) -> tuple[Any, ...]:
        """Return the items of a matrix's loop. In doubt, it has those of every entry that could apply."""
        if table[0].loop:
            return as_list(gather(self, table, if_in_doubt=True))
        chosen = self.table(table)
        items = () if chosen is None else as_list(chosen)
        possible = dict.fromkeys(Possibilities().loop_items(self, table))
        if any(isinstance(item, Chunk) for item in items):
            return tuple(possible)  # They hold all the chosen items, but may be cut in other places.
        known = set(items)
        further = tuple(item for item in possible if item not in known)
        if not further:
            return items
        return merged_list([items, further], self.scopes.budget)

    def possible_lists(self, expression: Expression) -> list[tuple[Any, ...]] | None:
        """Return each list that an expression could give, or None if doubt about the change allows too many."""
        return Possibilities().lists(self, expression)

    def entry(self, entry: Entry) -> Value:
        """Return an entry's value, after its edits."""
        if entry.members is None and entry.edits is None:
            return self.value(entry.value)
        return self.edit(self.unedited(entry), entry)

    def unedited(self, entry: Entry) -> Value:
        """Return an entry's value or JSON object, before its edits."""
        if entry.members is None:
            return self.value(entry.value)
        self.scopes.budget.spend(OBJECT_SIZE)
        members: dict[str, Value] = {}
        for name, table in entry.members:
            value = self.table(table)
            if isinstance(value, JsonInput):
                members[name] = True  # Only `pick` looks inside such an input.
            elif value is not None:
                members[name] = value
        return members

    def edit(self, value: Value, entry: Entry) -> Value:
        """Apply an entry's edits to a value."""
        if not entry.edits:
            return value
        return edited(value, entry.edits, self.value, self.scopes.budget, self.scopes.warnings)
