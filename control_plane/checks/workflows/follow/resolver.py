"""Follows an expression through job outputs, reusable workflows and `fromJSON` to a part of the plan."""

import re
from dataclasses import replace
from functools import cached_property

import yaml

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Expression,
    Index,
    Logical,
    Null,
    Text,
    references,
)
from control_plane.actions.workflow_file import entries, needs_of, scalar
from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.follow.shapes import Kind, Shape, planner_outputs
from control_plane.checks.workflows.follow.workflow import Workflow, without_case
from control_plane.checks.workflows.follow.written import keys_of, lone_expression
from control_plane.errors import unknown
from control_plane.gather.checkout.setup_steps import action_command, is_setup_step
from control_plane.gather.rules import load_rules
from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS
from control_plane.pack.load import DEFAULT_PACK
from control_plane.pack.read.folders import built_in_packs

_MAX_HOPS = 30
_CHAIN_OUTPUTS = ("action", "matrix", "stages")  # The Action sets these when it runs `chain`.
_FOLLOWED_CONTEXTS = ("needs", "steps", "inputs", "jobs", "matrix")
_EMPTY_FALLBACKS = (
    Null(),
    Boolean(value=False),
    *(Text(value=text) for text in ("", "[]", "{}", "null", "false", "skip")),
)
_CHAIN_COMMAND = re.compile(r"control-plane\s+chain\b[^|;&]*?--job[ =]['\"]?([\w-]+)")


class Unknown(Exception):
    """An expression names something that does not exist."""


class Resolver:
    """Says which part of the plan an expression stands for. A `job` of "" means the workflow's own outputs."""

    def __init__(self, rules: Program, library: Library) -> None:
        self._library = library
        self._planner = planner_outputs(rules)
        self._provided = self._planner.fields or {}
        self._groups = list(rules.jobs)
        self._is_default_pack = rules.origin.folders[:1] == (built_in_packs() / DEFAULT_PACK,)

    def follow(self, expression: Expression | None, workflow: Workflow, job: str, hops: int = 0) -> Shape | None:
        """Resolve an expression, but return None if it has a mistake. That is reported where it is written."""
        if expression is None or hops > _MAX_HOPS:
            return None
        try:
            return self.resolve(expression, workflow, job, hops + 1)
        except Unknown:
            return None

    def resolve(self, expression: Expression, workflow: Workflow, job: str, hops: int = 0) -> Shape | None:
        """Return the expression's shape, or None if it does not come from the planner or cannot be followed."""
        keys = keys_of(expression)
        if keys:
            return self._resolve_reference(keys, workflow, job, hops)
        match expression:
            case Index(owner=owner, key=Text(value=key)):
                return _field(self.resolve(owner, workflow, job, hops), key)
            case Call(function="fromjson", arguments=(argument,)):
                return _converted(self.resolve(argument, workflow, job, hops), Kind.FLAG, Kind.BOOLEAN)
            case Call(function="tojson", arguments=(argument,)):
                return _converted(self.resolve(argument, workflow, job, hops), Kind.BOOLEAN, Kind.FLAG)
            case Logical():
                return self._one_of(_results(expression), workflow, job, hops)
        return None

    def _one_of(self, results: list[Expression], workflow: Workflow, job: str, hops: int) -> Shape | None:
        """Resolve the only one of several alternatives that may come from the plan."""
        sources = [result for result in results if _may_come_from_the_plan(result)]
        if len(sources) != 1:
            return None
        shape = self.resolve(sources[0], workflow, job, hops)
        if shape and any(result not in (*sources, *_EMPTY_FALLBACKS) for result in results):
            return replace(shape, proves=frozenset())  # Another alternative can make it true.
        return shape

    def _resolve_reference(self, keys: list[str], workflow: Workflow, job: str, hops: int) -> Shape | None:
        """Resolve a plain reference to an input, or to an output of a job or a step."""
        match [key.lower() for key in keys]:
            case ["needs", other, *_] if job and other not in map(str.lower, needs_of(workflow.jobs[job])):
                raise Unknown(f"{keys[1]} is not in the `needs` of {job}, so this is always empty; add it")
            case ["needs" | "jobs", other, "outputs", _] if workflow.job_id(other):
                return self._job_output(workflow, workflow.job_id(other), keys[3], hops)
            case ["steps", _, "outputs", _] if job:
                return self._step_output(workflow, job, keys[1], keys[3])
            case ["inputs", name]:
                return self._input(workflow, name, hops)
        return None

    def _input(self, workflow: Workflow, name: str, hops: int) -> Shape | None:
        """Return the part of the plan that some caller passes as an input."""
        for caller in workflow.callers:
            expression = lone_expression(scalar(caller.passed_inputs().get(name)))
            shape = self.follow(expression, caller.workflow, caller.job, hops)
            if shape:
                return shape
        return None

    def _job_output(self, workflow: Workflow, job: str, name: str, hops: int) -> Shape | None:
        callee = self._library.callee(workflow, job)
        if callee:
            outputs = entries(callee.root, "on", "workflow_call", "outputs")
            declared = {key: scalar(node, "value") for key, node in outputs.items()}
            shape = self.follow(_declared_output(job, name, declared), callee, "", hops)
        elif scalar(workflow.jobs[job], "uses"):
            return None
        else:
            outputs = entries(workflow.jobs[job], "outputs")
            declared = {key: scalar(node) for key, node in outputs.items()}
            shape = self.follow(_declared_output(job, name, declared), workflow, job, hops)
        return _converted(shape, Kind.BOOLEAN, Kind.FLAG)  # An output is always text.

    def _step_output(self, workflow: Workflow, job: str, step_id: str, name: str) -> Shape | None:
        steps = {scalar(step, "id").lower(): step for step in workflow.steps(job)}
        step = steps.get(step_id.lower())
        if step is None:
            raise Unknown(f"no step of {job} has the id {step_id}, so this is always empty")
        outputs = self._outputs_of(workflow, job, step)
        if outputs is None:
            if name.endswith("_matrix"):
                return self._provided.get(name)  # A script may hand a group's rows on under their own name.
            return None
        shape = _field(outputs, name)
        uses_the_action = action_command(workflow.folder.checkout, workflow.jobs[job], step)
        if uses_the_action and name.lower() not in self._outputs_of_the_action:
            raise Unknown(f"the Action has a pack's own names only inside its `plan` output, so not {name}")
        return shape

    @cached_property
    def _outputs_of_the_action(self) -> set[str]:
        """Return the outputs that the Action declares and so passes on: its own, and those of the default pack."""
        of_default_pack = self._provided
        if not self._is_default_pack:
            of_default_pack = planner_outputs(load_rules()).fields or {}
        return {name.lower() for name in (*RESERVED_OUTPUTS, *_CHAIN_OUTPUTS, *of_default_pack)}

    def _outputs_of(self, workflow: Workflow, job: str, step: yaml.Node) -> Shape | None:
        """Return the outputs of a step that plans or chains, or None for any other step."""
        command = action_command(workflow.folder.checkout, workflow.jobs[job], step)
        group = _chained_group(step, command)
        if group and "${{" not in group:
            return self._outputs_of_chain(step, group, uses_the_action=bool(command))
        if is_setup_step(workflow.folder.checkout, workflow.jobs[job], step):
            return self._planner
        return None

    def _outputs_of_chain(self, step: yaml.Node, group: str, *, uses_the_action: bool) -> Shape:
        if group not in self._groups:
            raise Unknown(f"that step chains an {unknown('job group', group, self._groups)}")
        action = self._provided[group]
        matrix = self._provided[f"{group}_matrix"]
        fields = {group: action, f"{group}_matrix": matrix}
        if uses_the_action:
            fields["action"] = action
            fields["matrix"] = matrix
        arguments = scalar(step, "run") + scalar(step, "with", "args")
        if "--by-stage" in arguments:
            fields["stages"] = Shape(name="stages")
        return Shape(name="chain", fields=fields)


def _chained_group(step: yaml.Node, command_of_action: str) -> str:
    """Return the job group for which a step runs `chain`, through the Action or in a script, or empty text."""
    if command_of_action == "chain":
        return scalar(step, "with", "job")
    command = _CHAIN_COMMAND.search(scalar(step, "run"))
    return command[1] if command else ""


def _declared_output(job: str, name: str, declared: dict[str, str]) -> Expression | None:
    """Return the expression that gives one of a job's outputs, if its text is only that."""
    texts = without_case(declared)
    if name.lower() not in texts:
        raise Unknown(f"the job {job} has an {unknown('output', name, texts)}")
    return lone_expression(texts[name.lower()])


def _results(expression: Expression) -> list[Expression]:
    """Return the operands that can be the value of an expression, where that value is not false."""
    match expression:
        case Logical(operator="||", operands=operands):
            results = []
            for operand in operands:
                results += _results(operand)
            return results
        case Logical(operands=operands):
            return _results(operands[-1])
    return [expression]


def _may_come_from_the_plan(expression: Expression) -> bool:
    return any(reference[0] in _FOLLOWED_CONTEXTS for reference in references(expression))


def _converted(shape: Shape | None, before: Kind, after: Kind) -> Shape | None:
    """Give a shape of the kind `before` the kind `after`. Return any other as it is."""
    if shape and shape.kind is before:
        return replace(shape, kind=after)
    return shape


def _field(shape: Shape | None, key: str) -> Shape | None:
    """Return the shape of an object's member. Raise Unknown if its members are known and this is none of them."""
    if shape is None or shape.fields is None:
        return None
    found = without_case(shape.fields).get(key.lower())
    if found is None:
        raise Unknown(f"{shape.name} never provides this: {unknown('name', key, shape.fields)}")
    return found
