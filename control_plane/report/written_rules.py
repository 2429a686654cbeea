"""The rules that a pack wrote, as the compiled program holds them."""

from collections.abc import Iterable, Iterator

from control_plane.model.expressions import Entry, Expression, Rule, Table, Test
from control_plane.model.given import HEADLINE, REMARKS
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Job, Notice, Program
from control_plane.model.trace import Trace
from control_plane.pack.compile.symbols import slots_in


def options(test: Test) -> set[Expression]:
    """What a test asks for. Any one of them meets it."""
    return set(test.wanted) if type(test.wanted) is tuple else {test.wanted}


def with_members(tables: Iterable[Table]) -> Iterator[Table]:
    """The tables, and those of the JSON members inside them."""
    for table in tables:
        yield table
        yield from with_members(inner for entry in table for _, inner in entry.members or ())


def planning_tables(program: Program) -> list[Table]:
    """The tables outside facts that planning itself evaluates."""
    reuse = (program.reuse.mode, *program.reuse.settings.values()) if program.reuse else ()
    axes = (axis.table for job in program.jobs.values() for axis in job.axes)
    return [program.pruning, *reuse, *axes, *(output.table for output in program.outputs.values())]


def _later_tables(program: Program) -> list[Table]:
    """Those that are evaluated apart from the plan, and so leave no trace."""
    tables = [output.table for output in program.step_outputs.values()] + [job.starts for job in program.jobs.values()]
    tables += [table for workflow in program.workflows.values() for table in workflow.inputs.values()]
    urls = [*program.links.values()]
    if reuse := program.reuse:
        urls += [reuse.bucket_url, reuse.prefix, *reuse.files.values()]
    return [*tables, *((Entry(value=url),) for url in urls)]


def every_table(program: Program) -> Iterator[tuple[Location, Table]]:
    """Each with its fact's place, if it has one."""
    for fact in program.facts.values():
        yield from ((fact.at, table) for table in with_members([fact.table]))
    yield from ((NOWHERE, table) for table in with_members([*planning_tables(program), *_later_tables(program)]))


def rule_lists(program: Program) -> Iterator[list[Rule]]:
    """The lists outside tables in which the first rule that applies wins."""
    selection = program.selection
    yield [skip.rule for skip in program.skips]
    yield from map(list, (selection.default or (), selection.add, selection.drop))
    for job in program.jobs.values():
        yield [switch.rule for switch in job.switches]
        yield [drop.rule for drop in job.drops]


def added_by_compiler(program: Program) -> set[Location]:
    """The places of the switches that say what a job group does when none of the pack's rules applies."""

    def of_job(job: Job) -> Iterator[Location]:
        added = {(*job.at.keys, *end) for end in ((), ("on_demand",), ("switch",), ("switch", "default"))}
        return (switch.rule.at for switch in job.switches if switch.rule.at.keys in added)

    return {NOWHERE, *(at for job in program.jobs.values() for at in of_job(job))}


def every_rule(program: Program) -> Iterator[Rule]:
    yield from (entry.rule for _, table in every_table(program) for entry in table if entry.rule)
    yield from (rule for rules in rule_lists(program) for rule in rules)
    yield from (notice.rule for notice in every_notice(program))


def every_notice(program: Program) -> list[Notice]:
    return [*program.notices, *(notice for job in program.jobs.values() for notice in job.notices)]


def _closure(program: Program, slots: Iterable[str]) -> set[str]:
    found = set(slots)
    for slot in (pending := list(found)):
        fact = program.facts[slot]
        new = slots_in(fact.table) | ({fact.lookup.of} - {""} if fact.lookup else set())
        pending += new - found
        found |= new
    return found


def read_by_planning(program: Program) -> set[str]:
    parts: list[object] = [*planning_tables(program), program.selection, program.skips, program.notices]
    slots = {*program.selection.report.values()}
    for job in program.jobs.values():
        parts += [job.switches, job.drops, job.notices]
        slots.update(job.cells.values(), *((use.applies, use.supplied) for use in job.uses))
    return _closure(program, slots | slots_in(tuple(parts)))


def read_later(program: Program) -> set[str]:
    for_summary = (program.names[name] for name in (HEADLINE, REMARKS) if name in program.names)
    return _closure(program, slots_in(tuple(_later_tables(program))).union(for_summary))


def quick_trace(program: Program) -> Trace:
    """One that tells which rules apply, also in the facts that only step outputs and the summary read."""
    return Trace(only=sorted(read_later(program).intersection(program.names.values())))


def slots_in_use(program: Program) -> set[str]:
    """The facts that some decision, row or output depends on, directly or not."""
    return read_by_planning(program) | read_later(program)
