"""Finds inputs, labels, facts and components that a pack declares and nothing reads."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.model.catalog import COMPONENTS, TARGETS
from control_plane.model.given import input_slot, label_slot
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.pack.compile.symbols import slots_in
from control_plane.pack.written_rules import every_rule, every_table, options, slots_in_use

_READ_BY_THE_PLANNER = ("labels", "caller", "folders", "overrides")  # Types of input.


def check(pack: CheckedPack) -> Iterator[Finding]:
    reading = _Reading(pack.program)
    unread = {
        "input": reading.inputs(pack.checkout.adapter.inputs),
        "label": reading.labels(),
        "fact": reading.facts(),
        "component": reading.components(),
    }
    for noun, declarations in unread.items():
        for name, at in declarations:
            if pack.own.has(at):
                yield pack.warning(at, f"nothing reads the {noun} {name}; use it in a rule, or remove it")


class _Reading:
    """Each public method yields the name and the place of everything of its kind that is not read."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._used = slots_in_use(program)
        self._tests = [test for rule in every_rule(program) for test in rule.tests()]
        self._entries = [entry for _, table in every_table(program) for entry in table]

    def inputs(self, adapter_inputs: Collection[str]) -> Iterator[tuple[str, Location]]:
        for name, setting in self._program.inputs.items():
            picks_targets = setting.catalog == TARGETS and setting.type == "list" and not setting.catalog_key
            is_read_without_rules = picks_targets or setting.type in _READ_BY_THE_PLANNER or name in adapter_inputs
            if not is_read_without_rules and input_slot(name) not in self._used:
                yield name, setting.at

    def labels(self) -> Iterator[tuple[str, Location]]:
        named = self._named_in_tests("labels")
        if named is None:
            return
        named.update(name.lower() for bump in self._program.bump.values() for name in bump.labels)
        for name, label in self._program.labels.items():
            is_named = name in named
            if name.endswith("*"):
                is_named = any(own.startswith(name[:-1]) for own in named)
            slots = {label_slot(label.fact), label_slot(label.fact, for_platform=True)}
            if not (is_named or label.adds_target or slots & self._used):
                yield name, label.setting.at

    def facts(self) -> Iterator[tuple[str, Location]]:
        """Leave out those that only another unread fact reads, so that each slip is named once."""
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
        for name, record in program.components.records.items():
            names_its_work = any(as_list(record.values.get(key, ())) for key in ("stage", "affects"))
            if name not in named and not names_its_work:
                yield name, record.at

    def _components_in_values(self) -> Iterator[str]:
        """Yield the words that may name a component in a fact, a loop or a catalog entry."""
        for fact in self._program.facts.values():
            if fact.kind.catalog == COMPONENTS:
                for entry in fact.table:
                    yield from _words(entry.value)
        for entry in self._entries:
            if entry.loop:
                yield from _words(entry.loop.items)
        for catalog in self._program.catalogs.values():
            for key, setting in catalog.keys.items():
                if setting.catalog == COMPONENTS:
                    yield from catalog.values_of(key)

    def _named_in_tests(self, *slots: str) -> set[str] | None:
        """Return the items of these lists that rules test for, or None if something may read any item."""
        values = [replace(entry, rule=None, members=None) for entry in self._entries]
        read_whole = slots_in((*values, *(test.wanted for test in self._tests)))
        named = {option for test in self._tests if test.slot in slots for option in options(test)}
        if read_whole.intersection(slots) or not all(isinstance(option, str) for option in named):
            return None
        return named


def _words(value: object) -> list[str]:
    return [word for word in (value if type(value) is tuple else [value]) if isinstance(word, str)]
