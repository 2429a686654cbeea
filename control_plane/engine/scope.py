"""Conditions and tables, evaluated for a run, a platform, a target or a row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import unquote

from control_plane.engine.rules import Clause, Entry, Rule
from control_plane.engine.values import Pool, Url, Value, expand, fill, fill_url, regex, text
from control_plane.errors import InputError

R = TypeVar("R", bound=Rule)


@dataclass
class Trace:
    """What one evaluation noticed: its warnings, and the places of the rules that applied."""

    warnings: list[str] = field(default_factory=list)
    applied: set[str] = field(default_factory=set)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


class Scope(dict[str, Value]):
    """Facts by name. A table is evaluated when first asked for; other names come from the parent."""

    def __init__(self, values: Mapping[str, Value], tables: Mapping[str, list[Entry]], parent: "Scope | Trace") -> None:
        super().__init__(values)
        self.tables = tables
        self.parent = parent if isinstance(parent, Scope) else None
        self.trace: Trace = parent.trace if isinstance(parent, Scope) else parent
        self.pools: Mapping[str, Pool] = self.parent.pools if self.parent is not None else {}
        self.targets: list[Scope] = self.parent.targets if self.parent is not None else []
        self.given = values

    def __missing__(self, name: str) -> Value:
        if name in self.tables:
            value = self[name] = self.evaluate(self.tables[name])[0]
            return value
        # Names are checked at load, so this is a target's or a line's fact in a row that has neither.
        return "" if self.parent is None else self.parent[name]

    def source(self, name: str) -> "tuple[Entry, Scope] | None":
        """The table entry that gave a fact its value, if a table did."""
        if name in self.tables:
            return self.evaluate(self.tables[name])[1], self
        return None if name in self or self.parent is None else self.parent.source(name)

    def meets(self, name: str, wanted: Value) -> bool:
        value = self[name]
        if isinstance(wanted, bool):
            return bool(value) is wanted
        held = value if isinstance(value, list) else (text(value),)
        if isinstance(wanted, list):
            return any(fill(option, self) in held for option in wanted)
        return fill(text(wanted), self) in held

    def holds(self, condition: list[Clause]) -> bool:
        for clause in condition:
            for name, wanted in clause.items():
                if not self.meets(name, wanted):
                    break
            else:
                return True
        return False

    def applies(self, rule: Rule) -> bool:
        if (rule.when is not None and not self.holds(rule.when)) or (rule.unless and self.holds(rule.unless)):
            return False
        self.trace.applied.add(rule.at)
        return True

    def first(self, rules: Iterable[R]) -> R | None:
        for rule in rules:
            if self.applies(rule):
                return rule
        return None

    def reason(self, rule: Rule) -> str:
        return fill(rule.why, self) if rule.why else describe(rule)

    def evaluate(self, table: list[Entry]) -> tuple[Value, Entry]:
        entry = table[0]
        value: Value
        if entry.each_target:
            value = [fill(entry.each_target, view) for view in self._target_views() if view.applies(entry)]
        else:
            entry = self.first(table) or table[-1]
            if entry.error:
                raise InputError(fill(entry.error, self))
            if entry.pool:
                value = self.pools.get(entry.pool, "")
            else:
                value = fill_url(entry.url, self) if entry.url else expand(entry.value, self)
        if entry.warn:
            self.trace.warn(fill(entry.warn, self))
        return self._reshape(value, entry), entry

    def _reshape(self, value: Value, entry: Entry) -> Value:
        if entry.join and isinstance(value, list):
            value = entry.join.join(value)
        if entry.extract:
            found = regex(entry.extract).search(unquote(value) if isinstance(value, Url) else text(value))
            value = (found[found.re.groups and 1] or "") if found else ""
        for old, new in entry.replace.items() if entry.replace else ():
            value = text(value).replace(old, new)
        return value

    def _target_views(self) -> "list[Scope]":
        """These facts as seen from each target of the platform."""
        return [Scope(self.given, self.tables, target) for target in self.targets]


def describe_test(name: str, wanted: Value) -> str:
    if isinstance(wanted, bool):
        return name if wanted else f"not {name}"
    options = " or ".join(wanted) if isinstance(wanted, list) else text(wanted)
    return f"label {options}" if name == "labels" else f"{name} is {options or 'empty'}"


def describe(rule: Rule) -> str:
    """A reason for a rule that gives none."""

    def spell(condition: list[Clause]) -> str:
        return ", or ".join(" and ".join(describe_test(*test) for test in c.items()) for c in condition)

    parts = [spell(rule.when)] if rule.when else []
    parts += [f"unless {spell(rule.unless)}"] if rule.unless else []
    return ", ".join(parts) or "the default"
