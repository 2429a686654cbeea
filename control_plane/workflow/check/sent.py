"""The values that a step can send: literals, and what reaches it from its matrix, its inputs and the plan."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, product
from typing import Any

import yaml

from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.workflow.check.expressions import MAX_COMBINATIONS, Possible, fill, from_json, may_hold
from control_plane.workflow.check.library import Folder, Workflow
from control_plane.workflow.check.planner_step import PlannerSteps
from control_plane.workflow.check.values import REFERENCE, Resolver, keys_of

Row = dict[str, Any]

_INPUT = re.compile(r"(?:github\.event\.)?inputs\.([\w-]+)")
_NOT_AXES = ("include", "exclude")
_MAX_CALLS = 10  # GitHub's limit for workflows that call each other.
_MAX_NESTING = 3  # Of a matrix's values. It also bounds what YAML's aliases can repeat.


def literal(node: yaml.Node | None, depth: int = 0) -> Any:
    """A YAML value as GitHub reads it, with scalars as text. None if it is computed."""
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

    def __init__(self, resolver: Resolver, steps: PlannerSteps, home: Folder) -> None:
        self._resolver, self._steps, self._home = resolver, steps, home
        self._inputs: dict[tuple[Workflow, str], Possible] = {}
        self._calls_deep = 0
        self._rows: dict[tuple[Workflow, str], list[Row]] = {}

    def of(self, text: str, workflow: Workflow, job: str, step: yaml.Node | None = None) -> Possible:
        """What `text` can be whenever the `if` of its job and step lets it be sent."""
        conditions = [scalar(workflow.jobs[job], "if"), scalar(step, "if")]
        # An input that is both tested and sent must have the same value in both places.
        names = list(dict.fromkeys(name.lower() for name in _INPUT.findall(" ".join([text, *conditions]))))
        cases = product(self._matrix(workflow, job), *(self._input(workflow, name) for name in names))
        found: Possible = []
        for row, *inputs in islice(cases, MAX_COMBINATIONS):
            known = {"matrix": row, "inputs": dict(zip(names, inputs, strict=True))}
            lookup = partial(self._lookup, workflow, job, workflow.env(job, step), known)
            if all(may_hold(condition, lookup) for condition in conditions):
                found += [value for value in fill(text, lookup) if value not in found]
        return found

    def _lookup(
        self, workflow: Workflow, job: str, env: Mapping[str, yaml.Node], known: dict[str, Row], reference: str
    ) -> Possible:
        if found := _INPUT.fullmatch(reference):
            name = found[1].lower()
            return [known["inputs"][name]] if name in known["inputs"] else self._input(workflow, name)
        if re.fullmatch(r"matrix(\.[\w-]+|\['[\w-]+'\])*", reference):
            return [_inside(known, keys_of(reference))]
        if reference.startswith("env.") and (node := env.get(reference.removeprefix("env."))):
            return fill(scalar(node), partial(self._lookup, workflow, job, {}, known))
        return self._planned(reference, workflow, job) if REFERENCE.fullmatch(reference) else [None]

    def _planned(self, reference: str, workflow: Workflow, job: str) -> Possible:
        shape = self._resolver.whole(reference, workflow, job)
        return (self._steps.planned(workflow, shape.place) if shape and shape.place else []) or [None]

    def _input(self, workflow: Workflow, name: str) -> Possible:
        """What the workflow's own form offers for an input, and what its callers pass."""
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
                    passed = {key.lower(): node for key, node in entries(caller.jobs[job], "with").items()}
                    node = passed.get(name) or child(workflow.inputs("workflow_call").get(name), "default")
                    found += [value for value in self.of(scalar(node), caller, job) if value not in found]
            self._inputs[workflow, name] = found or [None]
            self._calls_deep -= 1
        return self._inputs[workflow, name]

    def _matrix(self, workflow: Workflow, job: str) -> list[Row]:
        """The rows of a job's matrix; one empty row if it has none, or if they cannot be known."""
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
        """The entries of one list of a matrix."""
        if not isinstance(node, yaml.ScalarNode):
            return [literal(item) for item in items(node)]
        lists = self._planned(node.value, workflow, job)
        if lists == [None]:
            lists = fill(node.value, partial(self._lookup, workflow, job, {}, {"matrix": {}, "inputs": {}}))
        lists = [from_json(found) for found in lists]
        unique = {repr(entry): entry for found in lists if isinstance(found, list) for entry in found}
        return list(unique.values()) or [None]


def _inside(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = (
            {name.lower(): part for name, part in value.items()}.get(key.lower()) if isinstance(value, dict) else None
        )
    return value


def _matches(value: Any, pattern: Any) -> bool:
    """Whether an entry of `exclude` removes this. One that is computed may."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(_matches(value.get(key), part) for key, part in pattern.items())
    return pattern is None or bool(value == pattern)


def _with_included(rows: list[Row], include: list[Row]) -> Iterator[Row]:
    """An entry of `include` extends each row that it agrees with, and is a row of its own if there is none."""
    extended = [dict(row) for row in rows]
    for entry in include:
        agreeing = [index for index, row in enumerate(rows) if all(row.get(k, v) == v for k, v in entry.items())]
        for index in agreeing:
            extended[index] |= entry
        if not agreeing:
            yield entry
    yield from extended
