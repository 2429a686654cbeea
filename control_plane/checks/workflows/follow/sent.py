"""The values that a step can send: literals, and what reaches it from its matrix, its inputs and the plan."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, product
from typing import Any

import yaml

from control_plane.actions.expressions import Expression, as_template, reference_of, references
from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.checks.workflows.follow.library import Folder, Workflow, without_case
from control_plane.checks.workflows.follow.possible import MAX_COMBINATIONS, Possible, fill, from_json, may_hold
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.sample_plans import SamplePlans
from control_plane.checks.workflows.follow.written import expressions_of, lone_expression

Row = dict[str, Any]

_NOT_AXES = ("include", "exclude")
_MAX_CALLS = 10  # GitHub's limit for workflows that call each other.
_MAX_NESTING = 3  # Of a matrix's values. It also bounds what YAML's aliases can repeat.


def literal(node: yaml.Node | None, depth: int = 0) -> Any:
    """Return a YAML value as GitHub reads it, with scalars as text. None if it is computed."""
    if isinstance(node, yaml.ScalarNode):
        if not node.style and re.fullmatch(r"\d+\.\d+", node.value):  # A number, so 3.10 is 3.1.
            return node.value.rstrip("0").removesuffix(".")
        return None if "${{" in node.value else node.value
    if depth == _MAX_NESTING:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [literal(item, depth + 1) for item in items(node)[:256]]
    return {key: literal(value, depth + 1) for key, value in islice(entries(node).items(), 64)}


class SentValues:
    """Follows values within the runs of one repository, the `home`."""

    def __init__(self, resolver: Resolver, plans: SamplePlans, home: Folder) -> None:
        self._resolver = resolver
        self._plans = plans
        self._home = home
        self._inputs: dict[tuple[Workflow, str], Possible] = {}
        self._calls_deep = 0
        self._rows: dict[tuple[Workflow, str], list[Row]] = {}

    def of(self, text: str, workflow: Workflow, job: str, step: yaml.Node | None = None) -> Possible:
        """Return what `text` can be whenever the `if` of its job and step lets it be sent."""
        conditions = [scalar(workflow.jobs[job], "if"), scalar(step, "if")]
        # An input that is both tested and sent must have the same value in both places.
        names = _inputs_read_by([text, *map(as_template, conditions)])
        cases = product(self._matrix(workflow, job), *(self._input(workflow, name) for name in names))
        found: Possible = []
        for row, *inputs in islice(cases, MAX_COMBINATIONS):
            known = {"matrix": row, "inputs": dict(zip(names, inputs, strict=True))}
            lookup = partial(self._lookup, workflow, job, workflow.env(job, step), known)
            if all(may_hold(condition, lookup) for condition in conditions):
                found += [value for value in fill(text, lookup) if value not in found]
        return found

    def _lookup(
        self, workflow: Workflow, job: str, env: Mapping[str, yaml.Node], known: dict[str, Row], expression: Expression
    ) -> Possible:
        match reference_of(expression):
            case ("inputs", name) | ("github", "event", "inputs", name):
                return [known["inputs"][name]] if name in known["inputs"] else self._input(workflow, name)
            case ("matrix", *keys):
                return [_inside(known["matrix"], keys)]
            case ("env", name):
                variables = without_case(env)
                if name in variables:
                    return fill(scalar(variables[name]), partial(self._lookup, workflow, job, {}, known))
        return self._planned(expression, workflow, job)

    def _planned(self, expression: Expression | None, workflow: Workflow, job: str) -> Possible:
        shape = self._resolver.follow(expression, workflow, job)
        if shape is None or not shape.place:
            return [None]
        return self._plans.values_at(workflow, shape.place) or [None]

    def _input(self, workflow: Workflow, name: str) -> Possible:
        """Return what the workflow's own form offers for an input, and what its callers pass."""
        if self._calls_deep > _MAX_CALLS:
            return [None]
        if (workflow, name) not in self._inputs:
            self._calls_deep += 1
            self._inputs[workflow, name] = [None]  # In case calls go in a circle.
            found: Possible = []
            if workflow.folder is self._home and set(workflow.triggers()) - {"workflow_call"}:
                declared = workflow.inputs("workflow_dispatch").get(name)
                found += [None, *map(scalar, items(declared, "options")), *filter(None, [scalar(declared, "default")])]
            for caller, job in workflow.callers:
                if self._home in caller.homes():
                    passed = without_case(entries(caller.jobs[job], "with"))
                    node = passed.get(name) or child(workflow.inputs("workflow_call").get(name), "default")
                    found += [value for value in self.of(scalar(node), caller, job) if value not in found]
            self._inputs[workflow, name] = found or [None]
            self._calls_deep -= 1
        return self._inputs[workflow, name]

    def _matrix(self, workflow: Workflow, job: str) -> list[Row]:
        """Return the rows of a job's matrix; one empty row if it has none, or if they cannot be known."""
        if (workflow, job) not in self._rows:
            parts = entries(workflow.jobs[job], "strategy", "matrix")
            axes = {key: self._entries(node, workflow, job) for key, node in parts.items()}
            include, exclude = ([row for row in axes.pop(key, []) if isinstance(row, dict)] for key in _NOT_AXES)
            combinations = islice(product(*axes.values()), MAX_COMBINATIONS) if axes else ()
            rows = [dict(zip(axes, values, strict=True)) for values in combinations]
            rows = [row for row in rows if not any(_matches(row, unwanted) for unwanted in exclude)]
            self._rows[workflow, job] = list(_with_included(rows, include)) or [{}]
        return self._rows[workflow, job]

    def _entries(self, node: yaml.Node, workflow: Workflow, job: str) -> Possible:
        """Return the entries of one list of a matrix."""
        if not isinstance(node, yaml.ScalarNode):
            return [literal(item) for item in items(node)]
        lists = self._planned(lone_expression(node.value), workflow, job)
        if lists == [None]:
            lists = fill(node.value, partial(self._lookup, workflow, job, {}, {"matrix": {}, "inputs": {}}))
        lists = [from_json(found) for found in lists]
        unique = {repr(entry): entry for found in lists if isinstance(found, list) for entry in found}
        return list(unique.values()) or [None]


def _inputs_read_by(templates: list[str]) -> list[str]:
    names = []
    for template in templates:
        for expression in expressions_of(template):
            for reference in references(expression):
                if reference[:-1] in (("inputs",), ("github", "event", "inputs")):
                    names.append(reference[-1])
    return list(dict.fromkeys(names))


def _inside(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = without_case(value).get(key) if isinstance(value, dict) else None
    return value


def _matches(value: Any, pattern: Any) -> bool:
    """Tell whether an entry of `exclude` removes this. One that is computed may."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(_matches(value.get(key), part) for key, part in pattern.items())
    return pattern is None or bool(value == pattern)


def _with_included(rows: list[Row], include: list[Row]) -> Iterator[Row]:
    """Apply `include`: an entry extends each row that it agrees with, and is a row of its own if there is none."""
    extended = [dict(row) for row in rows]
    for entry in include:
        agreeing = [index for index, row in enumerate(rows) if all(row.get(k, v) == v for k, v in entry.items())]
        for index in agreeing:
            extended[index] |= entry
        if not agreeing:
            yield entry
    yield from extended
