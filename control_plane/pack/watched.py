"""Finds the components that decide whether a job group runs, so that pruning never removes a group that they start."""

from collections.abc import Mapping
from typing import Any

from control_plane.model.catalog import COMPONENTS
from control_plane.model.expressions import Ref, Template, Test
from control_plane.model.given import CHANGED_FILES
from control_plane.model.phases import JOB, RESULT, Node
from control_plane.model.program import Job
from control_plane.pack.symbols import Symbols

_LISTS = frozenset(("changed", "affected", CHANGED_FILES))


def with_watchers(
    affects: Mapping[str, tuple[Node, ...]], jobs: Mapping[str, Job], symbols: Symbols
) -> dict[str, tuple[Node, ...]]:
    """A component also affects each group whose condition or matrix asks about it."""
    found = dict(affects)
    for group, job in jobs.items():
        # To keep the group that builds the stages is not to rebuild them all.
        end = (RESULT if job.stage else JOB, group)
        for name in _asked_about((job.switches, job.axes), symbols):
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), end)))
    return found


def _asked_about(part: Any, symbols: Symbols) -> list[str]:
    """The components that some rules name, through any facts. To use a whole list is to ask about them all."""
    names, seen, pending = list[str](), set[str](), [part]
    for item in pending:
        slots: tuple[str, ...] = ()
        if type(item) is Test and item.slot in _LISTS and (named := _plain(item.wanted)):
            names += named
        elif type(item) in (Test, Ref):
            slots = (item.slot,)
            pending += item[1:]
        elif type(item) is Template:
            slots = item.parts[1::2]
        elif isinstance(item, tuple):
            pending += [inner for inner in item if inner and isinstance(inner, tuple)]
        for slot in (slot for slot in slots if slot not in seen and symbols[slot].reads & _LISTS):
            seen.add(slot)
            if not (table := symbols[slot].table):
                return list(symbols.catalogs[COMPONENTS].records)
            pending.append(table)
    return names


def _plain(wanted: Any) -> tuple[str, ...]:
    words = wanted if type(wanted) is tuple else (wanted,)
    return words if all(type(word) is str for word in words) else ()
