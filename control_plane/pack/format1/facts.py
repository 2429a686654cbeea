"""Lowers format 1's facts, conditions and tables. Its names have been checked, so each resolves to something."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from control_plane.model import expressions as compiled
from control_plane.model.catalog import PLATFORMS, TARGETS, pool_key
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Edits, Expression, Lookup, Loop, Ref, Template, Test
from control_plane.model.given import checkout_slot, input_slot, label_slot
from control_plane.model.values import Url, text
from control_plane.pack.format1.schema import PLACEHOLDER, RUN_FACTS, Clause, Entry, Rule, Rules
from control_plane.pack.symbols import Symbols

NOTHING = "nothing"  # The slot of a name that format 1 lets a row use without having it.
Find = Callable[[str, str], str]  # From a name and the level that is in view to a slot.


def flag(rule: compiled.Rule) -> compiled.Table:
    return compiled.Entry(True, rule), compiled.Entry(False)


def only_if(*tests: Test) -> compiled.Rule:
    return compiled.Rule("", when=(tests,))


class Lowering:
    """Turns what a pack wrote in one place into expressions."""

    def __init__(self, symbols: Symbols, find: Find, level: str) -> None:
        self._symbols, self._find, self._level = symbols, find, level

    def slot(self, name: str) -> str:
        return self._find(name, self._level)

    def text(self, source: str, *, is_url: bool = False) -> Expression:
        parts = PLACEHOLDER.split(source)
        if len(parts) == 1:
            return Url(source) if is_url else source
        return Template(tuple(self.slot(part) if index % 2 else part for index, part in enumerate(parts)), is_url)

    def value(self, source: Any) -> Expression:
        """A lone `{name}` keeps the fact's type."""
        if isinstance(source, list):
            return tuple(map(self.text, source))
        if not isinstance(source, str):
            return source
        return Ref(self.slot(found[1])) if (found := PLACEHOLDER.fullmatch(source)) else self.text(source)

    def rule(self, rule: Rule) -> compiled.Rule:
        when = None if rule.when is None else tuple(map(self._clause, rule.when))
        return compiled.Rule(rule.at, self.text(rule.why), when, tuple(map(self._clause, rule.unless or ())))

    def rules(self, rules: Iterable[Rule]) -> tuple[compiled.Rule, ...]:
        return tuple(map(self.rule, rules))

    def _clause(self, clause: Clause) -> tuple[Test, ...]:
        return tuple(Test(self.slot(name), self._wanted(wanted)) for name, wanted in clause.items())

    def _wanted(self, wanted: Any) -> Expression:
        """A list fact in braces stands for any of its items, and for all of them joined."""
        if isinstance(wanted, bool):
            return wanted
        options: list[Expression] = []
        for option in wanted if isinstance(wanted, list) else [text(wanted)]:
            options += [self.value(option)] * bool(PLACEHOLDER.fullmatch(option)) + [self.text(option)]
        return options[0] if len(options) == 1 else tuple(options)

    def table(self, entries: Iterable[Entry]) -> compiled.Table:
        return tuple(map(self._entry, entries))

    def table_of_text(self, source: str) -> compiled.Table:
        return (compiled.Entry(self.text(source)),)

    def _entry(self, entry: Entry) -> compiled.Entry:
        edits = None
        if entry.join or entry.extract or entry.replace:
            edits = Edits(None, entry.join or None, entry.extract, tuple((entry.replace or {}).items()))
        warn = self.text(entry.warn)
        if entry.each_target:
            each, slot = Lowering(self._symbols, self._find, TARGET), f"item:{len(self._symbols.facts)}"
            loop = Loop(Ref(TARGETS), self._symbols.give(slot, "target", slot), TARGET, keep_all=True)
            return compiled.Entry(each.text(entry.each_target), each.rule(entry), loop, None, edits, warn)
        if entry.pool:
            key = pool_key(entry.pool)
            value = Ref(
                self._symbols.look_up(f"platform.{key}", entry.pool, PLATFORM, Lookup(PLATFORMS, PLATFORM, key))
            )
        else:
            value = self.text(entry.url, is_url=True) if entry.url else self.value(entry.value)
        return compiled.Entry(value, self.rule(entry), None, None, edits, warn, self.text(entry.error))


class PackFacts:
    """The facts of the run, of a platform and of a target. A level's own names hide those of the levels above."""

    def __init__(self, rules: Rules, symbols: Symbols) -> None:
        self.symbols = symbols
        symbols.define(NOTHING, "nothing", RUN, (compiled.Entry(""),))
        run = {name: name for name in RUN_FACTS}
        run |= {name: symbols.give(checkout_slot(name), name, RUN) for name in rules.checkout}
        run |= {name: symbols.give(input_slot(name), name, RUN, at=f"inputs.{name}") for name in rules.inputs}
        keys = symbols.catalogs[TARGETS].keys
        target = {key: symbols.look_up(f"target.{key}", key, TARGET, Lookup(TARGETS, TARGET, key)) for key in keys}
        self.own = {RUN: run, PLATFORM: {PLATFORM: PLATFORM}, TARGET: target | {TARGET: TARGET}}
        self._add_labels(rules)
        for level, tables in ((RUN, rules.per_run), (PLATFORM, rules.per_platform), (TARGET, rules.per_target)):
            for name, table in tables.items():
                self.own[level][name] = symbols.declare(f"fact:{name}", partial(self._define, name, level, table))

    def at(self, level: str) -> Lowering:
        return Lowering(self.symbols, self.find, level)

    def find(self, name: str, level: str) -> str:
        levels = (TARGET, PLATFORM, RUN)
        return next((self.own[own][name] for own in levels[levels.index(level) :] if name in self.own[own]), NOTHING)

    def _define(self, name: str, level: str, table: list[Entry]) -> None:
        self.symbols.define(f"fact:{name}", name, level, self.at(level).table(table), f"per_{level}.{name}")

    def _add_labels(self, rules: Rules) -> None:
        """A label's fact narrows from the run to a platform and, if the label adds targets, to a target."""
        define = self.symbols.define
        for label in (label for label in rules.labels.values() if label.fact):
            name = label.fact
            whole = self.symbols.give(label_slot(name), name, RUN)
            share = self.symbols.give(label_slot(name, for_platform=True), name, PLATFORM)
            self.own[RUN][name], self.own[PLATFORM][name] = whole, share
            if label.adds_target:
                tests = {RUN: Test(whole, True), PLATFORM: Test(share, True), TARGET: Test(share, Ref(TARGET))}
                for level, test in tests.items():
                    self.own[level][name] = define(f"added:{level}:{name}", name, level, flag(only_if(test)))
            elif label.picks:
                picked = compiled.Entry(Ref(f"target.{label.picks}"), edits=Edits(pick=Ref(whole)))
                self.own[TARGET][label.picks] = define(f"picked:{label.picks}", label.picks, TARGET, (picked,))
