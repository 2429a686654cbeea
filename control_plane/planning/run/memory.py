"""Remembers what a phase returned, so that planning many changes does not repeat the same work.

A phase is a pure function, so a call is answered from memory if its arguments are those of an earlier call:

- A `Context` counts as the same if it agrees on the facts that the earlier call really consulted. So a rule behind a
  condition that fails, which is never asked, does not keep two runs apart.
- An argument of one of the types `by_value` counts as the same if it is equal.
- Any other must be the very same object. That is quick to tell, and holds for the result of a remembered phase.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, TypeVarTuple

from control_plane.model.phases import Context
from control_plane.model.trace import Trace
from control_plane.model.values import Value

MAX_RESULTS = 256  # For each phase.

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class _Call(Generic[Result]):
    arguments: Sequence[object]  # Kept alive, so that no other object can take the id of one.
    result: Result


class Remembered(Generic[*Arguments, Result]):
    """A phase that is not run again for arguments that it has had. A call with a trace is always run."""

    def __init__(self, phase: Callable[[*Arguments], Result], *, by_value: tuple[type, ...] = ()) -> None:
        self._phase: Callable[..., Result] = phase
        self._by_value = by_value
        self._calls: OrderedDict[Hashable, _Call[Result]] = OrderedDict()  # The least recently used comes first.
        self._consulted: list[tuple[str, ...]] = []  # Each set of facts that some call consulted.

    def __call__(self, *arguments: *Arguments) -> Result:
        facts: Mapping[str, Value] = {}
        identity: list[Hashable] = []
        for argument in arguments:
            if isinstance(argument, Trace):
                return self._phase(*arguments)
            if isinstance(argument, Context):
                facts = argument.values
                identity.append(id(argument.settings))
            elif isinstance(argument, self._by_value):
                identity.append(argument)
            else:
                identity.append(id(argument))

        for slots in self._consulted:
            key = (*identity, slots, key_of(facts, slots))
            call = self._calls.get(key)
            if call:
                self._calls.move_to_end(key)
                return call.result
        return self._run(arguments, identity, facts)

    def _run(self, arguments: Sequence[object], identity: Sequence[Hashable], facts: Mapping[str, Value]) -> Result:
        """Run the phase, and file its result under the facts that it consulted."""
        watched = _WatchedFacts(facts)
        passed: list[object] = []
        kept: list[object] = []
        for argument in arguments:
            if isinstance(argument, Context):
                passed.append(replace(argument, values=watched))
                kept.append(argument.settings)
                watched.settled = argument.settings.values
            else:
                passed.append(argument)
                kept.append(argument)
        result = self._phase(*passed)

        slots = watched.consulted()
        if slots not in self._consulted:
            self._consulted.append(slots)
        self._calls[(*identity, slots, key_of(facts, slots))] = _Call(arguments=kept, result=result)
        if len(self._calls) > MAX_RESULTS:
            self._calls.popitem(last=False)
        return result


class _WatchedFacts(Mapping[str, Value]):
    """Facts that note which of them are asked for."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = values
        self._asked: set[str] = set()
        self.settled: Mapping[str, Value] = {}  # Those that follow from the settings.

    def __getitem__(self, slot: str) -> Value:
        value = self._values[slot]
        self._asked.add(slot)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def consulted(self) -> tuple[str, ...]:
        """Return the slots that were asked for, and in which two runs with the same settings can differ."""
        return tuple(sorted(self._asked - self.settled.keys()))


def key_of(values: Mapping[str, Value], slots: Iterable[str]) -> tuple[Any, ...]:
    """Return the values of some facts in a form that can be hashed."""
    key = []
    for slot in slots:
        value = values[slot]
        key.append(tuple(value.items()) if type(value) is dict else value)
    return tuple(key)
