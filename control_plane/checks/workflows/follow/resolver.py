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
from control_plane.actions.workflow_file import entries, scalar
from control_plane.checks.workflows.follow.library import Library, Workflow, needs_of, without_case
from control_plane.checks.workflows.follow.shapes import Kind, Shape, planner_outputs
from control_plane.checks.workflows.follow.written import keys_of, lone_expression
from control_plane.errors import unknown
from control_plane.gather.checkout.setup_steps import action_command, is_setup_step
from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS
from control_plane.pack.load import DEFAULT_PACK, load_rules
from control_plane.pack.read.folders import built_in_packs

_MAX_HOPS = 30
_OF_CHAIN = ("action", "matrix", "stages")  # Outputs of the Action.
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
        self._groups = list(rules.jobs)
        self._is_default_pack = rules.origin.folders[:1] == (built_in_packs() / DEFAULT_PACK,)

    def follow(self, expression: Expression | None, workflow: Workflow, job: str, hops: int = 0) -> Shape | None:
        """Resolve an expression, and pass over its mistakes. Those are reported where they are written."""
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
            return self._source(keys, workflow, job, hops)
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

    def _source(self, keys: list[str], workflow: Workflow, job: str, hops: int) -> Shape | None:
        match [key.lower() for key in keys]:
            case ["needs", other, *_] if job and other not in map(str.lower, needs_of(workflow.jobs[job])):
                raise Unknown(f"{keys[1]} is not in the `needs` of {job}, so this is always empty; add it")
            case ["needs" | "jobs", other, "outputs", _] if workflow.job_id(other):
                return self._job_output(workflow, workflow.job_id(other), keys[3], hops)
            case ["steps", _, "outputs", _] if job:
                return self._step_output(workflow, job, keys[1], keys[3])
            case ["inputs", name]:
                for caller, calling_job in workflow.callers:
                    passed = without_case(entries(caller.jobs[calling_job], "with")).get(name)
                    shape = self.follow(lone_expression(scalar(passed)), caller, calling_job, hops)
                    if shape:
                        return shape
        return None

    def _job_output(self, workflow: Workflow, job: str, name: str, hops: int) -> Shape | None:
        callee = self._library.callee(workflow, job)
        if callee:
            outputs = entries(callee.root, "on", "workflow_call", "outputs")
            declared = {key.lower(): scalar(node, "value") for key, node in outputs.items()}
        elif scalar(workflow.jobs[job], "uses"):
            return None
        else:
            declared = {key.lower(): scalar(node) for key, node in entries(workflow.jobs[job], "outputs").items()}
        if name.lower() not in declared:
            raise Unknown(f"the job {job} has an {unknown('output', name, declared)}")
        shape = self.follow(lone_expression(declared[name.lower()]), callee or workflow, "" if callee else job, hops)
        return _converted(shape, Kind.BOOLEAN, Kind.FLAG)  # An output is always text.

    def _step_output(self, workflow: Workflow, job: str, step_id: str, name: str) -> Shape | None:
        step = without_case({scalar(step, "id"): step for step in workflow.steps(job)}).get(step_id.lower())
        if step is None:
            raise Unknown(f"no step of {job} has the id {step_id}, so this is always empty")
        outputs = self._outputs_of(workflow, job, step)
        if outputs is None:
            # A script may hand a group's rows on under their own name.
            return (self._planner.fields or {}).get(name) if name.endswith("_matrix") else None
        shape = _field(outputs, name)
        uses_the_action = action_command(workflow.folder.checkout, workflow.jobs[job], step)
        if uses_the_action and name.lower() not in self._outputs_of_the_action:
            raise Unknown(f"the Action has a pack's own names only inside its `plan` output, so not {name}")
        return shape

    @cached_property
    def _outputs_of_the_action(self) -> set[str]:
        """Return the outputs that the Action declares and so passes on: its own, and those of the default pack."""
        outputs = self._planner if self._is_default_pack else planner_outputs(load_rules())
        return {name.lower() for name in (*RESERVED_OUTPUTS, *_OF_CHAIN, *(outputs.fields or ()))}

    def _outputs_of(self, workflow: Workflow, job: str, step: yaml.Node) -> Shape | None:
        """Return the outputs of a step that plans or chains, or None for any other step."""
        command = action_command(workflow.folder.checkout, workflow.jobs[job], step)
        chained = _CHAIN_COMMAND.search(scalar(step, "run"))
        group = chained[1] if chained else ""
        if command == "chain":
            group = scalar(step, "with", "job")
        if not group or "${{" in group:
            is_planner = is_setup_step(workflow.folder.checkout, workflow.jobs[job], step)
            return self._planner if is_planner else None
        if group not in self._groups:
            raise Unknown(f"that step chains an {unknown('job group', group, self._groups)}")

        provided = self._planner.fields or {}
        fields = {name: provided[name] for name in (group, f"{group}_matrix")}
        if command:
            fields |= {"action": provided[group], "matrix": provided[f"{group}_matrix"]}
        if "--by-stage" in scalar(step, "run") + scalar(step, "with", "args"):
            fields["stages"] = Shape(name="stages")
        return Shape(name="chain", fields=fields)


def _results(expression: Expression) -> list[Expression]:
    """Return the operands that can be the value of an expression, where that value is not false."""
    match expression:
        case Logical(operator="||", operands=operands):
            return [result for operand in operands for result in _results(operand)]
        case Logical(operands=operands):
            return _results(operands[-1])
    return [expression]


def _may_come_from_the_plan(expression: Expression) -> bool:
    return any(reference[0] in _FOLLOWED_CONTEXTS for reference in references(expression))


def _converted(shape: Shape | None, before: Kind, after: Kind) -> Shape | None:
    return replace(shape, kind=after) if shape and shape.kind is before else shape


def _field(shape: Shape | None, key: str) -> Shape | None:
    if shape is None or shape.fields is None:
        return None
    found = without_case(shape.fields).get(key.lower())
    if found is None:
        raise Unknown(f"{shape.name} never provides this: {unknown('name', key, shape.fields)}")
    return found
