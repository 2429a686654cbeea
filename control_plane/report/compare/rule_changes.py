"""Finds what differs between two packs, and whether any of the fixtures reaches it."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace

from control_plane.model.expressions import Rule
from control_plane.model.location import Location
from control_plane.model.program import Program, Workflow
from control_plane.model.trace import Trace
from control_plane.model.values import Pool
from control_plane.report.document import first

# The compiler numbers loops, and the packs that private facts belong to.
_LOOP_NUMBER = re.compile(r"(?<=^item:)\d+")
_PACK_DEPTH = re.compile(r"(?<=#)\d+")
# These fields of a program say where the pack came from, or follow from its other fields.
_NOT_RULES = ("origin", "discovery", "reads", "reads_changed_files", "names")
# Rules under these fields are worked out with no trace, so nothing shows whether they applied.
_UNTRACED = ("step_outputs", "links", "workflows", "starts")


@dataclass(frozen=True)
class _PartName:
    """The name by which an author knows a part of a pack, such as `jobs.build`."""

    section: str
    key: str = ""

    def __str__(self) -> str:
        if not self.key:
            return self.section
        return f"{self.section}.{self.key}"


class RuleChanges:
    """Compares two packs as they are compiled, so that comments, layout and file names make no difference."""

    def __init__(self, before: Program, after: Program) -> None:
        old_parts = _parts(before)
        new_parts = _parts(after)
        self._changed_parts = []
        for name in old_parts | new_parts:
            if _comparable(old_parts.get(name), before) != _comparable(new_parts.get(name), after):
                self._changed_parts.append(name)

        only_before = []
        only_after = []
        for name in self._changed_parts:
            if name.section not in _UNTRACED:
                old_rules = _rules_by_location(old_parts.get(name), before)
                new_rules = _rules_by_location(new_parts.get(name), after)
                only_before += _missing_from(new_rules, old_rules)
                only_after += _missing_from(old_rules, new_rules)
        # For each side, before and then after, the changed rules that no plan has applied yet.
        self.unreached = [only_before, only_after]
        self._changed_rules = len(self.places())

    def saw(self, side: int, trace: Trace) -> None:
        """Take note of the rules that applied in one plan of one side."""
        applied = trace.applied | trace.applied_anywhere
        self.unreached[side] = [at for at in self.unreached[side] if at not in applied]

    def places(self) -> list[str]:
        """Return the locations of the changed rules that no plan has applied."""
        before, after = self.unreached
        return [str(at) for at in dict.fromkeys(after + before)]

    def notes(self, *, plans_differ: bool) -> list[str]:
        """Say what the comparison of the plans cannot show about the change to the rules."""
        if not self._changed_parts:
            return ["The two sides have the same rules."]
        if self.places():
            return [self._unreached_note(plans_differ=plans_differ)]
        if plans_differ:
            return []
        names = ", ".join(first([str(name) for name in self._changed_parts], 8))
        return [
            f"The rules differ in {names}. No fixture reaches the difference, or it changes nothing in their plans."
        ]

    def _unreached_note(self, *, plans_differ: bool) -> str:
        places = self.places()
        which = "these changed rules"
        if len(places) == self._changed_rules and not plans_differ:
            which = "the rules that changed"
        pronoun = "it" if len(places) == 1 else "each"
        return f"No fixture reaches {which}: {'; '.join(first(places, 8))}. Add a fixture to which {pronoun} applies."


def _parts(program: Program) -> dict[_PartName, list[object]]:
    """Return the compiled pieces of a pack by the name of the part that they come from."""
    parts: dict[_PartName, list[object]] = {}
    for name, piece in _named_pieces(program):
        if piece != ():
            parts.setdefault(name, []).append(piece)
    return parts


def _named_pieces(program: Program) -> Iterator[tuple[_PartName, object]]:
    group_by_level = {job.level: group for group, job in program.jobs.items()}
    for fact in program.facts.values():
        if fact.level in group_by_level:
            yield _PartName("jobs", group_by_level[fact.level]), fact.table
        else:
            yield _PartName("facts", fact.name), fact.table

    for name, catalog in program.catalogs.items():
        yield _PartName(name, "keys"), catalog.keys
        for key, entry in catalog.entries.items():
            yield _PartName(name, key), entry

    for field, value in vars(program).items():
        if field in ("facts", "catalogs", *_NOT_RULES):
            continue
        if isinstance(value, Mapping):
            for key, piece in value.items():
                yield _PartName(field, key), piece
        else:
            yield _PartName(field), value


def _comparable(piece: object, program: Program) -> Hashable:
    """Return a value that is equal for equal rules, wherever they are written."""
    if isinstance(piece, Workflow):
        piece = replace(piece, pack=_from_furthest_parent(piece.pack, program))
    if is_dataclass(piece):
        return tuple(_comparable(value, program) for field, value in vars(piece).items() if field != "at")
    if isinstance(piece, Mapping):
        return tuple((key, _comparable(value, program)) for key, value in piece.items())
    if isinstance(piece, tuple | list):
        return tuple(_comparable(item, program) for item in piece)
    if isinstance(piece, Pool):
        return _comparable(piece.runners, program)
    if isinstance(piece, str) and piece in program.facts:
        slot = _LOOP_NUMBER.sub("", piece)
        return _PACK_DEPTH.sub(lambda depth: str(_from_furthest_parent(int(depth[0]), program)), slot)
    return piece


def _from_furthest_parent(depth: int, program: Program) -> int:
    """Return a pack's number when counted from the other end, where a new child does not change it."""
    return len(program.origin.folders) - 1 - depth


def _rules_by_location(piece: object, program: Program) -> dict[Location, Hashable]:
    return {rule.at: _comparable(rule, program) for rule in _conditional_rules(piece)}


def _missing_from(other: Mapping[Location, Hashable], rules: Mapping[Location, Hashable]) -> list[Location]:
    """Return the locations of the rules that the other side has nowhere."""
    return [at for at, rule in rules.items() if rule not in other.values()]


def _conditional_rules(piece: object) -> Iterator[Rule]:
    """Yield the rules in a compiled piece that have a condition and that a trace shows."""
    if isinstance(piece, Rule):
        if piece.tests():
            yield piece
    elif is_dataclass(piece):
        for field, value in vars(piece).items():
            if field not in _UNTRACED:
                yield from _conditional_rules(value)
    elif isinstance(piece, Mapping):
        yield from _conditional_rules(list(piece.values()))
    elif isinstance(piece, tuple | list):
        for item in piece:
            yield from _conditional_rules(item)
