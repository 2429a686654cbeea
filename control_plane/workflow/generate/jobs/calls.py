"""Reads the workflows that job groups call. One in another repository cannot be read."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.expressions import Index, Text, reference_of, sole_expression
from control_plane.actions.workflow_file import called_file, entries, scalar
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml, call_inputs, expression

_SPELLINGS = {"boolean": r"true|false", "number": r"-?[0-9]+(\.[0-9]+)?"}


@dataclass(frozen=True, kw_only=True)
class Callee:
    """A called workflow of this repository."""

    name: str
    document: yaml.Node | None

    @property
    def jobs(self) -> list[yaml.Node]:
        return list(entries(self.document, "jobs").values())

    def declared(self, kind: str) -> dict[str, yaml.Node]:
        """Return its `inputs`, `secrets` or `outputs`."""
        return entries(self.document, "on", "workflow_call", kind)

    def type_of(self, input_name: str) -> str:
        """Return the type of one of its inputs, or empty text if it has no such input."""
        for name, declaration in self.declared("inputs").items():
            if name.lower() == input_name.lower():
                return scalar(declaration, "type")
        return ""


class Callees:
    """The workflows of the repository, each read once."""

    def __init__(self, spec: WorkflowSpec) -> None:
        self.folder = spec.root / WORKFLOW_FOLDER
        self._read: dict[str, Callee] = {}

    def find(self, uses: str) -> Callee | None:
        """Return the workflow that a job calls, or None if that is missing or in another repository."""
        name = called_file(uses)
        path = self.folder / name
        if not uses.startswith("./") or not path.is_file():
            return None
        if name not in self._read:
            self._read[name] = Callee(name=name, document=read_yaml(path))
        return self._read[name]

    def typed_inputs(self, job: Job) -> Yaml:
        """Return the job's `with`. GitHub refuses text for a boolean or a number, and rows hold mostly text."""
        inputs = call_inputs(job)
        callee = self.find(job.steps["uses"])
        if not callee:
            return inputs
        return {name: _converted(value, callee.type_of(name)) for name, value in inputs.items()}


def spells_a(input_type: str, given: str) -> bool:
    """Tell whether a text is a value of an input's type."""
    return input_type not in _SPELLINGS or bool(re.fullmatch(_SPELLINGS[input_type], given))


def _converted(value: Any, input_type: str) -> Any:
    """Return a value as an input of this type takes it. Leave it as it is where that cannot be done."""
    given = text(value)
    if not input_type:
        return value
    if input_type not in _SPELLINGS:
        return given
    key = _row_key(given)
    if key:
        return expression(f"fromJSON(format('{{0}}', matrix.{key}))")
    if not spells_a(input_type, given):
        return value
    if input_type == "boolean":
        return given == "true"
    return float(given) if "." in given else int(given)


def _row_key(given: str) -> str:
    """Return the row key if the text is only a reference to one, and otherwise empty text."""
    match sole_expression(given):
        case Index(key=Text(value=key)) as index if reference_of(index.owner) == ("matrix",):
            return key
    return ""
