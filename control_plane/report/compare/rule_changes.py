"""What differs between two packs, and whether any of the fixtures reaches it."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

from control_plane.model.expressions import Rule
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.model.values import Pool
from control_plane.report.document import first

# The compiler numbers loops, and the packs that private facts belong to. A new number is not a changed rule.
_NUMBERING = re.compile(r"(?<=^item:)\d+|(?<=\w)#\d+(?=$|\.)")
_NOT_RULES = ("origin", "reads", "findings", "names")
# Rules in these parts are worked out with no trace, so nothing shows whether they applied.
_UNTRACED = ("step_outputs", "links", "workflows", "starts")


class RuleChanges:
    """The two packs are compared as compiled, so comments, layout and file names make no difference."""

    def __init__(self, before: Program, after: Program) -> None:
        old, new = _parts(before), _parts(after)
        self.names = [name for name in old | new if _plain(old.get(name)) != _plain(new.get(name))]
        self.unreached: tuple[dict[Location, None], dict[Location, None]] = (
            {},
            {},
        )  # The places of rules, on each side.
        for name in self.names:
            rules = [{rule.at: _plain(rule) for rule in _rules(side.get(name), name)} for side in (old, new)]
            for side, own in enumerate(rules):
                self.unreached[side].update(
                    {at: None for at, rule in own.items() if rule not in rules[1 - side].values()}
                )
        self._changed = len({*self.unreached[0], *self.unreached[1]})

    def saw(self, side: int, trace: Trace) -> None:
        """Takes note of the rules that applied in one plan."""
        for at in self.unreached[side].keys() & (trace.applied | trace.applied_anywhere):
            del self.unreached[side][at]

    def places(self) -> list[str]:
        return [str(at) for at in self.unreached[1] | self.unreached[0]]

    def notes(self, *, plans_differ: bool) -> list[str]:
        if not self.names:
            return ["The two sides have the same rules."]
        if places := self.places():
            is_all = len(places) == self._changed and not plans_differ
            which = "the rules that changed" if is_all else "these changed rules"
            advice = f"Add a fixture to which {'each' if places[1:] else 'it'} applies."
            return [f"No fixture reaches {which}: {'; '.join(first(places, 8))}. {advice}"]
        if plans_differ:
            return []
        names = ", ".join(first(self.names, 8))
        return [
            f"The rules differ in {names}. No fixture reaches the difference, or it changes nothing in their plans."
        ]


def _parts(program: Program) -> dict[str, Any]:
    """The pack in pieces that have a name which its author would know."""
    parts: dict[str, Any] = {}
    for field, value in vars(program).items():
        if field == "catalogs":
            for name, catalog in value.items():
                parts |= {f"{name}.keys": catalog.keys} | {f"{name}.{key}": r for key, r in catalog.records.items()}
        elif field == "facts":
            for slot, fact in value.items():
                kind, _, rest = slot.partition(":")
                name = f"jobs.{rest.partition(':')[0]}" if kind == "job" else f"facts.{fact.name}"
                parts[name] = (*parts.get(name, ()), fact.table) if fact.table else parts.get(name, ())
        elif isinstance(value, Mapping):
            parts |= {f"{field}.{key}": (*parts.get(f"{field}.{key}", ()), own) for key, own in value.items()}
        elif field not in _NOT_RULES:
            parts[field] = value
    return {name: part for name, part in parts.items() if part != () and not name.startswith(_NOT_RULES)}


def _plain(part: Any) -> Hashable:
    """A value that is equal for equal rules, wherever they are written."""
    if is_dataclass(part):
        return tuple(_plain(value) for key, value in vars(part).items() if key != "at")
    if isinstance(part, Mapping):
        return tuple((key, _plain(value)) for key, value in part.items())
    if isinstance(part, tuple | list):
        return tuple(map(_plain, part))
    if isinstance(part, str):
        return _NUMBERING.sub("", part)
    return _plain(part.runners) if isinstance(part, Pool) else part


def _rules(part: Any, name: str = "") -> Iterator[Rule]:
    """Those with a condition."""
    if name.startswith(_UNTRACED):
        return
    if isinstance(part, Rule):
        yield from [part] * bool(part.tests())
    elif is_dataclass(part) or isinstance(part, Mapping):
        for key, value in (part if isinstance(part, Mapping) else vars(part)).items():
            yield from _rules(value, "" if isinstance(part, Mapping) else key)
    elif isinstance(part, tuple):
        for item in part:
            yield from _rules(item)
