"""Remembers what a phase returned, so that planning many changes does not repeat the same work."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from control_plane.model.phases import Context
from control_plane.model.values import Value

T = TypeVar("T")
MAX_RESULTS = 256  # For each phase.


class Memory:
    """Each result gets a number, by which the keys of later phases refer to it."""

    def __init__(self) -> None:
        self._phases: dict[str, dict[Hashable, tuple[int, Any, object]]] = {}
        self._consulted: dict[str, dict[tuple[str, ...], None]] = {}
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

    def recall_reading(
        self, phase: str, key: Hashable, context: Context, reads: tuple[str, ...], work: Callable[[Context], T]
    ) -> tuple[int, T]:
        """For a phase that evaluates rules. `reads` are the facts that the compiler found those rules to read.

        A rule behind a condition that fails is never asked, so a result serves every run that agrees on the facts
        that were really consulted.
        """
        results, earlier = self._phases.setdefault(phase, {}), self._consulted.setdefault(phase, {})
        for slots in earlier:
            if found := results.get((key, slots, key_of(context.values, slots))):
                return found[0], found[1]
        watched = _Watched(context.values)
        result = work(replace(context, values=watched))
        slots = tuple(slot for slot in reads if slot in watched.consulted)
        earlier[slots] = None
        return self.recall(phase, (key, slots, key_of(context.values, slots)), lambda: result)


class _Watched(dict[str, Value]):
    """Facts that note which of them are asked for."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        super().__init__(values)
        self.consulted: set[str] = set()

    def __getitem__(self, slot: str) -> Value:
        self.consulted.add(slot)
        return super().__getitem__(slot)

    def get(self, slot: str, default: Any = None) -> Any:
        self.consulted.add(slot)
        return super().get(slot, default)


def key_of(values: Mapping[str, Value], slots: Iterable[str]) -> tuple[Any, ...]:
    return tuple([tuple(value.items()) if isinstance(value := values[slot], dict) else value for slot in slots])
