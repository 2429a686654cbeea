"""Finds the components and files that each job group depends on, so that a change to one never leaves it out."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from posixpath import normpath

from control_plane.model.catalog import COMPONENTS
from control_plane.model.expressions import TARGET, Ref, Template, Test, inner_parts
from control_plane.model.given import CHANGED_FILES, checkout_slot, label_slot
from control_plane.model.nodes import STAGE_KINDS, Node, NodeKind
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Axis, Job, Program
from control_plane.pack.compile.paths import Affects
from control_plane.pack.compile.symbols import Symbols, slots_in

_LISTS_OF_CHANGES = frozenset(("changed", "affected", CHANGED_FILES))

Rules = tuple[object, ...]  # Any compiled rules, tables and expressions.


def with_watchers(declared: Affects, jobs: Mapping[str, Job], symbols: Symbols) -> Affects:
    """Let a component also affect each group that asks about it in a condition or matrix, or is given its files."""
    affects = dict(declared)
    for group, job in jobs.items():
        file_lists = tuple(Ref(slot) for slot in job.cells.values() if CHANGED_FILES in symbols[slot].reads)
        rules = (job.switches, job.axes, job.drops, file_lists)
        for component in _components_asked_about(rules, symbols):
            # A component that names its stages rebuilds just those. One that does not may be part of any.
            names_stages = any(end.kind in STAGE_KINDS for end in declared.get(component, ()))
            kind = NodeKind.RESULT if job.stage and names_stages else NodeKind.JOB
            end = Node(kind, group)
            ends = affects.get(component, ())
            if end not in ends:
                affects[component] = (*ends, end)
    return affects


def with_unprunable_jobs(program: Program, declared: Affects, symbols: Symbols) -> Program:
    """Let pruning judge only the groups that a component's `affects` or `stage` leads to.

    Of any other, the pack does not say all that it depends on. A group whose own condition asks about components has
    been judged by that.
    """
    named = {group for group, job in program.jobs.items() if job.stage}
    for ends in declared.values():
        named.update(end.name for end in ends if end.kind is NodeKind.JOB)
    consumers = program.producers().reversed()
    reached = consumers.closure(named)
    label_slots = {label_slot(label.fact) for label in program.labels.values()} | {"labels"}

    jobs = {}
    for group, job in program.jobs.items():
        judges_itself = bool(_components_asked_about(job.switches, symbols))
        reads = symbols.reads(slots_in(_rules_of(job)))
        jobs[group] = replace(
            job,
            is_prunable=group in reached and not judges_itself,
            reads_labels=not reads.isdisjoint(label_slots),
        )
    return replace(program, jobs=jobs)


def with_jobless_owners(program: Program, declared: Affects, harmless: Iterable[str], symbols: Symbols) -> Program:
    """Mark the components that lead to no job. `harmless` are those of which the pack says so, by `affects = []`."""
    job_rules = tuple(_rules_of(job) for job in program.jobs.values())
    rules = (_rules_of_run(program), program.pruning, job_rules)
    # Where components say what they affect, the use of a whole list cannot bring back what pruning and reuse remove.
    deciding = set(_components_asked_about(rules, symbols, whole_lists=not declared))
    deciding.update(program.affects)
    if not deciding:
        return program
    needs = program.discovery.with_links(program.components.graph(["needs"]))
    needed = needs.closure(deciding)
    jobless = frozenset(program.components.entries).difference(needed, harmless)
    return replace(program, paths=replace(program.paths, jobless_owners=jobless))


def with_used_files(program: Program, symbols: Symbols) -> Program:
    """Note the files that each group's facts are read from, and the components that could keep it from running."""
    deciding = _components_deciding_work(program, symbols)
    deciding_consumers = _components_deciding_consumers(program, symbols)
    jobs = {}
    for group, job in program.jobs.items():
        watched = None
        if group in deciding:
            # The group's files affect its consumers too.
            watched = frozenset(deciding[group] | deciding_consumers[group])
        jobs[group] = replace(job, files=_files_read(program, _rules_of(job), symbols), watched=watched)
    run_files = _files_read(program, _rules_of_run(program), symbols)
    return replace(program, jobs=jobs, paths=replace(program.paths, run_files=run_files))


def with_key_components(program: Program, declared: Affects, symbols: Symbols) -> Program:
    """Note the components that the key of each group's rows must cover, if it does not cover the whole tree."""
    affecting: dict[str, set[str]] = {group: set() for group in program.jobs}
    for component, ends in declared.items():
        for end in ends:
            if end.kind is NodeKind.JOB:
                affecting[end.name].add(component)

    select_targets = _components_asked_about((program.selection,), symbols)
    jobs = {}
    for group, job in program.jobs.items():
        own_loop = next((axis for axis in job.axes if _is_over_changed_components(axis, symbols)), None)
        other_axes = tuple(axis for axis in job.axes if axis is not own_loop)
        asked_about = _components_asked_about(_rules_of(replace(job, axes=other_axes)), symbols)
        if any(axis.slot == TARGET for axis in job.axes):
            asked_about += select_targets
        jobs[group] = replace(
            job,
            key_components=frozenset(affecting[group].union(asked_about)),
            component_loop=own_loop.slot if own_loop else "",
        )
    return replace(program, jobs=jobs)


def _is_over_changed_components(axis: Axis, symbols: Symbols) -> bool:
    """Tell whether a loop has a component only because that one, or one that it needs, has changed."""
    table = axis.table
    while len(table) == 1:
        entry = table[0]
        if entry.edits and entry.edits.alters_items:
            return False
        if not symbols.reads(slots_in(entry.rule)).isdisjoint(_LISTS_OF_CHANGES):
            return False
        items = entry.value
        if entry.loop:
            if entry.loop.follow or entry.loop.partner_slot or entry.value != Ref(entry.loop.slot):
                return False
            items = entry.loop.items
        if not isinstance(items, Ref):
            return False
        if items.slot in ("changed", "affected"):
            return True
        table = symbols[items.slot].table
    return False


def _components_deciding_work(program: Program, symbols: Symbols) -> dict[str, set[str]]:
    """Return the components that each group or its producers ask about. Omit a group that single files decide."""
    producers = program.producers().edges
    deciding: dict[str, set[str]] = {}
    for group, job in program.jobs.items():
        rules = _rules_of(job)
        reads_files = CHANGED_FILES in symbols.reads(slots_in(rules))
        if reads_files or any(producer not in deciding for producer in producers[group]):
            continue
        deciding[group] = set(_components_asked_about(rules, symbols))
        for producer in producers[group]:
            deciding[group] |= deciding[producer]
    return deciding


def _components_deciding_consumers(program: Program, symbols: Symbols) -> dict[str, set[str]]:
    """Return, for each group, the components that could keep a group which needs it from running."""
    producers = program.producers().edges
    deciding: dict[str, set[str]] = {group: set() for group in program.jobs}
    for group in reversed(list(program.jobs)):
        asked_about = _components_asked_about(program.jobs[group].switches, symbols)
        for producer in producers[group]:
            deciding[producer].update(asked_about, deciding[group])
    return deciding


def _rules_of(job: Job) -> Rules:
    """Return the rules and values that say whether a group runs, and what it does."""
    cells = tuple(Ref(slot) for slot in job.cells.values())
    return job.switches, job.axes, job.drops, cells


def _rules_of_run(program: Program) -> Rules:
    """Return the rules and values that count for every group."""
    return program.selection, program.skips, *program.outputs.values(), *program.step_outputs.values()


def _files_read(program: Program, rules: Rules, symbols: Symbols) -> tuple[str, ...]:
    """Return the files of the checkout that some rules read, through any facts."""
    reads = symbols.reads(slots_in(rules))
    files = set()
    for name, source in program.checkout.items():
        # Such a flag only asks what a workflow can do. A change to that workflow reaches the jobs that call it.
        describes_a_workflow = source.is_flag and source.file.startswith(WORKFLOW_FOLDER)
        if checkout_slot(name) in reads and not describes_a_workflow:
            files.add(normpath(source.file))
    return tuple(sorted(files))


def _components_asked_about(rules: Rules, symbols: Symbols, *, whole_lists: bool = True) -> list[str]:
    """Return the components that some rules name, through any facts.

    With `whole_lists`, a rule that uses `changed` or `affected` as a whole asks about every component.
    """
    components: list[str] = []
    seen = set()
    pending: deque[object] = deque([rules])
    while pending:
        part = pending.popleft()
        named = _components_named_by(part)
        if named:
            components += named
            continue
        pending += inner_parts(part)
        for slot in _slots_of(part):
            fact = symbols[slot]
            if slot in seen or fact.reads.isdisjoint(_LISTS_OF_CHANGES):
                continue
            seen.add(slot)
            if fact.table:
                pending.append(fact.table)
            elif whole_lists:
                return list(symbols.catalogs[COMPONENTS].entries)
    return components


def _components_named_by(part: object) -> tuple[str, ...]:
    """If a part is a test such as `changed = ["api", "docs"]`, with no facts in it, return those names."""
    if not isinstance(part, Test) or part.slot not in _LISTS_OF_CHANGES:
        return ()
    wanted = part.wanted if isinstance(part.wanted, tuple) else (part.wanted,)
    if all(isinstance(name, str) for name in wanted):
        return wanted
    return ()


def _slots_of(part: object) -> tuple[str, ...]:
    if isinstance(part, Test | Ref):
        return (part.slot,)
    if isinstance(part, Template):
        return part.parts[1::2]
    return ()
