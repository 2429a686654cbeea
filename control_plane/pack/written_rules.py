"""Lists the rules and tables that a pack wrote, as the compiled program holds them."""

from collections.abc import Iterable, Iterator

from control_plane.model.expressions import Entry, Expression, Rule, Table, Test
from control_plane.model.given import HEADLINE, REMARKS
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Notice, Program
from control_plane.model.trace import Trace
from control_plane.pack.compile.symbols import slots_in

# The keys under a job group at which the compiler adds a switch of its own.
_KEYS_OF_ADDED_SWITCHES = ((), ("on_demand",), ("switch",), ("switch", "default"))


def options(test: Test) -> set[Expression]:
    """Return what a test asks for. Any one of them meets it."""
    if isinstance(test.wanted, tuple):
        return set(test.wanted)
    return {test.wanted}


def with_members(tables: Iterable[Table]) -> Iterator[Table]:
    """Yield the tables, and those of the JSON members inside them."""
    for table in tables:
        yield table
        for entry in table:
            yield from with_members(member for _name, member in entry.members or ())


def planning_tables(program: Program) -> list[Table]:
    """Return the tables outside facts that planning itself evaluates."""
    tables = [program.pruning, program.skip_passed, program.batch_pushes]
    if program.reuse:
        tables.append(program.reuse.mode)
        tables += program.reuse.settings.values()
    for job in program.jobs.values():
        tables += [axis.table for axis in job.axes]
        tables.append(job.skip_passed)
    tables += [output.table for output in program.outputs.values()]
    return tables


def _later_tables(program: Program) -> list[Table]:
    """Return the tables that are evaluated apart from the plan, and so leave no trace."""
    tables = [output.table for output in program.step_outputs.values()]
    tables += [job.starts for job in program.jobs.values()]
    for workflow in program.workflows.values():
        tables += workflow.inputs.values()

    urls = list(program.links.values())
    if program.reuse:
        urls += [program.reuse.bucket_url, program.reuse.prefix, *program.reuse.files.values()]
    for url in urls:
        tables.append((Entry(value=url),))
    return tables


def every_table(program: Program) -> Iterator[tuple[Location, Table]]:
    """Yield each table, after the location of its fact if it belongs to one."""
    for fact in program.facts.values():
        for table in with_members([fact.table]):
            yield fact.at, table
    for table in with_members(planning_tables(program) + _later_tables(program)):
        yield NOWHERE, table


def rule_lists(program: Program) -> Iterator[list[Rule]]:
    """Yield the lists outside tables in which the first rule that applies wins."""
    yield [skip.rule for skip in program.skips]
    yield list(program.selection.default or ())
    yield list(program.selection.add)
    yield list(program.selection.drop)
    for job in program.jobs.values():
        yield [switch.rule for switch in job.switches]
        yield [drop.rule for drop in job.drops]


def added_by_compiler(program: Program) -> set[Location]:
    """Return the locations of the switches that say what a job group does when none of the pack's rules applies."""
    locations = {NOWHERE}
    for job in program.jobs.values():
        added_keys = {job.at.child(*keys).keys for keys in _KEYS_OF_ADDED_SWITCHES}
        locations.update(switch.rule.at for switch in job.switches if switch.rule.at.keys in added_keys)
    return locations


def every_rule(program: Program) -> Iterator[Rule]:
    """Yield the rules of every table, list and notice."""
    for _location, table in every_table(program):
        yield from (entry.rule for entry in table if entry.rule)
    for rules in rule_lists(program):
        yield from rules
    for notice in every_notice(program):
        yield notice.rule


def every_notice(program: Program) -> list[Notice]:
    """Return the warnings and errors of the whole run, and then those of each job group."""
    notices = list(program.notices)
    for job in program.jobs.values():
        notices += job.notices
    return notices


def read_by_planning(program: Program) -> set[str]:
    """Return the slots of the facts that some decision, row or output of the plan depends on."""
    parts: list[object] = [*planning_tables(program), program.selection, program.skips, program.notices]
    slots = set(program.selection.report.values())
    for job in program.jobs.values():
        parts += [job.switches, job.drops, job.notices]
        slots.update(job.cells.values())
        for use in job.uses:
            slots.update([use.applies, use.supplied])
    return _with_dependencies(program, slots | slots_in(tuple(parts)))


def read_later(program: Program) -> set[str]:
    """Return the slots of the facts that are read apart from the plan, such as by step outputs or the summary."""
    slots = set(slots_in(tuple(_later_tables(program))))
    slots.update(job.listed_as for job in program.jobs.values() if job.listed_as)
    for name in (HEADLINE, REMARKS):
        if name in program.names:
            slots.add(program.names[name])
    return _with_dependencies(program, slots)


def slots_in_use(program: Program) -> set[str]:
    """Return the slots of the facts that anything depends on, directly or not."""
    return read_by_planning(program) | read_later(program)


def quick_trace(program: Program) -> Trace:
    """Return a trace that tells which rules apply, also in the facts that only step outputs and the summary read."""
    named_slots = read_later(program).intersection(program.names.values())
    return Trace(only=sorted(named_slots))


def _with_dependencies(program: Program, slots: set[str]) -> set[str]:
    """Return the slots, and those of all the facts that they are worked out from."""
    found = set(slots)
    pending = list(slots)
    while pending:
        fact = program.facts[pending.pop()]
        needed = set(slots_in(fact.table))
        if fact.lookup and fact.lookup.of:
            needed.add(fact.lookup.of)
        pending += needed - found
        found |= needed
    return found
