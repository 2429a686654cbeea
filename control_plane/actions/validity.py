"""Holds a whole workflow to the table of its keys. GitHub starts no run of a file that breaks it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from control_plane.actions.contexts import failing_calls
from control_plane.actions.expressions import (
    MAX_LENGTH,
    Expression,
    ExpressionError,
    Piece,
    Text,
    as_template,
    parse,
    pieces,
)
from control_plane.actions.places import ID, ITEM, WORKFLOW, Key, Place, place_at
from control_plane.actions.result_types import can_never_be, outcomes
from control_plane.errors import clip, unknown
from control_plane.model.demands import Takes
from control_plane.model.key_paths import KeyPath
from control_plane.model.values import text

_MAX_NAME = 500  # YAML allows a key 1,024 characters, with its quotes and escapes.
_MAX_PASTED = 254  # The most values that `format` takes.


@dataclass(frozen=True)
class Fault:
    """Whole sentences on one key.

    One that is not sure may spoil only some runs, or GitHub may allow it: it adds names now and then, and its server
    may be more lenient with triggers than its published parser.
    """

    path: KeyPath
    message: str
    is_sure: bool = True


def faults_in(workflow: Mapping[str, Any]) -> Iterator[Fault]:
    """Yield all that GitHub would refuse in a workflow, or could never evaluate."""
    bad_ids = [job_id for job_id in workflow["jobs"] if not re.fullmatch(ID.pattern, job_id)]
    for job_id in bad_ids:
        yield Fault(("jobs", job_id), f"Its job would have the id {clip(job_id, 120)}. {ID.advice}")
    if not bad_ids:  # Otherwise each key that names such a job would have a fault too.
        yield from _table_faults(workflow, (), WORKFLOW)


def _faults(value: Any, path: KeyPath, key: Key, table: Mapping[str, Any]) -> Iterator[Fault]:
    if value is None:  # Only an event with no filters has no value.
        return
    place = place_at(path, table)
    if isinstance(value, Mapping) and key.takes_a_table:
        yield from _table_faults(value, path, key)
    elif isinstance(value, list) and ITEM in key.inner:
        for index, item in enumerate(value):
            yield from _faults(item, (*path, index), key.inner[ITEM], table)
    elif isinstance(value, Mapping | list) or not place:
        yield Fault(path, f"GitHub cannot take this. Write {_shapes(key)}.", is_sure=path[0] != "on")
    else:
        yield from faults_of_value(value, path, place)


def faults_of_value(value: Any, path: KeyPath, place: Place) -> Iterator[Fault]:
    """Yield the faults of a single value at its place."""
    if isinstance(value, str):
        yield from _text_faults(value, path, place)
    else:
        yield from _fixed_value_faults(value, path, place)


def _shapes(key: Key) -> str:
    """Name the shapes that a key takes."""
    shapes = []
    if key.place and key.place.takes is not Takes.COLLECTION:
        shapes.append(str(key.place.takes))
    if ITEM in key.inner:
        shapes.append("a list")
    if key.takes_a_table:
        shapes.append("a table")
    return ", or ".join(shapes)


def _table_faults(table: Mapping[str, Any], path: KeyPath, key: Key) -> Iterator[Fault]:
    first_spellings: dict[str, str] = {}
    for name, value in table.items():
        inner = key.child(name)
        if not inner:
            yield Fault(path, unknown("key", name, key.names), is_sure=False)
            continue
        first = first_spellings.setdefault(name.lower(), name)
        if first != name:
            yield Fault(path, f"GitHub takes {first} and {name} for one name. Rename one of them, or set it elsewhere.")
        if not name or len(name) > _MAX_NAME:
            yield Fault(path, f"A name must have 1 to {_MAX_NAME} characters. Rename {clip(name, 40)!r}.")
        elif "${{" in name:
            yield from _text_faults(name, path, _place_of_names(path, inner))
        yield from _faults(value, (*path, name), inner, table)


def _place_of_names(path: KeyPath, inner: Key) -> Place:
    """Return the place of the names in a table. Only those of a step's tables may have any expression."""
    if "steps" in path[2:3] and inner.place:
        return Place(Takes.NAME, inner.place.offer)
    return Place(Takes.NAME)


def _text_faults(value: str, path: KeyPath, place: Place) -> Iterator[Fault]:
    try:
        parts = pieces(as_template(value) if place.is_condition else value)
    except ExpressionError as error:
        yield Fault(path, str(error))
        return
    expressions = [part.expression for part in parts if part.expression]
    match parts:
        case [] | [Piece(expression=None)]:
            yield from _fixed_value_faults(value, path, place)
        case [Piece(expression=Text(value=fixed))]:  # GitHub reads this as the text itself, wherever it stands.
            yield from _fixed_value_faults(fixed, path, place)
        case _:
            for expression in expressions:
                yield from _expression_faults(expression, path, place)
            yield from _size_faults(parts, path, place)
            yield from _result_faults(parts, path, place)


def _expression_faults(expression: Expression, path: KeyPath, place: Place) -> Iterator[Fault]:
    problems = list(place.offer.problems(expression))
    if not problems and not place.offer.contexts:
        problems.append("GitHub takes no expression there. Write a fixed value.")
    for problem in problems:
        yield Fault(path, problem)
    for problem in failing_calls(expression):
        yield Fault(path, problem, is_sure=False)


def _size_faults(parts: list[Piece], path: KeyPath, place: Place) -> Iterator[Fault]:
    """Hold the one expression that GitHub makes of a whole text to its limits."""
    whole = _as_one_expression(parts)
    if place.is_condition:
        whole = f"success() && ({whole})"
    advice = "Move the expression to `env`" if path[-1] == "run" else "Shorten it"
    if len(whole) > MAX_LENGTH:
        yield Fault(path, f"GitHub allows a text that holds ${{{{ }}}} about {MAX_LENGTH:,} characters. {advice}.")
    elif sum(1 for part in parts if part.expression) > _MAX_PASTED:
        yield Fault(path, f"GitHub allows a text {_MAX_PASTED} expressions. {advice}.")
    elif len(parts) > 1 or place.is_condition:
        try:
            parse(whole)
        except ExpressionError as error:
            yield Fault(path, str(error), is_sure=False)


def _as_one_expression(parts: list[Piece]) -> str:
    pattern = ""
    values: list[str] = []
    for part in parts:
        if part.expression:
            pattern += f"{{{len(values)}}}"
            values.append(part.inside)
        else:
            pattern += part.source.replace("'", "''").replace("{", "{{").replace("}", "}}")
    if len(parts) == 1:
        return values[0]
    return f"format('{pattern}', {', '.join(values)})"


def _result_faults(parts: list[Piece], path: KeyPath, place: Place) -> Iterator[Fault]:
    if len(parts) == 1 and parts[0].expression:
        if any(can_never_be(place.takes, outcome) for outcome in outcomes(parts[0].expression)):
            message = f"GitHub needs {place.takes}, and {clip(parts[0].source, 80)} gives something else. Correct it."
            yield Fault(path, message, is_sure=False)
    elif place.takes not in (Takes.TEXT, Takes.NAME):
        yield Fault(path, f"GitHub needs {place.takes}, and this is text. Put all of it inside one ${{{{ }}}}.")


def _fixed_value_faults(value: Any, path: KeyPath, place: Place) -> Iterator[Fault]:
    spelling = text(value)
    is_typed = place.takes in (Takes.NUMBER, Takes.BOOLEAN)
    if not place.takes.is_spelt_by(spelling) or (is_typed and isinstance(value, str)):
        message = f"GitHub needs {place.takes}, unlike {clip(spelling, 40)!r}. Correct it."
        yield Fault(path, message, is_sure=path[0] != "on")
    elif place.choices and spelling not in place.choices:
        yield Fault(path, unknown("value", spelling, place.choices), is_sure=False)
    elif place.spelling and not re.fullmatch(place.spelling.pattern, spelling, re.DOTALL):
        yield Fault(path, place.spelling.advice, is_sure=place.spelling.spoils_the_file)
