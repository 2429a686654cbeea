"""Finds the values that a child pack gives to a fact, and that were probably meant to be one of its parent's."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.pack.read.slips import one_slip_from


def check(pack: CheckedPack) -> Iterator[Finding]:
    if not pack.own.inherited:
        return
    for fact in pack.program.facts.values():
        if not fact.table or not pack.own.has(fact.at):
            continue
        places = {value: pack.own.place_of(value, fact.at) for value in sorted(fact.kind.values or ())}
        inherited = [value for value, at in places.items() if not at]
        for value, at in places.items():
            if value in inherited:
                continue
            meant = one_slip_from(value, inherited)
            if meant:
                yield pack.warning(at, f"{value!r} is a new value of {fact.name}; did you mean {meant!r}?")
