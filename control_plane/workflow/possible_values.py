"""Tells what a job group can do in any run, as far as the pack itself says: its cells' values, and its events."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from control_plane.model.expressions import PLATFORM, Expression, Lookup, Ref, Rule, Table, Template, Test
from control_plane.model.given import input_slot
from control_plane.model.program import Job, Program
from control_plane.model.value_types import SettingType
from control_plane.model.values import Pool, as_list, text
from control_plane.workflow.rows import all_axes

Possible = list[Any]
UNKNOWN = None  # In a list of possible values, this stands for any that only the run knows.
MAX_COMBINATIONS = 1024


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """What is known of all the runs that one event starts in one workflow."""

    event: str
    workflow: str
    inputs: Mapping[str, Table]  # By slot.


class PossibleValues:
    """Answers for one job group, or for the run as a whole. A platform or an occasion narrows the answers."""

    def __init__(
        self, program: Program, job: Job | None = None, platform: str = "", *, occasion: Occasion | None = None
    ) -> None:
        self._program = program
        self._job = job
        self._platform = platform
        self._given = {PLATFORM: platform} if platform else {}
        self._inputs: Mapping[str, Table] = {}
        if occasion:
            self._given |= {"event": occasion.event, "workflow": occasion.workflow}
            self._inputs = occasion.inputs
        axes = all_axes(program, job) if job else []
        self._axes = {axis.slot: axis for axis in reversed(axes)}
        self._known: dict[str, Possible] = {}

    def of_key(self, key: str) -> Possible:
        """Return what the rows can hold under a key."""
        if self._job is None or key in self._job.consumed:
            return [UNKNOWN]
        cells: Possible = []
        for value in self.of_slot(self._job.cells[key]):
            if isinstance(value, Pool):
                cells += [runner["label"] for runner in value.runners] or [""]
            elif isinstance(value, tuple):
                cells.append(text(value))
            elif isinstance(value, dict):
                cells.append(UNKNOWN)
            else:
                cells.append(value)
        return _distinct(cells)

    def of_slot(self, slot: str) -> Possible:
        """Return what a fact can be."""
        if slot not in self._known:
            self._known[slot] = [UNKNOWN]  # A loop's items may be worked out from the loop's own level.
            self._known[slot] = _distinct(self._work_out(slot))
        return self._known[slot]

    def varies(self, slot: str) -> bool:
        """Tell whether a fact can have more than one value."""
        values = self.of_slot(slot)
        return len(values) > 1 or UNKNOWN in values

    def _work_out(self, slot: str) -> Possible:
        fact = self._program.facts[slot]
        if slot in self._given:
            return [self._given[slot]]
        if slot in self._inputs:
            return self.of_table(self._inputs[slot])
        if slot in self._axes:
            return self._loop_items(slot)
        if fact.lookup:
            return self._looked_up(fact.lookup)
        if fact.table:
            return self.of_table(fact.table)
        if slot == input_slot(fact.name) and fact.name in self._program.inputs:
            is_boolean = self._program.inputs[fact.name].type is SettingType.BOOLEAN
        else:
            is_boolean = fact.kind.values == frozenset(("true", "false"))
        return [True, False] if is_boolean else [UNKNOWN]

    def _loop_items(self, slot: str) -> Possible:
        axis = self._axes[slot]
        kind = self._program.facts[slot].kind
        lists = self.of_table(axis.table)
        items: Possible = []
        if UNKNOWN not in lists:
            for listed in lists:
                items += as_list(listed)
        elif kind.catalog and not kind.is_list:
            items += self._program.catalogs[kind.catalog].on(self._platform)
        else:
            items.append(UNKNOWN)
        if axis.optional:
            items.append("")
        return items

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
            names = [*catalog.entries, ""]
        platforms = [self._platform] if self._platform else ["", *self._program.platforms]
        values: Possible = []
        for name in names:
            if isinstance(name, str) and name in catalog.entries:
                values += [catalog.value(name, lookup.key, platform) for platform in platforms]
            else:
                values.append("")
        return values

    def of_table(self, table: Table) -> Possible:
        """Return what a value can be."""
        found: Possible = []
        for entry in table:
            if entry.loop:
                return [UNKNOWN]
            applies = _applies(entry.rule, self._given)
            if applies is False:
                continue
            if entry.edits or entry.members is not None:
                found.append(UNKNOWN)
            else:
                found += self._of_expression(entry.value)
            if applies:
                return found
        return [*found, ""]

    def _of_expression(self, expression: Expression) -> Possible:
        if type(expression) is Ref:
            return self.of_slot(expression.slot)
        if type(expression) is Template:
            return self._of_template(expression)
        if type(expression) is not tuple:
            return [expression]
        choices = [self._of_expression(item) for item in expression]
        if not _can_be_listed(choices):
            return [UNKNOWN]
        return [_flat(combination) for combination in product(*choices)]

    def _of_template(self, template: Template) -> Possible:
        if template.is_url:
            return [UNKNOWN]  # Its values are percent-encoded.
        choices = []
        for position, part in enumerate(template.parts):
            is_slot = position % 2 == 1
            choices.append(self.of_slot(part) if is_slot else [part])
        if not _can_be_listed(choices):
            return [UNKNOWN]
        return ["".join(map(text, combination)) for combination in product(*choices)]


def may_run_on(job: Job, event: str) -> bool:
    """Tell whether the group's own rules let it run for some event of this kind."""
    for switch in job.switches:
        applies = _applies(switch.rule, {"event": event})
        stops_it = switch.state in ("off", "forbidden")
        if applies and stops_it:
            return False
        if applies is not False and not stops_it:
            return True
    return True


def _applies(rule: Rule | None, given: Mapping[str, str]) -> bool | None:
    """Tell whether a rule applies where the facts are as given. Return None if that depends on other facts."""
    if rule is None:
        return True
    when: list[bool | None] = [True]
    if rule.when is not None:
        when = [_holds(clause, given) for clause in rule.when]
    unless = [_holds(clause, given) for clause in rule.unless]
    if True in unless or all(holds is False for holds in when):
        return False
    if True in when and None not in unless:
        return True
    return None


def _holds(clause: Iterable[Test], given: Mapping[str, str]) -> bool | None:
    results = [_is_met(test, given) for test in clause]
    if False in results:
        return False
    if None in results:
        return None
    return True


def _is_met(test: Test, given: Mapping[str, str]) -> bool | None:
    wanted = test.wanted if type(test.wanted) is tuple else (test.wanted,)
    if test.slot not in given or not all(type(name) is str for name in wanted):
        return None
    return given[test.slot] in wanted


def _can_be_listed(choices: list[Possible]) -> bool:
    """Tell whether all combinations of these values are known, and few enough to go through."""
    return all(UNKNOWN not in values for values in choices) and prod(map(len, choices)) <= MAX_COMBINATIONS


def _flat(values: Iterable[Any]) -> tuple[str, ...]:
    items: list[Any] = []
    for value in values:
        items += value if isinstance(value, tuple) else [value]
    return tuple(map(text, items))


def _distinct(values: Possible) -> Possible:
    # Equality would not do, since to Python True is 1.
    by_identity = {}
    for value in values:
        identity = id(value) if isinstance(value, Pool) else repr(value)
        by_identity[identity] = value
    return list(by_identity.values())
