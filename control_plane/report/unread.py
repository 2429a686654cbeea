"""Inputs, labels, facts and components that a pack declares and nothing reads."""

from collections.abc import Collection, Iterator

from control_plane.model.catalog import COMPONENTS, TARGETS
from control_plane.model.given import input_slot, label_slot
from control_plane.model.program import Finding, Program
from control_plane.model.values import as_list
from control_plane.pack.own_files import OwnFiles
from control_plane.pack.symbols import slots_in
from control_plane.report.written_rules import every_rule, every_table, options, slots_in_use

_READ_BY_THE_PLANNER = ("labels", "caller", "folders", "overrides")  # Types of input.


def unread(program: Program, own: OwnFiles, adapter_inputs: Collection[str]) -> Iterator[Finding]:
    reading = _Reading(program)
    for noun, name, at in (*reading.inputs(adapter_inputs), *reading.labels(), *reading.facts(), *reading.components()):
        if own.has(at):
            yield Finding(at, f"nothing reads the {noun} {name}; use it in a rule, or remove it", "warning")


class _Reading:
    """Each method gives those of its kind that are not read: a noun, the name and the place."""

    def __init__(self, program: Program) -> None:
        self._program, self._used = program, slots_in_use(program)
        self._tests = [test for rule in every_rule(program) for test in rule.tests()]

    def _named_in_tests(self, *slots: str) -> set[str] | None:
        """The items of these lists that rules test for. None if something reads a whole list, and so any item."""
        tests = [test for test in self._tests if test.slot in slots]
        values = [entry._replace(rule=None, members=None) for _, table in every_table(self._program) for entry in table]
        whole = slots_in((*values, *(test.wanted for test in self._tests))).intersection(slots)
        named = {option for test in tests for option in options(test)}
        return None if whole or not all(isinstance(option, str) for option in named) else {*map(str, named)}

    def inputs(self, adapter_inputs: Collection[str]) -> Iterator[tuple[str, str, str]]:
        for name, setting in self._program.inputs.items():
            picks_targets = (setting.catalog, setting.type, setting.catalog_key) == (TARGETS, "list", "")
            is_special = picks_targets or setting.type in _READ_BY_THE_PLANNER or name in adapter_inputs
            if not is_special and input_slot(name) not in self._used:
                yield "input", name, setting.at

    def labels(self) -> Iterator[tuple[str, str, str]]:
        if (named := self._named_in_tests("labels")) is None:
            return
        named.update(name.lower() for bump in self._program.bump.values() for name in bump.labels)
        for name, label in self._program.labels.items():
            slots = {label_slot(label.fact), label_slot(label.fact, for_platform=True)}
            is_named = any(own.startswith(name[:-1]) for own in named) if name.endswith("*") else name in named
            if not (is_named or label.adds_target or slots & self._used):
                yield "label", name, label.setting.at

    def facts(self) -> Iterator[tuple[str, str, str]]:
        """Those that only another unread fact reads are left out, so that each slip is named once."""
        facts = self._program.facts
        mentioned = slots_in(tuple(fact.table for fact in facts.values()))
        mentioned.update(fact.lookup.of for fact in facts.values() if fact.lookup)
        for slot, fact in facts.items():
            if fact.table and fact.at and slot not in self._used and slot not in mentioned:
                yield "fact", fact.name, fact.at

    def components(self) -> Iterator[tuple[str, str, str]]:
        program, catalog = self._program, self._program.components
        listed = (fact.lookup for fact in program.facts.values() if fact.lookup and not fact.lookup.of)
        if (named := self._named_in_tests("changed", "affected")) is None or any(
            lookup.catalog == COMPONENTS for lookup in listed
        ):
            return
        for fact in program.facts.values():
            if fact.kind.catalog == COMPONENTS:
                named.update(word for entry in fact.table for word in _words(entry.value))
        named.update(word for _, t in every_table(program) for e in t if e.loop for word in _words(e.loop.items))
        for other in program.catalogs.values():
            edges = [key for key, setting in other.keys.items() if setting.catalog == COMPONENTS]
            named.update(word for key in edges for word in other.values_of(key))
        for name, record in catalog.records.items():
            says_so = any(as_list(record.values.get(key, ())) for key in ("stage", "affects"))
            if name not in named and not says_so:
                yield "component", name, record.at


def _words(value: object) -> list[str]:
    return [word for word in (value if type(value) is tuple else [value]) if isinstance(word, str)]
