"""Follows a job's reads of `needs` back to the planner's own outputs, through whatever the setup job calls them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from control_plane.actions.expressions import (
    ANY_KEY,
    Call,
    Expression,
    Index,
    Logical,
    Reference,
    Text,
    children,
    expressions_in,
    reference_of,
    sole_expression,
)
from control_plane.actions.workflow_file import called_file, child, entries, scalar, steps_of
from control_plane.gather.checkout.event_reads import expressions_of
from control_plane.gather.checkout.group_jobs import WorkflowJobs, commands_of, runs_gate_or_wait
from control_plane.gather.checkout.setup_steps import action_command, is_setup_step
from control_plane.gather.checkout.workflows import read_workflow

MAX_CALL_DEPTH = 10  # GitHub's own limit.


@dataclass(frozen=True, kw_only=True)
class PlanRead:
    """One use of what a helper job hands on. Names are in lower case."""

    written: str  # As the job has it, for messages.
    output: str  # The planner's own output, or ANY_KEY for all of them. Empty if the value comes from elsewhere.
    keys: Reference = ()  # Those that are taken from it, if it is parsed as JSON.

    @property
    def group(self) -> str:
        """Return the job group whose decision is read from the plan, ANY_KEY if it may be any, or else empty text."""
        if self.output == ANY_KEY:
            return ANY_KEY
        if self.output != "plan":
            return ""
        section, group = (*self.keys, ANY_KEY, ANY_KEY)[:2]
        if section == ANY_KEY:
            return ANY_KEY
        return group if section == "jobs" else ""


def plan_reads(root: Path, jobs: WorkflowJobs, parts: Iterable[tuple[str, yaml.Node]]) -> Iterator[PlanRead]:
    """Yield what some keys and values of a job take from the setup job and other helpers. Raise ExpressionError."""
    helpers = {name.lower(): name for name in jobs.helpers}
    for key, node in parts:
        for expression in expressions_of(node, key):
            for reference, keys in _reads_in(expression):
                if reference[0] == "needs":
                    yield from _resolve(root, jobs, helpers, reference, keys)


def reads_by_other_steps(root: Path, jobs: WorkflowJobs, helper: str) -> Iterator[PlanRead]:
    """Yield what a helper job does with the plan besides serving it. Raise ExpressionError."""
    job = jobs.nodes[helper]
    # If `chain` is skipped, so is its group's job, which then proves nothing. Any other helper may have work too.
    if "chain" not in commands_of(root, job):
        yield from plan_reads(root, jobs, [(key, node) for key, node in entries(job).items() if key == "if"])

    called = called_file(scalar(job, "uses"))
    inner_jobs = list(entries(read_workflow(root, called), "jobs").values()) if called else [job]
    for inner in inner_jobs:
        if called and child(inner, "needs") and not _own_step_ids(root, inner):
            yield PlanRead(written=called, output=ANY_KEY)  # It follows the planner inside the called workflow.
        for step in steps_of(inner):
            if not _is_own_step(root, inner, step):
                yield from _reads_of_step(root, jobs, inner, step)


def _reads_of_step(root: Path, jobs: WorkflowJobs, job: yaml.Node, step: yaml.Node) -> Iterator[PlanRead]:
    group_of = {name.lower(): group.lower() for name, group in jobs.group_of.items()}
    helpers = {name.lower(): name for name in jobs.helpers}
    for expression in expressions_of(step):
        for reference, keys in _reads_in(expression):
            written = ".".join((*reference, *keys))
            context, name, _, output = (*reference, ANY_KEY, ANY_KEY, ANY_KEY)[:4]
            if context == "steps" and name in _own_step_ids(root, job) and reference[2:3] == ("outputs",):
                yield PlanRead(written=written, output=output, keys=keys)
            elif context == "needs" and name in group_of:
                yield PlanRead(written=written, output=group_of[name])
            elif context == "needs" and name in helpers:  # The whole of `needs` is what the gate itself is given.
                yield from _resolve(root, jobs, helpers, reference, keys)


def _resolve(
    root: Path, jobs: WorkflowJobs, helpers: dict[str, str], reference: Reference, keys: Reference
) -> Iterator[PlanRead]:
    written = ".".join((*reference, *keys))
    _, need, kind, output = (*reference, ANY_KEY, ANY_KEY, ANY_KEY)[:4]
    if kind == "result" or (need != ANY_KEY and need not in helpers):
        return  # What a producer hands on is covered by that one's key.
    if ANY_KEY in (need, output):
        yield PlanRead(written=written, output=ANY_KEY)
        return

    helper = helpers[need]
    for source, own_keys in _sources(root, jobs.nodes[helper], output, keys, depth=0):
        if helper in jobs.setups or not source:
            yield PlanRead(written=written, output=source, keys=own_keys)
        else:  # `chain` gives one group's action and rows, with what its producers reported.
            groups = [scalar(step, "with", "job").lower() for step in steps_of(jobs.nodes[helper])]
            yield from (PlanRead(written=written, output=group) for group in groups if group)


def _sources(root: Path, job: yaml.Node, output: str, keys: Reference, depth: int) -> Iterator[tuple[str, Reference]]:
    """Yield the outputs of control-plane's steps that a job's output is made from. Any other source is empty text."""
    called = called_file(scalar(job, "uses"))
    callee = read_workflow(root, called) if called and depth < MAX_CALL_DEPTH else None
    if callee:
        definition = scalar(_lowered(entries(callee, "on", "workflow_call", "outputs")).get(output), "value")
    else:
        definition = scalar(_lowered(entries(job, "outputs")).get(output))

    whole = sole_expression(definition)
    is_passed_on = bool(whole and _passed_on(whole))
    inner_jobs = _lowered(entries(callee, "jobs"))
    for expression in expressions_in(definition):
        for reference, own_keys in _reads_in(expression):
            context, name, kind, inner_output = (*reference, ANY_KEY, ANY_KEY, ANY_KEY)[:4]
            taken = keys if is_passed_on else own_keys
            if context == "jobs" and kind == "outputs" and name in inner_jobs:
                yield from _sources(root, inner_jobs[name], inner_output, taken, depth + 1)
            elif context == "steps" and kind == "outputs" and name in _own_step_ids(root, job):
                yield inner_output, taken
            else:
                yield "", ()


def _own_step_ids(root: Path, job: yaml.Node) -> set[str]:
    return {scalar(step, "id").lower() for step in steps_of(job) if _is_own_step(root, job, step)}


def _is_own_step(root: Path, job: yaml.Node, step: yaml.Node) -> bool:
    return is_setup_step(root, job, step) or bool(action_command(root, job, step)) or runs_gate_or_wait(step)


def _passed_on(expression: Expression | None = None) -> Reference:
    """Return what an expression names, if it is only that, or that with a fixed default such as `|| '{}'`."""
    if isinstance(expression, Logical) and expression.operator == "||":
        first, *others = expression.operands
        return reference_of(first) if all(isinstance(other, Text) for other in others) else ()
    return reference_of(expression) if expression else ()


def _lowered(table: dict[str, yaml.Node]) -> dict[str, yaml.Node]:
    return {name.lower(): node for name, node in table.items()}


def _reads_in(expression: Expression) -> Iterator[tuple[Reference, Reference]]:
    """Yield each read of a context. If the value is parsed as JSON, also give the keys that are taken from that."""
    owner = expression
    keys: Reference = ()
    while isinstance(owner, Index):
        keys = (owner.key.value.lower() if isinstance(owner.key, Text) else ANY_KEY, *keys)
        if owner.key:
            yield from _reads_in(owner.key)
        owner = owner.owner

    if reference_of(expression):
        yield reference_of(expression), ()
    elif isinstance(owner, Call) and owner.function == "fromjson" and _passed_on(*owner.arguments[:1]):
        yield _passed_on(owner.arguments[0]), keys
    else:
        for inner in children(owner):
            yield from _reads_in(inner)
