"""Finds the components and files that each job group depends on, so that a change to one never leaves it out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from posixpath import normpath
from typing import Any

from control_plane.model.catalog import COMPONENTS
from control_plane.model.expressions import Ref, Template, Test, inner_parts
from control_plane.model.given import CHANGED_FILES, checkout_slot, label_slot
from control_plane.model.nodes import STAGE_KINDS, Node, NodeKind
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Job, Program
from control_plane.pack.compile.symbols import Symbols, slots_in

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
            names_stages = any(node.kind in STAGE_KINDS for node in affects.get(name, ()))
            end = Node(NodeKind.RESULT if job.stage and names_stages else NodeKind.JOB, group)
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), end)))
    return found


def with_unprunable_jobs(program: Program, declared: Mapping[str, tuple[Node, ...]], symbols: Symbols) -> Program:
    """Let pruning judge only the groups that a component's `affects` or `stage` leads to.

    Of any other, the pack does not say all that it depends on. A group whose own condition asks about components has
    been judged by that.
    """
    led_to = {node.name for ends in declared.values() for node in ends if node.kind is NodeKind.JOB}
    led_to.update(group for group, job in program.jobs.items() if job.stage)
    reached = program.producers().reversed().closure(led_to)
    of_labels = {"labels", *(label_slot(label.fact) for label in program.labels.values())}
    jobs = {}
    for group, job in program.jobs.items():
        reads = symbols.reads(slots_in(_work_of(job)))
        jobs[group] = replace(
            job,
            is_prunable=group in reached and not _asked_about(job.switches, symbols),
            reads_labels=not reads.isdisjoint(of_labels),
        )
    return replace(program, jobs=jobs)


def with_idle_owners(
    program: Program, declared: Mapping[str, tuple[Node, ...]], harmless: Iterable[str], symbols: Symbols
) -> Program:
    """Find the components that lead to no job. `harmless` are those of which the pack says so, by `affects = []`."""
    readers = (
        program.selection,
        program.skips,
        program.pruning,
        *(_work_of(job) for job in program.jobs.values()),
        *program.outputs.values(),
        *program.step_outputs.values(),
    )
    # Where components say what they affect, the use of a whole list cannot bring back what pruning and reuse remove.
    leading = {*program.affects, *_asked_about(readers, symbols, whole_lists=not declared)}
    if not leading:
        return program  # No component decides anything.
    live = {*program.components.graph(["needs"]).closure(leading), *harmless}
    return replace(program, paths=replace(program.paths, idle_owners=frozenset(program.components.records) - live))


def with_used_files(program: Program, symbols: Symbols) -> Program:
    """Note the files that each group's facts are read from, and the components that could keep it from running."""
    jobs: dict[str, Job] = {}
    producers = program.producers().edges
    for group, job in program.jobs.items():
        work = _work_of(job)
        watched = None
        inherited = [jobs[producer].watched for producer in producers[group]]
        if None not in inherited and CHANGED_FILES not in symbols.reads(slots_in(work)):
            watched = frozenset(_asked_about(work, symbols)).union(*filter(None, inherited))
        jobs[group] = replace(job, files=_files_read(program, work, symbols), watched=watched)
    jobs = _watching_for_consumers(jobs, producers, symbols)
    of_run = (program.selection, program.skips, *program.outputs.values(), *program.step_outputs.values())
    return replace(program, jobs=jobs, paths=replace(program.paths, run_files=_files_read(program, of_run, symbols)))


def _watching_for_consumers(
    jobs: Mapping[str, Job], producers: Mapping[str, Iterable[str]], symbols: Symbols
) -> dict[str, Job]:
    """Add to each group the components that could keep a consumer from running, since its files affect that too."""
    of_consumers: dict[str, set[str]] = {group: set() for group in jobs}
    for group in reversed(list(jobs)):
        passed_up = of_consumers[group].union(_asked_about(jobs[group].switches, symbols))
        for producer in producers[group]:
            of_consumers[producer] |= passed_up
    watching = dict(jobs)
    for group, job in jobs.items():
        if job.watched is not None:
            watching[group] = replace(job, watched=job.watched | of_consumers[group])
    return watching


def _work_of(job: Job) -> tuple[Any, ...]:
    """Return the rules and values that say whether a group runs, and what it does."""
    return job.switches, job.axes, job.drops, tuple(map(Ref, job.cells.values()))


def _files_read(program: Program, part: Any, symbols: Symbols) -> tuple[str, ...]:
    """Return the files of the checkout that some rules read, through any facts."""
    reads = symbols.reads(slots_in(part))
    files = set()
    for name, source in program.checkout.items():
        # Such a flag only asks what a workflow can do. A change to that workflow reaches the jobs that call it.
        describes_a_workflow = source.is_flag and source.file.startswith(WORKFLOW_FOLDER)
        if checkout_slot(name) in reads and not describes_a_workflow:
            files.add(normpath(source.file))
    return tuple(sorted(files))


def _asked_about(part: Any, symbols: Symbols, *, whole_lists: bool = True) -> list[str]:
    """The components that some rules name, through any facts. To use a whole list is to ask about them all."""
    names, seen, pending = list[str](), set[str](), [part]
    for item in pending:
        slots: tuple[str, ...] = ()
        if type(item) is Test and item.slot in _LISTS and (named := _plain(item.wanted)):
            names += named
        elif type(item) in (Test, Ref):
            slots = (item.slot,)
            pending += inner_parts(item)
        elif type(item) is Template:
            slots = item.parts[1::2]
        else:
            pending += inner_parts(item)
        for slot in (slot for slot in slots if slot not in seen and symbols[slot].reads & _LISTS):
            seen.add(slot)
            if symbols[slot].table:
                pending.append(symbols[slot].table)
            elif whole_lists:
                return list(symbols.catalogs[COMPONENTS].records)
    return names


def _plain(wanted: Any) -> tuple[str, ...]:
    words = wanted if type(wanted) is tuple else (wanted,)
    return words if all(type(word) is str for word in words) else ()
