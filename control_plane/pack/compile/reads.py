"""Finds which of a run's facts each part of planning reads."""

from collections.abc import Iterable
from dataclasses import replace

from control_plane.model.given import CHANGED_FILES, DOUBTFUL_FACTS, MATCHED, PER_CHANGE, RUN_FACTS, doubt_slot
from control_plane.model.program import Program, Reads
from control_plane.pack.compile.symbols import Symbols, slots_in


def with_reads(program: Program, symbols: Symbols) -> Program:
    """Return the program with all its facts, and with what each part of planning reads."""
    reads = Reads(
        outline=_run_facts_behind(_used_by_outline(program, symbols), symbols),
        finish=_run_facts_behind(_used_by_finish(program), symbols),
    )
    lookups = [fact for fact in symbols.facts.values() if fact.lookup]
    reads_changed_files = any(CHANGED_FILES in fact.reads for fact in lookups)
    return replace(program, facts=symbols.facts, reads=reads, reads_changed_files=reads_changed_files)


def _used_by_outline(program: Program, symbols: Symbols) -> set[str]:
    """Return the slots that decide the targets, the rows and whether each group runs."""
    errors = tuple(notice for notice in program.notices if notice.is_error)
    slots = slots_in((program.selection, program.skips, errors, program.pruning))
    slots |= slots_in((program.skip_passed, program.batch_pushes))
    slots.update(program.selection.report.values())
    if program.reuse:
        slots |= slots_in((program.reuse.mode, *program.reuse.settings.values()))
    for job in program.jobs.values():
        slots |= slots_in((job.switches, job.own_reasons, job.axes, job.drops, job.skip_passed))
        for use in job.uses:
            slots.update((use.applies, use.supplied))
        for slot in job.cells.values():
            if symbols[slot].reads.isdisjoint(PER_CHANGE):
                slots.add(slot)
    return slots


def _used_by_finish(program: Program) -> set[str]:
    slots = slots_in((program.notices, *program.outputs.values()))
    for job in program.jobs.values():
        slots |= slots_in(job.notices)
        slots.update(job.cells.values())
    return slots


def _run_facts_behind(slots: Iterable[str], symbols: Symbols) -> tuple[str, ...]:
    """Return the facts of the run on which some slots depend, and the slots that hold the doubt about them."""
    given = symbols.reads(slots) & {*RUN_FACTS, CHANGED_FILES, MATCHED}
    doubts = {doubt_slot(slot) for slot in given & DOUBTFUL_FACTS}
    return tuple(sorted(given | doubts))
