"""The rules that a pack wrote, as the compiled program holds them, and those that no fixture reaches."""

from collections.abc import Iterable, Iterator

from control_plane.model.expressions import Entry, Expression, Ref, Rule, Table, Template, Test
from control_plane.model.program import Finding, Job, Notice, Program
from control_plane.model.trace import Trace
from control_plane.model.values import Value
from control_plane.model.wording import describe_rule
from control_plane.pack.own_files import OwnFiles
from control_plane.pack.symbols import slots_in
from control_plane.planning.remarks import HEADLINE, REMARKS


def options(test: Test) -> set[Expression]:
    """What a test asks for. Any one of them meets it."""
    return set(test.wanted) if type(test.wanted) is tuple else {test.wanted}


def with_members(tables: Iterable[Table]) -> Iterator[Table]:
    """The tables, and those of the JSON members inside them."""
    for table in tables:
        yield table
        yield from with_members(inner for entry in table for _, inner in entry.members or ())


def _planning_tables(program: Program) -> list[Table]:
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
    return [*tables, *((Entry(url),) for url in urls)]


def every_table(program: Program) -> Iterator[tuple[str, Table]]:
    """Each with its fact's place, if it has one."""
    for fact in program.facts.values():
        yield from ((fact.at, table) for table in with_members([fact.table]))
    yield from (("", table) for table in with_members([*_planning_tables(program), *_later_tables(program)]))


def rule_lists(program: Program) -> Iterator[list[Rule]]:
    """The lists outside tables in which the first rule that applies wins."""
    selection = program.selection
    yield [skip.rule for skip in program.skips]
    yield from map(list, (selection.default or (), selection.add, selection.drop))
    for job in program.jobs.values():
        yield [switch.rule for switch in job.switches]
        yield [drop.rule for drop in job.drops]


def added_by_compiler(program: Program) -> set[str]:
    """The places of the switches that say what a job group does when none of the pack's rules applies."""

    def of_job(job: Job) -> Iterator[str]:
        keys = (job.at.rpartition(".toml: ")[2] + end for end in ("", ".on_demand", ".switch", ".switch.default"))
        endings = tuple(f".toml: {key}" for key in keys)
        return (switch.rule.at for switch in job.switches if switch.rule.at.endswith(endings))

    return {"", *(at for job in program.jobs.values() for at in of_job(job))}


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


def _read_by_planning(program: Program) -> set[str]:
    parts: list[object] = [*_planning_tables(program), program.selection, program.skips, program.notices]
    slots = {*program.selection.report.values()}
    for job in program.jobs.values():
        parts += [job.switches, job.drops, job.notices]
        slots.update(job.cells.values(), *((use.applies, use.supplied) for use in job.uses))
    return _closure(program, slots | slots_in(tuple(parts)))


def _read_later(program: Program) -> set[str]:
    for_summary = (program.names[name] for name in (HEADLINE, REMARKS) if name in program.names)
    return _closure(program, slots_in(tuple(_later_tables(program))).union(for_summary))


def quick_trace(program: Program) -> Trace:
    """One that tells which rules apply, also in the facts that only step outputs and the summary read."""
    return Trace(only=sorted(_read_later(program).intersection(program.names.values())))


def slots_in_use(program: Program) -> set[str]:
    """The facts that some decision, row or output depends on, directly or not."""
    return _read_by_planning(program) | _read_later(program)


class Coverage:
    """Collects the rules that fixtures reach."""

    def __init__(self, program: Program) -> None:
        self._program, self._reached = program, set[str]()
        # The trace holds the named facts that only step outputs read, without counting them as part of the plan.
        named = _read_later(program).intersection(program.names.values())
        self._later = {entry.rule.at for slot in named for entry in program.facts[slot].table if entry.rule}
        # A fact that only an [[error]] reads may well be empty in every run that can be planned.
        warnings = tuple(notice for notice in program.notices if not notice.is_error)
        self._traced = _read_by_planning(program._replace(notices=warnings)) | named

    def add(self, trace: Trace) -> None:
        self._reached |= trace.applied | (self._later & trace.applied_anywhere)

    def unreached(self, own: OwnFiles) -> Iterator[Finding]:
        """A pack answers for its own rules. One that refuses a run cannot have a fixture."""
        program = self._program
        tables = [*(fact.table for slot, fact in program.facts.items() if slot in self._traced)]
        tables += _planning_tables(program)
        rules = [entry.rule for table in with_members(tables) for entry in table if entry.rule]
        rules += (rule for listed in rule_lists(program) for rule in listed)
        rules += (notice.rule for notice in every_notice(program) if not notice.is_error)
        excused = self._reached | added_by_compiler(program)
        for rule in {rule.at: rule for rule in rules if rule.at not in excused and own.has(rule.at)}.values():
            words = self._as_written(rule.why) or describe_rule(rule, program.facts, self._as_written)
            yield Finding(rule.at, f"no fixture reaches this rule: {words}", "warning")

    def _as_written(self, expression: Expression) -> Value:
        if isinstance(expression, Ref):
            return f"{{{self._program.facts[expression.slot].name}}}"
        if isinstance(expression, Template):
            return "".join(str(self._as_written(Ref(p))) if n % 2 else p for n, p in enumerate(expression.parts))
        written: Value = tuple(map(self._as_written, expression)) if type(expression) is tuple else expression
        return written
