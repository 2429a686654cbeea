"""Finds the values that a step can send: literals, and what reaches it from its matrix, its inputs and the plan."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from typing import Any

import yaml

from control_plane.actions.expressions import Expression, as_template, reference_of, references
from control_plane.actions.matrix_rows import Row, literal, matrix_rows
from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.checks.workflows.follow.possible import MAX_COMBINATIONS, Possible, fill, from_json, may_hold
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.sample_plans import SamplePlans
from control_plane.checks.workflows.follow.workflow import Folder, Workflow, without_case
from control_plane.checks.workflows.follow.written import expressions_of, lone_expression

_MAX_CALLS = 10  # GitHub's limit for workflows that call each other.


@dataclass(frozen=True, kw_only=True)
class _Case:
    """One way in which a job can run: with one row of its matrix, and one value for each of some inputs."""

    workflow: Workflow
    job: str
    env: Mapping[str, yaml.Node] = field(default_factory=dict)  # By the names in lower case.
    row: Row = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)


class SentValues:
    """Follows values within the runs of one repository, the `home`. None stands for a value that is not known."""

    def __init__(self, resolver: Resolver, plans: SamplePlans, home: Folder) -> None:
        self._resolver = resolver
        self._plans = plans
        self._home = home
        self._inputs: dict[tuple[Workflow, str], Possible] = {}
        self._rows: dict[tuple[Workflow, str], list[Row]] = {}
        self._calls_deep = 0

    def of(self, text: str, workflow: Workflow, job: str, step: yaml.Node | None = None) -> Possible:
        """Return what a text can be whenever the `if` of its job and step lets it be sent."""
        conditions = [scalar(workflow.jobs[job], "if"), scalar(step, "if")]
        templates = [text, *map(as_template, conditions)]
        env = without_case(workflow.env(job, step))

        # An input that is both tested and sent must have the same value in both places.
        input_names = _inputs_read_by(templates)
        input_values = [self._values_of_input(workflow, name) for name in input_names]
        rows: list[Row] = [{}]
        if _reads_matrix(templates, env):  # Its rows may take many sample plans to find.
            rows = self._rows_of(workflow, job)

        found: Possible = []
        for row, *values in islice(product(rows, *input_values), MAX_COMBINATIONS):
            inputs = dict(zip(input_names, values, strict=True))
            case = _Case(workflow=workflow, job=job, env=env, row=row, inputs=inputs)
            look_up = partial(self._look_up, case)
            if all(may_hold(condition, look_up) for condition in conditions):
                _add_new(found, fill(text, look_up))
        return found

    def _look_up(self, case: _Case, expression: Expression) -> Possible:
        match reference_of(expression):
            case ("inputs", name) | ("github", "event", "inputs", name):
                if name in case.inputs:
                    return [case.inputs[name]]
                return self._values_of_input(case.workflow, name)
            case ("matrix", *keys):
                return [_value_at(case.row, keys)]
            case ("env", name) if name in case.env:
                without_env = replace(case, env={})  # One variable's value cannot use another.
                return fill(scalar(case.env[name]), partial(self._look_up, without_env))
        return self._values_from_plan(case, expression)

    def _values_from_plan(self, case: _Case, expression: Expression | None) -> Possible:
        shape = self._resolver.follow(expression, case.workflow, case.job)
        if shape is None or not shape.place:
            return [None]
        return self._plans.values_at(case.workflow, shape.place) or [None]

    def _values_of_input(self, workflow: Workflow, name: str) -> Possible:
        """Return what the workflow's own form offers for an input, and what its callers pass."""
        if self._calls_deep > _MAX_CALLS:
            return [None]
        if (workflow, name) not in self._inputs:
            self._inputs[workflow, name] = [None]  # In case calls go in a circle.
            self._calls_deep += 1
            found = self._values_from_form(workflow, name)
            _add_new(found, self._values_from_callers(workflow, name))
            self._calls_deep -= 1
            self._inputs[workflow, name] = found or [None]
        return self._inputs[workflow, name]

    def _values_from_form(self, workflow: Workflow, name: str) -> Possible:
        """Return what an input can be when an event starts the workflow, and no other workflow calls it."""
        has_own_trigger = any(trigger != "workflow_call" for trigger in workflow.triggers())
        if workflow.folder is not self._home or not has_own_trigger:
            return []
        declared = workflow.inputs("workflow_dispatch").get(name)
        found: Possible = [None]
        found += [scalar(option) for option in items(declared, "options")]
        default = scalar(declared, "default")
        if default:
            found.append(default)
        return found

    def _values_from_callers(self, workflow: Workflow, name: str) -> Possible:
        default = child(workflow.inputs("workflow_call").get(name), "default")
        found: Possible = []
        for caller in workflow.callers:
            if self._home in caller.workflow.homes():
                text = scalar(caller.passed_inputs().get(name, default))
                found += self.of(text, caller.workflow, caller.job)
        return found

    def _rows_of(self, workflow: Workflow, job: str) -> list[Row]:
        """Return the rows of a job's matrix; one empty row if it has none, or if they cannot be known."""
        if (workflow, job) not in self._rows:
            case = _Case(workflow=workflow, job=job)
            written = entries(workflow.jobs[job], "strategy", "matrix")
            lists = {key: self._items_of(case, node) for key, node in written.items()}
            self._rows[workflow, job] = matrix_rows(lists) or [{}]
        return self._rows[workflow, job]

    def _items_of(self, case: _Case, node: yaml.Node) -> Possible:
        """Return the items of one list of a matrix. If an expression gives the list, return those of all its values."""
        if not isinstance(node, yaml.ScalarNode):
            return [literal(item) for item in items(node)]
        values = self._values_from_plan(case, lone_expression(node.value))
        if values == [None]:
            values = fill(node.value, partial(self._look_up, case))
        distinct = {}
        for value in map(from_json, values):
            if isinstance(value, list):
                distinct.update({repr(item): item for item in value})
        return list(distinct.values()) or [None]


def _references_in(templates: Iterable[str]) -> list[tuple[str, ...]]:
    found: list[tuple[str, ...]] = []
    for template in templates:
        for expression in expressions_of(template):
            found += references(expression)
    return found


def _inputs_read_by(templates: list[str]) -> list[str]:
    names = []
    for reference in _references_in(templates):
        match reference:
            case ("inputs", name) | ("github", "event", "inputs", name):
                names.append(name)
    return list(dict.fromkeys(names))


def _reads_matrix(templates: list[str], env: Mapping[str, yaml.Node]) -> bool:
    """Tell whether some texts read the job's matrix, themselves or through an environment variable."""
    for reference in _references_in(templates):
        match reference:
            case ("matrix", *_):
                return True
            case ("env", name) if name in env and _reads_matrix([scalar(env[name])], {}):
                return True
    return False


def _add_new(found: Possible, values: Possible) -> None:
    for value in values:
        if value not in found:
            found.append(value)


def _value_at(value: Any, keys: list[str]) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = without_case(value).get(key)
    return value
