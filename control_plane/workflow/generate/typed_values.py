"""Gives each key that takes a number or a boolean a value of that type. GitHub would refuse the text "20"."""

import json
from collections.abc import Mapping
from typing import Any

from control_plane.actions.expressions import Call, Expression, ExpressionError, Logical, pieces, reference_of
from control_plane.actions.places import place_at, type_of_input
from control_plane.actions.result_types import can_never_be, outcomes, type_of
from control_plane.model.demands import Takes
from control_plane.model.key_paths import KeyPath
from control_plane.model.program import Job
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.leeway import either, with_values
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml, expression
from control_plane.workflow.possible_values import Possible, PossibleValues

_PYTHON_TYPES = {Takes.NUMBER: int, Takes.BOOLEAN: bool}


def with_typed_values(spec: WorkflowSpec, document: Yaml, owners: Mapping[str, Job], callees: Callees) -> Yaml:
    """Return the document with its values converted. `owners` holds the job group of each job that has one."""

    def change(path: KeyPath, value: Any, table: Mapping[str, Any]) -> Any:
        owner = owners.get(str(path[1])) if path[0] == "jobs" else None
        takes = type_at(path, table, owner, callees)
        is_inputs_default = path[0] == "on" and path[-1] == "default"
        if takes is Takes.TEXT and is_inputs_default and isinstance(value, bool | int | float):
            return json.dumps(value)
        if takes not in _PYTHON_TYPES or not isinstance(value, str):
            return value
        if takes.is_spelt_by(value):
            return json.loads(value)
        return _Conversion(spec, owner, takes).of(value, is_in_a_step="steps" in path[2:3])

    return dict(with_values(document, change))


def type_at(path: KeyPath, table: Mapping[str, Any], owner: Job | None, callees: Callees) -> Takes:
    """Return what a key takes. For an input of a call, the called workflow says."""
    match path:
        case ("jobs", _, "with", str(name)) if owner:
            callee = callees.find(owner.steps["uses"])
            return type_of_input(callee.type_of(name) if callee else "")
    place = place_at(path, table)
    return place.takes if place else Takes.TEXT


class _Conversion:
    """Turns what an expression of one job gives into a number, or into a boolean."""

    def __init__(self, spec: WorkflowSpec, owner: Job | None, takes: Takes) -> None:
        self._spec = spec
        self._owner = owner
        self._takes = takes

    def of(self, value: str, *, is_in_a_step: bool) -> Any:
        """Return the value to write. One that cannot be converted stays, to be refused with its place."""
        try:
            parts = pieces(value)
        except ExpressionError:
            return value
        if len(parts) != 1 or not parts[0].expression:
            return value
        given = parts[0].expression
        if any(can_never_be(self._takes, outcome) for outcome in outcomes(given)):
            return value

        as_text = f"format('{{0}}', {parts[0].inside})"
        if self._takes is Takes.BOOLEAN:
            converted = expression(f"{as_text} == 'true'")  # No value at all is false.
        else:
            converted = expression(f"fromJSON({as_text})")
        if self._has_the_type(given):
            return either(value, converted)
        if self._gives_text(given) and not is_in_a_step:
            return converted
        return either(converted, value)  # A step runs even if its time limit cannot be read.

    def _has_the_type(self, given: Expression) -> bool:
        if isinstance(given, Logical) and self._takes is Takes.BOOLEAN:
            return all(map(self._has_the_type, given.operands))  # `a && b` gives `a` where that is empty.
        return all(map(self._outcome_has_the_type, outcomes(given)))

    def _outcome_has_the_type(self, outcome: Expression) -> bool:
        if isinstance(outcome, Call) and outcome.function == "fromjson":
            return True
        cells = self._cells(outcome)
        if cells:
            return all(type(cell) is _PYTHON_TYPES[self._takes] for cell in cells)
        return type_of(outcome) is self._takes

    def _gives_text(self, given: Expression) -> bool:
        """Tell whether the expression surely gives text, in every run or for one of the rows."""
        if all(type_of(outcome) is Takes.TEXT for outcome in outcomes(given)):
            return True
        return any(isinstance(cell, str) and self._takes.is_spelt_by(cell) for cell in self._cells(given))

    def _cells(self, outcome: Expression) -> Possible:
        """Return what the rows can hold under the key that an outcome names, or nothing if it names none."""
        if not self._owner:
            return []
        for key in self._owner.cells:
            if reference_of(outcome) == ("matrix", key.lower()):
                return PossibleValues(self._spec.program, self._owner).of_key(key)
        return []
