"""Lists the values that a job group's cells can have in any run, as far as the pack itself says."""

from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any

from control_plane.model.expressions import PLATFORM, Expression, Lookup, Ref, Rule, Table, Template, Test
from control_plane.model.given import input_slot
from control_plane.model.program import Job, Program
from control_plane.model.values import Pool, as_list, text
from control_plane.workflow.rows import all_axes

Possible = list[Any]
UNKNOWN = None  # In a list of possible values, this stands for any that only the run knows.
MAX_COMBINATIONS = 1024


class PossibleValues:
    """Answers for one job group. With a platform, it answers for the group's rows on that platform."""

    def __init__(self, program: Program, job: Job, platform: str = "") -> None:
        self._program = program
        self._job = job
        self._platform = platform
        self._axes = {axis.slot: axis for axis in reversed(all_axes(program, job))}
        self._known: dict[str, Possible] = {}

    def of_key(self, key: str) -> Possible:
        """Return what the rows can hold under a key."""
        if key in self._job.consumed:
            return [UNKNOWN]
        cells: Possible = []
        for value in self.of_slot(self._job.cells[key]):
            if isinstance(value, Pool):
                cells += [runner["label"] for runner in value.runners] or [""]
            elif isinstance(value, tuple):
                cells.append(text(value))
            else:
                cells.append(UNKNOWN if isinstance(value, dict) else value)
        return _distinct(cells)

    def of_slot(self, slot: str) -> Possible:
        if slot not in self._known:
            self._known[slot] = [UNKNOWN]  # A loop's items may be worked out from the loop's own level.
            self._known[slot] = _distinct(self._find(slot))
        return self._known[slot]

    def _find(self, slot: str) -> Possible:
        fact = self._program.facts[slot]
        if slot == PLATFORM and self._platform:
            return [self._platform]
        if slot in self._axes:
            return self._items(slot)
        if fact.lookup:
            return self._looked_up(fact.lookup)
        if fact.table:
            return self._of_table(fact.table)
        setting = self._program.inputs.get(fact.name) if slot == input_slot(fact.name) else None
        if setting:
            return [True, False] if setting.type == "boolean" else [UNKNOWN]
        if fact.kind.values == frozenset(("true", "false")):
            return [True, False]
        return [UNKNOWN]

    def _items(self, slot: str) -> Possible:
        axis, kind = self._axes[slot], self._program.facts[slot].kind
        lists = self._of_table(axis.table)
        if UNKNOWN not in lists:
            items = [item for own in lists for item in as_list(own)]
        elif kind.catalog:
            items = list(self._program.catalogs[kind.catalog].on(self._platform))
        else:
            items = [UNKNOWN]
        return [*items, ""] if axis.optional else items

    def _looked_up(self, lookup: Lookup) -> Possible:
        if not lookup.catalog:
            return [UNKNOWN]
        catalog = self._program.catalogs[lookup.catalog]
        if not lookup.of:
            return [catalog.on(self._platform)]
        if lookup.key not in catalog.keys:
            return [UNKNOWN]
        names = self.of_slot(lookup.of)
        if UNKNOWN in names:
            names = [*catalog.records, ""]
        platforms = [self._platform] if self._platform else ["", *self._program.platforms]
        return [
            catalog.value(name, lookup.key, platform) if isinstance(name, str) and name in catalog.records else ""
            for name in names
            for platform in platforms
        ]

    def _of_table(self, table: Table) -> Possible:
        found: Possible = []
        for entry in table:
            applies = self._applies(entry.rule)
            if entry.loop:
                return [UNKNOWN]
            if applies is False:
                continue
            if entry.edits or entry.members is not None:
                found.append(UNKNOWN)
            else:
                found += self._of_expression(entry.value)
            if applies:
                return found
        return [*found, ""]

    def _applies(self, rule: Rule | None) -> bool | None:
        """Tell whether a rule applies to every row or to none. Return None if that depends on the row or the run."""
        if rule is None:
            return True
        when = [True] if rule.when is None else [self._holds(clause) for clause in rule.when]
        unless = [self._holds(clause) for clause in rule.unless]
        if True in unless or all(holds is False for holds in when):
            return False
        return True if True in when and None not in unless else None

    def _holds(self, clause: Iterable[Test]) -> bool | None:
        results = [self._is_met(test) for test in clause]
        if False in results:
            return False
        return None if None in results else True

    def _is_met(self, test: Test) -> bool | None:
        wanted = test.wanted if type(test.wanted) is tuple else (test.wanted,)
        if test.slot != PLATFORM or not self._platform or not all(type(name) is str for name in wanted):
            return None
        return self._platform in wanted

    def _of_expression(self, expression: Expression) -> Possible:
        if type(expression) is Ref:
            return self.of_slot(expression.slot)
        if type(expression) is Template:
            if expression.is_url:
                return [UNKNOWN]  # Its values are percent-encoded.
            parts = [self.of_slot(part) if index % 2 else [part] for index, part in enumerate(expression.parts)]
            return [UNKNOWN if own is UNKNOWN else "".join(map(text, own)) for own in _combinations(parts)]
        if type(expression) is tuple:
            combinations = _combinations([self._of_expression(item) for item in expression])
            return [UNKNOWN if own is UNKNOWN else _flat(own) for own in combinations]
        return [expression]


def _combinations(choices: list[Possible]) -> Possible:
    if any(UNKNOWN in values for values in choices) or prod(map(len, choices)) > MAX_COMBINATIONS:
        return [UNKNOWN]
    return list(product(*choices))


def _flat(values: Iterable[Any]) -> tuple[str, ...]:
    return tuple(text(item) for value in values for item in (value if isinstance(value, tuple) else [value]))


def _distinct(values: Possible) -> Possible:
    # Not by equality, for which True is 1.
    return list({id(value) if isinstance(value, Pool) else repr(value): value for value in values}.values())
