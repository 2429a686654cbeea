"""Describes the planner's outputs as a workflow sees them, from the pack's compiled outputs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from control_plane.checks.workflows.follow.filled import Claims, Prover, has_rows
from control_plane.model.expressions import Table
from control_plane.model.plan import JobGroupDecision, Plan
from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS


class Kind(Enum):
    OTHER = auto()
    ACTION = auto()  # The text run, skip or prebuilt.
    FLAG = auto()  # The text true or false.
    BOOLEAN = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Shape:
    """A value that the planner provides."""

    name: str
    fields: "dict[str, Shape] | None" = None  # None if anything may be inside.
    rows: list[str] | None = None  # The keys of each row, if it is a matrix.
    kind: Kind = Kind.OTHER
    group: str = ""  # The job group whose own matrix it is.
    filled_by: Claims = frozenset()  # It has rows if one of these holds.
    proves: Claims = frozenset()  # What holds if it is `run`, is true or has rows.
    never_empty: bool = False
    place: tuple[str, ...] = ()  # The output that holds it, and the keys that lead to it there.


def planner_outputs(program: Program) -> Shape:
    """Return the shape whose fields are all the outputs of the planner's step."""
    outputs = {name: Shape(name=name, place=(name,)) for name in RESERVED_OUTPUTS}
    for name, output in {**program.outputs, **program.step_outputs}.items():
        prover = Prover(program, output.platform)
        outputs[name] = _shape_of(prover, output.table, (name,), known=frozenset())

    decisions = {}
    for group, job in program.jobs.items():
        claims = frozenset([has_rows(group)])
        name = f"{group}_matrix"
        action = Shape(name=group, kind=Kind.ACTION, proves=claims)
        matrix = Shape(name=name, rows=list(job.cells), group=group, filled_by=claims, proves=claims, place=(name,))
        outputs[group] = action
        outputs[name] = matrix
        decisions[group] = _object(group, JobGroupDecision.model_fields, action=action, matrix=matrix)

    jobs = Shape(name="plan.jobs", fields=decisions)
    outputs["plan"] = _object("plan", Plan.model_fields, jobs=jobs)
    return Shape(name="the planner", fields=outputs)


def _object(name: str, keys: Iterable[str], **described: Shape) -> Shape:
    """Return the shape of an object with these keys, of which only some are described further."""
    fields = {key: Shape(name=key) for key in keys}
    return Shape(name=name, fields=fields | described)


def _shape_of(prover: Prover, table: Table, place: tuple[str, ...], known: Claims) -> Shape:
    """Return the shape of a table's value. `known` is what holds wherever the object around this value exists."""
    name = place[-1]
    if any(entry.members is not None for entry in table):
        if table[0].loop:
            return _shape_of_matrix(prover, table, place, known)
        return Shape(name=name, place=place, fields=_shapes_of_members(prover, table, place, known))
    if prover.is_boolean(table):
        is_inside_json = len(place) > 1
        kind = Kind.BOOLEAN if is_inside_json else Kind.FLAG
        return Shape(name=name, place=place, kind=kind, proves=prover.if_set(table))
    return Shape(name=name, place=place)


def _shape_of_matrix(prover: Prover, table: Table, place: tuple[str, ...], known: Claims) -> Shape:
    """Return the shape of a list of objects."""
    keys = []
    for entry in table:
        keys += [key for key, _ in entry.members or ()]
    filled_by = frozenset(prover.adds_items(entry) for entry in table)
    is_known_to_be_filled = not known.isdisjoint(filled_by)
    return Shape(
        name=place[-1],
        place=place,
        rows=list(dict.fromkeys(keys)),
        filled_by=filled_by,
        proves=prover.if_set(table),
        never_empty=is_known_to_be_filled or any(prover.always_adds_items(entry) for entry in table),
    )


def _shapes_of_members(prover: Prover, table: Table, place: tuple[str, ...], known: Claims) -> dict[str, Shape]:
    fields: dict[str, Shape] = {}
    for entry in table:
        for key, member in entry.members or ():
            shape = _shape_of(prover, member, (*place, key), known | prover.if_applies(entry.rule))
            if key in fields:
                shape = _either(fields[key], shape)
            fields[key] = shape
    return fields


def _either(one: Shape, other: Shape) -> Shape:
    """Return the shape of a member that two entries give. It has the keys of both, and proves only what both do."""
    rows = one.rows
    if one.rows and other.rows:
        rows = list(dict.fromkeys(one.rows + other.rows))
    if not one.fields:
        fields = one.fields
    elif not other.fields:
        fields = other.fields
    else:
        fields = other.fields | one.fields
    return replace(
        one,
        rows=rows,
        fields=fields,
        proves=one.proves & other.proves,
        never_empty=one.never_empty and other.never_empty,
    )
