"""Finds inputs, labels, facts and components that a pack declares and nothing reads."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.model.catalog import COMPONENTS
from control_plane.model.expressions import Entry, Test
from control_plane.model.given import input_slot, label_slot
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.model.value_types import READ_BY_THE_PLANNER
from control_plane.model.values import as_list
from control_plane.pack.compile.symbols import slots_in
from control_plane.pack.written_rules import every_rule, every_table, options, slots_in_use


def check(pack: CheckedPack) -> Iterator[Finding]:
    finder = _Unread(pack.program)
    unread = {
        "input": finder.inputs(pack.checkout.adapter.inputs),
        "label": finder.labels(),
        "fact": finder.facts(),
        "component": finder.components(),
    }
    for noun, declarations in unread.items():
        for name, at in declarations:
            if pack.own.has(at):
                yield pack.warning(at, f"nothing reads the {noun} {name}; use it in a rule, or remove it")


class _Unread:
    """Finds the names in a pack that nothing reads. Each public method yields those of one kind, with locations."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._used = slots_in_use(program)
        self._tests: list[Test] = []
        for rule in every_rule(program):
            self._tests += rule.tests()
        self._entries: list[Entry] = []
        for _, table in every_table(program):
            self._entries += table

    def inputs(self, adapter_inputs: Collection[str]) -> Iterator[tuple[str, Location]]:
        for name, setting in self._program.inputs.items():
            is_read_without_rules = (
                setting.lists_targets or setting.type in READ_BY_THE_PLANNER or name in adapter_inputs
            )
            if not is_read_without_rules and input_slot(name) not in self._used:
                yield name, setting.at

    def labels(self) -> Iterator[tuple[str, Location]]:
        named = self._named_in_tests("labels")
        if named is None:
            return
        for bump in self._program.bump.values():
            named.update(name.lower() for name in bump.labels)
        for name, label in self._program.labels.items():
            fact_slots = {label_slot(label.fact), label_slot(label.fact, for_platform=True)}
            has_effect = label.adds_target or not fact_slots.isdisjoint(self._used)
            if not has_effect and not _is_among(name, named):
                yield name, label.setting.at

    def facts(self) -> Iterator[tuple[str, Location]]:
        """Yield the facts that nothing mentions. If only another unread fact reads one, only that other is named."""
        facts = self._program.facts
        mentioned = slots_in(tuple(fact.table for fact in facts.values()))
        mentioned.update(fact.lookup.of for fact in facts.values() if fact.lookup)
        for slot, fact in facts.items():
            if fact.table and fact.at and slot not in self._used and slot not in mentioned:
                yield fact.name, fact.at

    def components(self) -> Iterator[tuple[str, Location]]:
        program = self._program
        named = self._named_in_tests("changed", "affected")
        lookups = [fact.lookup for fact in program.facts.values() if fact.lookup]
        all_are_listed = any(lookup.catalog == COMPONENTS and not lookup.of for lookup in lookups)
        if named is None or all_are_listed:
            return
        named.update(self._components_in_values())
        for name, catalog_entry in program.components.entries.items():
            names_its_work = any(as_list(catalog_entry.values.get(key, ())) for key in ("stage", "affects"))
            if name not in named and not names_its_work:
                yield name, catalog_entry.at

    def _components_in_values(self) -> Iterator[str]:
        """Yield the words that may name a component in a fact, a loop or a catalog entry."""
        for fact in self._program.facts.values():
            if fact.kind.catalog == COMPONENTS:
                for entry in fact.table:
                    yield from _words(entry.value)
        for entry in self._entries:
            if entry.loop:
                yield from _words(entry.loop.items)
                yield from _words(entry.loop.partners)
        for catalog in self._program.catalogs.values():
            for key, setting in catalog.keys.items():
                if setting.catalog == COMPONENTS:
                    yield from catalog.values_of(key)

    def _named_in_tests(self, *slots: str) -> set[str] | None:
        """Return the items of these lists that rules test for, or None if something may read any item."""
        values = tuple(replace(entry, rule=None, members=None) for entry in self._entries)
        wanted = tuple(test.wanted for test in self._tests)
        is_read_whole = not slots_in(values + wanted).isdisjoint(slots)
        if is_read_whole:
            return None
        named = set()
        for test in self._tests:
            if test.slot in slots:
                named |= options(test)
        if not all(isinstance(option, str) for option in named):
            return None
        return named


def _is_among(label: str, names: Collection[str]) -> bool:
    """Tell whether a label, in which a * at the end stands for any value, is one of these."""
    if label.endswith("*"):
        return any(name.startswith(label.removesuffix("*")) for name in names)
    return label in names


def _words(value: object) -> list[str]:
    """Return the literal texts of a value or a list."""
    items = value if isinstance(value, tuple) else (value,)
    return [item for item in items if isinstance(item, str)]
