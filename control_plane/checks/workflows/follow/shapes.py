"""What the planner's outputs look like to a workflow, as the pack's compiled outputs say."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import PLATFORM, Condition, Entry, Expression, Ref, Rule, Table, Test
from control_plane.model.given import plan_slot
from control_plane.model.location import NOWHERE
from control_plane.model.plan import JobGroupDecision, Plan
from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS


@dataclass(frozen=True, kw_only=True)
class Filled:
    """The claim that a list has an item, or one that passes some conditions."""

    items: Expression
    platform: str = ""
    conditions: str = ""


class Kind(Enum):
    OTHER = auto()
    ACTION = auto()
    FLAG = auto()  # The text true or false.
    BOOLEAN = auto()


@dataclass(eq=False, kw_only=True)
class Shape:
    """A value that the planner provides."""

    name: str
    fields: "dict[str, Shape] | None" = None  # None if anything may be inside.
    rows: list[str] | None = None  # The keys of each row, if it is a matrix.
    kind: Kind = Kind.OTHER
    group: str = ""  # The job group whose own matrix it is.
    filled_by: frozenset[Filled] = frozenset()  # It has rows if one of these holds.
    proves: frozenset[Filled] = frozenset()  # What holds if it is `run`, is true or has rows.
    never_empty: bool = False
    place: tuple[str, ...] = ()  # The output that holds it, and the keys that lead to it there.


def planner_outputs(program: Program) -> Shape:
    outputs = {name: Shape(name=name, place=(name,)) for name in RESERVED_OUTPUTS}
    for name, output in {**program.outputs, **program.step_outputs}.items():
        outputs[name] = _Tree(program, output.platform).shape(output.table, (name,), frozenset())
    decisions = {}
    for group, job in program.jobs.items():
        name = f"{group}_matrix"
        filled = frozenset([Filled(items=Ref(plan_slot(group)))])
        outputs[group] = Shape(name=group, kind=Kind.ACTION, proves=filled)
        outputs[name] = Shape(
            name=name, rows=list(job.cells), group=group, filled_by=filled, proves=filled, place=(name,)
        )
        decisions[group] = _object(group, JobGroupDecision.model_fields, action=outputs[group], matrix=outputs[name])
    outputs["plan"] = _object("plan", Plan.model_fields, jobs=Shape(name="plan.jobs", fields=decisions))
    return Shape(name="the planner", fields=outputs)


def _object(name: str, keys: Iterable[str], **known: Shape) -> Shape:
    return Shape(name=name, fields={key: Shape(name=key) for key in keys} | known)


class _Tree:
    """Reads the tables of one output."""

    def __init__(self, program: Program, platform: str) -> None:
        self._program = program
        self._platform = platform

    def shape(self, table: Table, place: tuple[str, ...], known: frozenset[Filled]) -> Shape:
        """Return the shape of a table's value. `known` is what holds wherever the object around this value exists."""
        shape = Shape(name=place[-1], place=place)
        objects = [entry for entry in table if entry.members is not None]
        if objects and table[0].loop:
            shape.rows = list({key: None for entry in objects for key, _ in entry.members or ()})
            shape.filled_by = frozenset(map(self._claim, table))
            shape.proves = self._proves(table) | (shape.filled_by if len(table) == 1 else frozenset())
            shape.never_empty = not known.isdisjoint(shape.filled_by) or any(map(self._always_adds, table))
        elif objects:
            shape.fields = self._members(objects, place, known)
        elif self._is_boolean(table):
            is_inside_json = len(place) > 1
            shape.kind = Kind.BOOLEAN if is_inside_json else Kind.FLAG
            shape.proves = self._proves(table)
        return shape

    def _members(self, objects: list[Entry], place: tuple[str, ...], known: frozenset[Filled]) -> dict[str, Shape]:
        """Return the members' shapes. Where several entries give one, only what is true of all of them counts."""
        fields: dict[str, Shape] = {}
        for entry in objects:
            for key, table in entry.members or ():
                own = self.shape(table, (*place, key), known | self._implied(entry.rule))
                merged = fields.setdefault(key, own)
                merged.never_empty &= own.never_empty
                merged.proves &= own.proves
                merged.rows = merged.rows and list(dict.fromkeys([*merged.rows, *(own.rows or ())]))
                merged.fields = merged.fields and own.fields and own.fields | merged.fields
        return fields

    def _is_boolean(self, table: Table) -> bool:
        if table and table[-1].edits:
            return table[-1].edits.spelling == "boolean"
        return all(isinstance(entry.value, bool) or self._table_of(entry) for entry in table)

    def _table_of(self, entry: Entry) -> Table:
        """If the entry only refers to a boolean fact, return that fact's table."""
        if entry.loop or entry.edits or not isinstance(entry.value, Ref):
            return ()
        table = self._program.facts[entry.value.slot].table
        return table if self._is_boolean(table) else ()

    def _proves(self, table: Table) -> frozenset[Filled]:
        """Return what holds if the table's value is true or has items, whichever entry made it so."""
        ways = []
        for entry in table:
            if entry.loop:
                claim = self._claim(entry)
                ways.append(frozenset([claim, *self._with_wider(replace(claim, conditions=""))]))
            elif entry.value is not False:
                ways.append(self._implied(entry.rule) | self._proves(self._table_of(entry)))
        return frozenset.intersection(*ways) if ways else frozenset()

    def _claim(self, entry: Entry) -> Filled:
        assert entry.loop is not None
        loop = entry.loop
        rule = entry.rule or Rule(at=NOWHERE)
        conditions = (rule.when, rule.unless, loop.follow, loop.backwards, loop.repeat)
        # Two loops over one list have a slot each for their item.
        spelt = repr(conditions).replace(f"'{loop.slot}'", "'item'").replace(f"'{loop.slot}.", "'item.")
        return replace(self._filled(loop.items), conditions=spelt if any(conditions) else "")

    def _filled(self, items: Expression) -> Filled:
        is_of_run = isinstance(items, Ref) and self._program.facts[items.slot].level != PLATFORM
        return Filled(items=items, platform="" if is_of_run else self._platform)

    def _always_adds(self, entry: Entry) -> bool:
        claim = self._claim(entry)
        if claim.conditions:
            return False
        if type(claim.items) is tuple:
            return any(isinstance(item, str) for item in claim.items)
        lookup = self._program.facts[claim.items.slot].lookup if isinstance(claim.items, Ref) else None
        return bool(lookup and not lookup.of and self._program.catalogs[lookup.catalog].on(claim.platform))

    def _implied(self, rule: Rule | None) -> frozenset[Filled]:
        """Return what holds whenever the rule applies."""
        clauses: Condition = (rule and rule.when) or ((),)
        each = [frozenset(claim for test in clause for claim in self._shown_by(test)) for clause in clauses]
        return frozenset.intersection(*each)

    def _shown_by(self, test: Test) -> Iterator[Filled]:
        here = bool(self._platform)
        has_targets = here and bool(self._program.targets.records) and test.wanted in (Ref(PLATFORM), self._platform)
        if test.wanted is True:
            yield self._filled(Ref(test.slot))
            yield from self._proves(self._table_of(Entry(value=Ref(test.slot))))
        elif test.slot == plan_slot("plan.running", for_platform=here) and isinstance(test.wanted, str):
            yield from self._with_wider(
                Filled(items=Ref(plan_slot(test.wanted, for_platform=here)), platform=self._platform)
            )
        elif test.slot == plan_slot("plan.platforms", for_platform=here) and has_targets:
            yield Filled(items=Ref(TARGETS), platform=self._platform)

    def _with_wider(self, claim: Filled) -> Iterator[Filled]:
        """Yield the claim and what follows from it: a group that has a row on one platform has one in the run."""
        yield claim
        for group in self._program.jobs:
            if claim.items == Ref(plan_slot(group, for_platform=True)):
                yield Filled(items=Ref(plan_slot(group)))
