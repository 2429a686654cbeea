"""Finds names and values of a child pack that were probably meant to be one of its parent's.

A child may add any name, so such a slip loads. It makes something new and leaves the inherited thing as it was.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.model.key_paths import KeyPath, dotted

MIN_LENGTH = 5  # Shorter names, such as asan and tsan, are often one letter apart on purpose.


def check(pack: CheckedPack) -> Iterator[Finding]:
    if not pack.own.inherited:
        return
    parents = [parent.data for parent in pack.own.inherited]
    for file in pack.own.files:
        for path, meant in _new_names(file.data, parents, ()):
            advice = f"did you mean the inherited {meant!r}? If not, choose a name less like it"
            yield pack.warning(f"{file.name}: {dotted(path)}", f"{path[-1]!r} is a new name; {advice}")
    yield from _new_values(pack)


def _new_values(pack: CheckedPack) -> Iterator[Finding]:
    for fact in pack.program.facts.values():
        if not fact.table or not pack.own.has(fact.at):
            continue
        places = {value: pack.own.place_of(value, fact.at) for value in sorted(fact.kind.values or ())}
        inherited = [value for value, at in places.items() if not at]
        for value, at in places.items():
            meant = at and _one_slip_from(value, inherited)
            if meant:
                yield pack.warning(at, f"{value!r} is a new value of {fact.name}; did you mean {meant!r}?")


def _new_names(table: dict[str, Any], parents: list[dict[str, Any]], path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Yield each key that no parent has and that is like one of theirs, with the key that it is like."""
    inherited = [name for parent in parents for name in parent if len(name) >= MIN_LENGTH]
    for name, value in table.items():
        theirs = [parent[name] for parent in parents if name in parent]
        meant = not theirs and _one_slip_from(name, inherited)
        if meant:
            yield (*path, name), meant
        elif isinstance(value, dict):
            yield from _new_names(value, [own for own in theirs if isinstance(own, dict)], (*path, name))


def _one_slip_from(word: str, options: Iterable[str]) -> str:
    return next((other for other in options if _is_slip(word, other)), "")


def _is_slip(word: str, other: str) -> bool:
    """Tell whether one character was added, lost or changed, or two swapped. A digit marks a version, not a slip."""
    while word and other and word[0] == other[0]:
        if word[0].isdigit():
            return False
        word, other = word[1:], other[1:]
    while word and other and word[-1] == other[-1]:
        word, other = word[:-1], other[:-1]
    is_swap = len(word) == 2 and word == other[::-1]
    return (is_swap or max(len(word), len(other)) == 1) and not any(map(str.isdigit, word + other))
