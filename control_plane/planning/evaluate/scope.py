"""Evaluates conditions and values for a run, a platform, a target or a row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from control_plane.errors import InputError
from control_plane.model.catalog import COMPONENTS, TARGETS
from control_plane.model.expressions import (
    PLATFORM,
    RUN,
    TARGET,
    Condition,
    Entry,
    Expression,
    Lookup,
    Loop,
    Ref,
    Rule,
    Table,
    Template,
    Test,
)
from control_plane.model.file_list import FileList, Paths, deleted_in, paths_of
from control_plane.model.given import CHANGED_FILES
from control_plane.model.graph import Graph
from control_plane.model.phases import Context, Row
from control_plane.model.program import Job, Program, Switch
from control_plane.model.reasons import RULE, Reason
from control_plane.model.states import RUNNING_STATES
from control_plane.model.trace import Check, TestResult, Trace, Where
from control_plane.model.values import JsonInput, Url, Value, as_list, text
from control_plane.model.wording import describe_rule
from control_plane.planning.evaluate.doubt import Possibilities
from control_plane.planning.evaluate.edits import OBJECT_SIZE, Budget, edited, satisfies
from control_plane.planning.evaluate.urls import filled_url

_MOST_GROWTH_IN_URL = 3  # A byte becomes %XX.


class Scopes:
    """The scopes of one phase, which remember the facts that they have worked out until the phase ends."""

    def __init__(
        self,
        program: Program,
        context: Context,
        targets: Mapping[str, tuple[str, ...]] | None = None,
        trace: Trace | None = None,
    ) -> None:
        """`targets` are those that the run builds on each platform, once that is known."""
        self.program, self.facts, self.catalogs = program, program.facts, context.settings.catalogs
        self.trace, self.budget = trace, Budget()
        self.warnings: list[str] = []
        self._platform_values, self._targets = context.settings.platform_values, targets or {}
        self._kind = Scope if trace is None else TracingScope
        self._places: dict[tuple[str, str], Scope] = {}
        self._graphs: dict[object, tuple[Iterable[str], Graph[str]]] = {}
        self._rows: dict[Row, Scope] = {}
        self.run = self._kind(self, RUN, {}, {})
        self.run.given = context.values  # Taken one by one, so that it is known which were needed.
        if len(self._platform_values) == 1:  # A pack's only platform is in view everywhere.
            self.run.levels[PLATFORM] = self.at(*self._platform_values)

    def at(self, platform: str = "", target: str = "") -> "Scope":
        if not platform:
            return self.run
        if (scope := self._places.get((platform, target))) is None:
            if target:
                scope = self.at(platform).inner(TARGET, {TARGET: target})
            else:
                given: dict[str, Value] = {PLATFORM: platform, TARGETS: self._targets.get(platform, ())}
                scope = self.run.inner(PLATFORM, given | {**self._platform_values[platform]})
            self._places[platform, target] = scope
        return scope

    def of_row(self, row: Row) -> "Scope":
        """It sees the row's own facts, those of its platform and target, and those of the row it derives from."""
        if (scope := self._rows.get(row)) is None:
            levels = self.at(row.platform, row.target).levels
            if row.source:
                levels = self.of_row(row.source).levels | levels
            scope = self._rows[row] = self._kind(self, self.program.jobs[row.group].level, row.bound, levels)
        return scope

    def graph(self, loop: Loop, platform: str) -> tuple[Iterable[str], Graph[str]]:
        """The records that a walk may reach, in order, and the edges that it takes."""
        key = (loop.catalog, loop.follow, loop.backwards, platform)
        if key not in self._graphs:
            graph = self.catalogs[loop.catalog].graph(loop.follow, platform)
            self._graphs[key] = graph.edges, graph.reversed() if loop.backwards else graph
        return self._graphs[key]

    def warned(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.warnings))


class Scope(dict[str, Value]):
    """Facts by slot. Each is worked out when it is first asked for, by the scope of its own level."""

    __slots__ = ("given", "level", "levels", "scopes")

    def __init__(self, scopes: Scopes, level: str, given: Mapping[str, Value], levels: Mapping[str, "Scope"]) -> None:
        super().__init__(given)
        self.scopes, self.level, self.given = scopes, level, given
        self.levels = {**levels, level: self}

    def inner(self, level: str, given: Mapping[str, Value]) -> "Scope":
        return type(self)(self.scopes, level, given, self.levels)

    def __missing__(self, slot: str) -> Value:
        fact = self.scopes.facts[slot]
        owner = self.levels.get(fact.level)
        if owner is self:
            if fact.table or fact.lookup:
                found = self._look_up(fact.lookup) if fact.lookup else self.table(fact.table)
            else:
                found = self.given.get(slot)
        else:
            found = None if owner is None else owner[slot]
        # The compiler lets a fact be absent only where the pack has made it optional.
        value = self[slot] = "" if found is None else found
        return value

    def _look_up(self, lookup: Lookup) -> Value | None:
        platform = text(self[PLATFORM])
        if not lookup.of:
            return self.scopes.catalogs[lookup.catalog].on(platform)
        name = self[lookup.of]
        if isinstance(name, dict):
            return name.get(lookup.key)
        catalog = self.scopes.catalogs[lookup.catalog]
        if not isinstance(name, str) or name not in catalog.records:
            return None
        if lookup.catalog == COMPONENTS and lookup.key == CHANGED_FILES:
            lists = self[CHANGED_FILES]
            assert isinstance(lists, dict)
            return lists.get(name)
        return catalog.value(name, lookup.key, platform)

    # Conditions

    def meets(self, test: Test) -> bool:
        return self.compare(test, self[test.slot], self.value(test.wanted))

    def compare(self, test: Test, value: Value, wanted: Value) -> bool:
        """Tell whether a test is met if its fact has this value."""
        if isinstance(value, FileList) and not value.is_touched:
            value = ()
        if isinstance(test.wanted, bool):
            return bool(value) is test.wanted
        if test.is_version:
            return satisfies(self.scopes.facts[test.slot].name, text(value), text(wanted))
        if not isinstance(value, tuple):
            return text(value) in wanted if isinstance(wanted, tuple) else text(value) == text(wanted)
        items = paths_of(value) or ()
        return not frozenset(wanted).isdisjoint(items) if isinstance(wanted, tuple) else text(wanted) in items

    def holds(self, condition: Condition) -> bool:
        for clause in condition:
            for test in clause:
                if not self.meets(test):
                    break
            else:
                return True
        return False

    def applies(self, rule: Rule, *, if_in_doubt: bool | None = None) -> bool:
        """Tell whether a rule applies. `if_in_doubt` is the answer that keeps work, for a rule that decides any."""
        applied = (rule.when is None or self.holds(rule.when)) and not (rule.unless and self.holds(rule.unless))
        if if_in_doubt is None or applied == if_in_doubt:
            return applied
        return if_in_doubt if Possibilities().is_in_doubt(self, rule) else applied

    def first(self, rules: Iterable[Rule], *, if_in_doubt: bool) -> Rule | None:
        return next((rule for rule in rules if self.applies(rule, if_in_doubt=if_in_doubt)), None)

    def switch_of(self, job: Job) -> Switch | None:
        """Return the first of a group's switches that applies."""
        for switch in job.switches:
            if self.applies(switch.rule, if_in_doubt=switch.state in RUNNING_STATES):
                return switch
        return None

    def reason(self, rule: Rule | None) -> Reason:
        """The rule's `why`, or else its condition in words."""
        if rule is not None and rule.why:
            return Reason(sentence=RULE, details=(text(self.value(rule.why)),))
        return Reason(sentence=RULE, details=(describe_rule(rule, self.scopes.facts, self.value),))

    # Values

    def value(self, expression: Expression) -> Value:
        kind = type(expression)
        if kind is Ref:
            return self[expression.slot]
        if kind is Template:
            return self._fill(expression)
        if kind is tuple:
            return self._merged([self.value(item) for item in expression])
        return expression  # type: ignore[no-any-return]

    def _merged(self, values: list[Value]) -> tuple[Any, ...]:
        """Return one list with the items of each list among the values, and with each other value."""
        lists = [self.scopes.budget.spend_on(value) if isinstance(value, tuple) else (text(value),) for value in values]
        items = tuple(item for own in lists for item in own)
        if any(isinstance(own, FileList) for own in lists):
            return FileList(items, lambda: _merged_paths(lists), deleted=deleted_in(lists))
        return items

    def _fill(self, template: Template) -> str:
        texts = template.parts[::2]
        values = [self[slot] for slot in template.parts[1::2]]
        is_url = isinstance(values[0], Url) if template.is_url is None else template.is_url
        size = sum(len(text(value)) for value in values)
        self.scopes.budget.spend(size * _MOST_GROWTH_IN_URL if is_url else size)
        if is_url:
            return filled_url(texts, values)
        return texts[0] + "".join(text(value) + after for value, after in zip(values, texts[1:], strict=True))

    def table(self, table: Table) -> Value | None:
        """None if no entry applies, which only an optional table allows."""
        if table and table[0].loop:
            return self._gather(table)
        for entry in table:
            if entry.rule is None or self.applies(entry.rule):
                return self.entry(entry)
        return None

    def loop_items(self, table: Table) -> tuple[Any, ...]:
        """Return the items of a matrix's loop. In doubt, it has those of every entry that could apply."""
        if table[0].loop:
            return as_list(self._gather(table, if_in_doubt=True))
        chosen = self.table(table)
        items = as_list("" if chosen is None else chosen)
        others = Possibilities().loop_items(self, table)
        return (*items, *dict.fromkeys(item for item in others if item not in items))

    def entry(self, entry: Entry) -> Value:
        """Return an entry's value, after its edits."""
        return self._edit(self._entry(entry), entry)

    def deciding_rule(self, table: Table) -> Rule | None:
        """The rule of the entry that gives a table its value."""
        entries = (entry for entry in table if entry.loop or entry.rule is None or self.applies(entry.rule))
        return next((entry.rule for entry in entries), None)

    def _entry(self, entry: Entry) -> Value:
        if entry.members is None:
            return self.value(entry.value)
        self.scopes.budget.spend(OBJECT_SIZE)
        members = {name: self.table(table) for name, table in entry.members}
        present = {name: value for name, value in members.items() if value is not None}
        return {name: True if isinstance(value, JsonInput) else value for name, value in present.items()}

    def _edit(self, value: Value, entry: Entry) -> Value:
        if not entry.edits:
            return value
        return edited(value, entry.edits, self.value, self.scopes.budget, self.scopes.warnings)

    def _gather(self, table: Table, *, if_in_doubt: bool | None = None) -> Value:
        """Return the list to which every entry adds its items."""
        sources = [self.items_of(entry) for entry in table]
        values = self._gathered_values(table, sources, if_in_doubt)
        last = table[-1]
        if last.members is not None:
            return self._edit(tuple(values), last)
        merged = self._merged(values)
        items = tuple(dict.fromkeys(filter(None, merged)))
        if any(isinstance(source, FileList) for source in (*sources, merged)):
            deleted = deleted_in([*sources, merged])
            items = FileList(items, lambda: self._gathered_paths(table, sources, if_in_doubt), deleted=deleted)
        return self._edit(items, last)

    def _gathered_values(self, table: Table, sources: Sequence[Sequence[Any]], if_in_doubt: bool | None) -> list[Value]:
        return [
            view._entry(entry)
            for entry, items in zip(table, sources, strict=True)
            for view in self.views(entry, items)
            if entry.rule is None or view.applies(entry.rule, if_in_doubt=if_in_doubt)
        ]

    def _gathered_paths(self, table: Table, sources: list[tuple[Any, ...]], if_in_doubt: bool | None) -> Paths:
        """Gather again, with each list of files replaced by all the paths that it stands for."""
        whole_sources = []
        for source in sources:
            paths = paths_of(source)
            if paths is None:
                return None
            whole_sources.append(paths)
        values = self._gathered_values(table, whole_sources, if_in_doubt)
        return _merged_paths([as_list(value) for value in values])

    def views(self, entry: Entry, items: Iterable[Any]) -> Iterator["Scope"]:
        """This scope, as it is for each item of a loop."""
        loop = entry.loop
        assert loop is not None
        platform = text(self[PLATFORM])
        for item in items:
            if not loop.binds:
                yield self.inner(loop.slot, {loop.slot: item})
                continue
            place = self.scopes.at(item) if loop.binds == PLATFORM else self.scopes.at(platform, item)
            levels = {name: s for name, s in self.levels.items() if name != TARGET} | place.levels
            view = type(self)(self.scopes, loop.slot, {loop.slot: item}, levels)
            if self.level not in (RUN, PLATFORM, TARGET):
                # A row's own facts may depend on the place, so they are worked out afresh.
                view.levels[self.level] = type(self)(self.scopes, self.level, self.given, levels)
            yield view

    def items_of(self, entry: Entry) -> tuple[Any, ...]:
        """Return the items that an entry's loop goes through."""
        loop = entry.loop
        assert loop is not None
        items = as_list(self.value(loop.items))
        self.scopes.budget.spend_on(items)
        if loop.follow:
            order, graph = self.scopes.graph(loop, text(self[PLATFORM]))
            reached = graph.closure(items) if loop.repeat else set(graph.neighbours(items))
            items = tuple(name for name in order if name in reached)
        return items


def _merged_paths(lists: Iterable[tuple[Any, ...]]) -> Paths:
    merged: list[str] = []
    for items in lists:
        paths = paths_of(items)
        if paths is None:
            return None
        merged += paths
    return merged


class TracingScope(Scope):
    """A scope that also writes down each rule that it tries and each fact that it works out."""

    __slots__ = ()

    def _where(self) -> Where:
        if self.level == RUN:
            return Where()
        row = () if self.level in (PLATFORM, TARGET) else (self.level, *map(text, self.given.values()))
        places = {level: text(self.levels[level][level]) for level in (PLATFORM, TARGET) if level in self.levels}
        return Where(platform=places.get(PLATFORM, ""), target=places.get(TARGET, ""), row=row)

    def __missing__(self, slot: str) -> Value:
        value = super().__missing__(slot)
        if (trace := self.scopes.trace) and trace.only is None and self.scopes.facts[slot].level == self.level:
            trace.values.setdefault(slot, {})[self._where()] = value
        return value

    def applies(self, rule: Rule, *, if_in_doubt: bool | None = None) -> bool:
        applied, trace = super().applies(rule, if_in_doubt=if_in_doubt), self.scopes.trace
        assert trace is not None
        trace.applied.update([rule.at] * applied)
        if trace.only is not None:
            return applied
        # A checklist shows every test, also those that the answer did not need.
        reason = str(self._quietly(self.reason, rule))
        is_overruled = applied != super().applies(rule)
        check = Check(
            rule=rule,
            where=self._where(),
            applied=applied,
            reason=reason,
            tests=tuple(self._results(rule)),
            in_doubt=is_overruled,
        )
        trace.checks.setdefault(rule.at, {})[check.where] = check
        return applied

    def _results(self, rule: Rule) -> Iterator[TestResult]:
        for word, condition in (("when", rule.when or ()), ("unless", rule.unless)):
            for index, clause in enumerate(condition):
                for position, test in enumerate(clause):
                    lead = "and" if position else "or" if index else word
                    wanted, actual = self._quietly(self.value, test.wanted), self._quietly(self.__getitem__, test.slot)
                    yield TestResult(
                        word=lead, test=test, wanted=wanted, actual=actual, met=bool(self._quietly(self.meets, test))
                    )

    @staticmethod
    def _quietly(evaluate: Any, argument: Any) -> Any:
        try:
            return evaluate(argument)
        except InputError:
            return ""
