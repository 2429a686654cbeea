"""Remembers what a phase returned, so that planning many changes does not repeat the same work."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count
from typing import Any, TypeVar

from control_plane.model.values import Value

T = TypeVar("T")
MAX_RESULTS = 256  # For each phase.


class Memory:
    """Each result gets a number, by which the keys of later phases refer to it."""

    def __init__(self) -> None:
        self._phases: dict[str, dict[Hashable, tuple[int, Any, object]]] = {}
        self._numbers = count()

    def recall(self, phase: str, key: Hashable, work: Callable[[], T], given: object = None) -> tuple[int, T]:
        """`given` is a further part of the key that cannot be hashed."""
        results = self._phases.setdefault(phase, {})
        found = results.pop(key, None)
        if found is None or found[2] != given:
            found = next(self._numbers), work(), given
            if len(results) == MAX_RESULTS:
                del results[next(iter(results))]
        results[key] = found
        return found[0], found[1]


def key_of(values: Mapping[str, Value], slots: Iterable[str]) -> tuple[Any, ...]:
    """The values of the facts that the compiler found a phase to read."""
    return tuple([tuple(value.items()) if isinstance(value := values[slot], dict) else value for slot in slots])
