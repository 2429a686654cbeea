"""Names and values of a child pack that were probably meant to be one of its parent's.

A child may add any name, so such a slip loads. It makes something new and leaves the inherited thing as it was.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import Finding, Program
from control_plane.pack.own_files import OwnFiles

MIN_LENGTH = 5  # Shorter names, such as asan and tsan, are often one letter apart on purpose.


def misspelt(program: Program, own: OwnFiles) -> Iterator[Finding]:
    if not own.inherited:
        return
    for file in own.files:
        for path, meant in _new_names(file.data, [parent.data for parent in own.inherited], ()):
            advice = f"did you mean the inherited {meant!r}? If not, choose a name less like it"
            yield Finding(f"{file.name}: {dotted(path)}", f"{path[-1]!r} is a new name; {advice}", "warning")
    for fact in program.facts.values():
        values = sorted(fact.kind.values or ()) if fact.table and own.has(fact.at) else []
        inherited = [value for value in values if not own.place_of(value, fact.at)]
        for value in values:
            if value not in inherited and (meant := _one_slip_from(value, inherited)):
                message = f"{value!r} is a new value of {fact.name}; did you mean {meant!r}?"
                yield Finding(own.place_of(value, fact.at), message, "warning")


def _new_names(table: dict[str, Any], parents: list[dict[str, Any]], path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    for name, value in table.items():
        theirs = [parent[name] for parent in parents if name in parent]
        inherited = (other for parent in parents for other in parent if len(other) >= MIN_LENGTH)
        if not theirs and (meant := _one_slip_from(name, inherited)):
            yield (*path, name), meant
        elif isinstance(value, dict):
            yield from _new_names(value, [own for own in theirs if isinstance(own, dict)], (*path, name))


def _one_slip_from(word: str, options: Iterable[str]) -> str:
    return next((other for other in options if _is_slip(word, other)), "")


def _is_slip(word: str, other: str) -> bool:
    """One character added, lost or changed, or two swapped. From a digit on, it is a version or a model."""
    while word and other and word[0] == other[0]:
        if word[0].isdigit():
            return False
        word, other = word[1:], other[1:]
    while word and other and word[-1] == other[-1]:
        word, other = word[:-1], other[:-1]
    is_swap = len(word) == 2 and word == other[::-1]
    return (is_swap or max(len(word), len(other)) == 1) and not any(map(str.isdigit, word + other))
