"""Finds the components that each job group depends on, so that pruning and reuse never remove work that they start."""

from collections.abc import Mapping
from typing import Any

from control_plane.model.catalog import COMPONENTS
from control_plane.model.expressions import Ref, Template, Test
from control_plane.model.given import CHANGED_FILES
from control_plane.model.phases import JOB, REBUILD, RESULT, STAGE, Node
from control_plane.model.program import Job, Program
from control_plane.pack.symbols import Symbols

_LISTS = frozenset(("changed", "affected", CHANGED_FILES))


def with_watchers(
    affects: Mapping[str, tuple[Node, ...]], jobs: Mapping[str, Job], symbols: Symbols
) -> dict[str, tuple[Node, ...]]:
    """A component also affects each group that asks about it in a condition or matrix, or that is given its files."""
    found = dict(affects)
    for group, job in jobs.items():
        files = tuple(Ref(slot) for slot in job.cells.values() if CHANGED_FILES in symbols[slot].reads)
        for name in _asked_about((job.switches, job.axes, job.drops, files), symbols):
            # A component that names its stages rebuilds just those. One that does not may be part of any.
            names_stages = any(kind in (STAGE, REBUILD) for kind, _ in affects.get(name, ()))
            end = (RESULT if job.stage and names_stages else JOB, group)
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), end)))
    return found


def with_unprunable_jobs(program: Program) -> Program:
    """If no component leads to a group, the pack does not say what it depends on, so any change may affect it."""
    led_to = {name for ends in program.affects.values() for kind, name in ends if kind in (JOB, RESULT)}
    led_to.update(group for group, job in program.jobs.items() if job.stage)
    reached = program.producers().reversed().closure(led_to)
    jobs = {
        group: job._replace(is_prunable=group in reached or any(own.state == "on-demand" for own in job.switches))
        for group, job in program.jobs.items()
    }
    return program._replace(jobs=jobs)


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
