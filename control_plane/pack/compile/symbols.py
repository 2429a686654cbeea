"""The facts of a program while it is being compiled, and what each of them reads."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from control_plane.model.catalog import COMPONENTS, PLATFORMS, TARGETS, Catalog
from control_plane.model.expressions import (
    ANYTHING,
    PLATFORM,
    RUN,
    TARGET,
    Fact,
    Kind,
    Lookup,
    Ref,
    Table,
    Template,
    Test,
    inner_parts,
)
from control_plane.model.facts import EVENTS
from control_plane.model.given import CHANGED_FILES, DOUBTFUL_FACTS, PER_CHANGE, RUN_FACTS, WEEKDAYS, doubt_slot
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Program, Reads

MAX_DEPTH = 50
BOOLEAN = Kind(values=frozenset(("true", "false")))

_GIVEN_KINDS = {
    "event": Kind(values=frozenset(EVENTS)),
    "weekday": Kind(values=frozenset(WEEKDAYS)),
    "labels": Kind(is_list=True),
    "implied_labels": Kind(is_list=True),
    "changed": Kind(catalog=COMPONENTS, is_list=True),
    "affected": Kind(catalog=COMPONENTS, is_list=True),
    **dict.fromkeys(
        ("draft", "fork", "paths_known", "relevant_change", "submodule_changed", "unowned_change"), BOOLEAN
    ),
}


class Circular(Exception):
    """Facts that are defined by one another or, with one slot, a chain of them that is too long to follow."""

    def __init__(self, slots: list[str]) -> None:
        self.slots = slots


class Symbols:
    """A fact is compiled when it is first asked for, so that whatever uses it can know its level and its kind."""

    def __init__(self, catalogs: Mapping[str, Catalog], max_depth: int = MAX_DEPTH + 10) -> None:
        self.catalogs, self._max_depth = catalogs, max_depth
        self.facts: dict[str, Fact] = {}
        self._waiting: dict[str, Callable[[], object]] = {}
        self._started: list[str] = []
        self._depths: dict[str, int] = {}
        for name in (*RUN_FACTS, CHANGED_FILES):
            self.give(name, name, RUN, _GIVEN_KINDS.get(name, ANYTHING))
        self.give(PLATFORM, PLATFORM, PLATFORM, Kind(catalog=PLATFORMS))
        self.give(TARGETS, TARGETS, PLATFORM, Kind(catalog=TARGETS, is_list=True))
        self.give(TARGET, TARGET, TARGET, Kind(catalog=TARGETS))

    def give(self, slot: str, name: str, level: str, kind: Kind = ANYTHING, at: Location = NOWHERE) -> str:
        """A fact whose value comes from the run or from a loop."""
        self.facts[slot] = Fact(name=name, level=level, reads=frozenset([slot]), at=at, kind=kind)
        return slot

    def declare(self, slot: str, define: Callable[[], object]) -> str:
        """A fact that `define` will define when the time comes."""
        self._waiting[slot] = define
        return slot

    def define(
        self, slot: str, name: str, level: str, table: Table, at: Location = NOWHERE, kind: Kind = ANYTHING
    ) -> str:
        used = slots_in(table)
        self.facts[slot] = Fact(
            name=name, level=level, reads=self.reads(used), at=at, table=table, lookup=None, kind=kind
        )
        self._depths[slot] = 1 + max(map(self.depth, used), default=0)
        return slot

    def depth(self, slot: str) -> int:
        """The length of the longest chain of facts that leads to this one."""
        return self._depths.get(slot, 0)

    def look_up(self, slot: str, name: str, level: str, lookup: Lookup, kind: Kind = ANYTHING) -> str:
        if slot not in self.facts:
            reads = self[lookup.of].reads if lookup.of else frozenset()
            if (lookup.catalog, lookup.key) == (COMPONENTS, CHANGED_FILES):
                reads |= {CHANGED_FILES}
            self.facts[slot] = Fact(name=name, level=level, reads=reads, lookup=lookup, kind=kind)
            self._depths[slot] = self.depth(lookup.of)
        return slot

    def __getitem__(self, slot: str) -> Fact:
        if slot not in self.facts:
            if slot in self._started:
                raise Circular([*self._started[self._started.index(slot) :], slot])
            if len(self._started) > self._max_depth:
                raise Circular(self._started[:1])
            self._started.append(slot)
            try:
                self._waiting[slot]()
            finally:
                self._started.pop()
        return self.facts[slot]

    def reads(self, slots: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*[self[slot].reads for slot in slots])

    def finish(self) -> None:
        """Compiles the facts that nothing has asked for."""
        while pending := [slot for slot in self._waiting if slot not in self.facts]:
            for slot in pending:
                self[slot]


def slots_in(part: Any) -> set[str]:
    """The facts that some compiled rules, tables or expressions name themselves."""
    found, pending = set(), [part]
    for item in pending:
        kind = type(item)
        if kind is Ref:
            found.add(item.slot)
        elif kind is Template:
            found.update(item.parts[1::2])
        elif kind is Test:
            found.add(item.slot)
            pending.append(item.wanted)
        else:
            pending += inner_parts(item)
    return found


def with_reads(program: Program, symbols: Symbols) -> Program:
    """The program, with its facts and with what each part of planning reads of the run."""
    symbols.finish()
    reuse, errors = program.reuse, tuple(notice for notice in program.notices if notice.is_error)
    outline = slots_in((program.selection, program.skips, errors, program.pruning))
    outline |= slots_in(reuse and (reuse.mode, *reuse.settings.values())) | {*program.selection.report.values()}
    finish = slots_in((program.notices, *program.outputs.values()))
    estimate: set[str] = set()
    for job in program.jobs.values():
        outline |= slots_in((job.switches, job.own_reasons, job.axes, job.drops))
        outline.update(slot for use in job.uses for slot in (use.applies, use.supplied))
        outline.update(slot for slot in job.cells.values() if not symbols[slot].reads & PER_CHANGE)
        finish |= slots_in(job.notices) | {*job.cells.values()}
        named = (*(job.named_by or list(job.cells)[:3]), job.runner_key)
        estimate |= slots_in(job.starts) | {job.cells[key] for key in named if key in job.cells}
    reads = Reads(
        outline=_of_run(symbols.reads(outline)),
        finish=_of_run(symbols.reads(finish)),
        estimate=_of_run(symbols.reads(estimate)),
    )
    reads_changed_files = any(CHANGED_FILES in fact.reads for fact in symbols.facts.values() if fact.lookup)
    return replace(program, facts=symbols.facts, reads=reads, reads_changed_files=reads_changed_files)


def _of_run(slots: frozenset[str]) -> tuple[str, ...]:
    """Return those of the slots that each run gives, with the slots that hold the doubt about them."""
    given = slots & {*RUN_FACTS, CHANGED_FILES}
    return tuple(sorted({*given, *map(doubt_slot, given & DOUBTFUL_FACTS)}))
