"""Finds references to a job or a step that is not there. GitHub reads those as empty, so a step may never run."""

from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.actions.expressions import (
    ANY_KEY,
    Comparison,
    Expression,
    Logical,
    Reference,
    Text,
    as_template,
    pieces,
    reference_of,
    references,
)
from control_plane.errors import unknown
from control_plane.workflow.generate.jobs.guards import chain_id, has_chain, has_ordered_stages
from control_plane.workflow.generate.parts import SETUP, WorkflowSpec
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.written import (
    expressions_outside_steps,
    step_condition,
    step_values,
    written_steps,
)


@dataclass(frozen=True, kw_only=True)
class _InView:
    """The ids, in lower case, that an expression can find under `needs` and under `steps`."""

    needs: set[str]
    steps: set[str]

    def fault_of(self, reference: Reference) -> str:
        """Return a sentence that says why the reference finds nothing, or empty text if it may find something."""
        match reference:
            case ("needs", job, *_) if job not in (ANY_KEY, *self.needs):
                return f"It reads needs.{job}, but does not wait for that job. Add it to `needs`, or correct the name."
            case ("steps", step, *_) if step not in (ANY_KEY, *self.steps):
                return f"It reads steps.{step}, which no earlier step is: {unknown('id', step, sorted(self.steps))}"
        return ""


def dangling_references(spec: WorkflowSpec, group: str) -> Iterator[Problem]:
    """Yield a problem for each such reference, and for each `if` that is text and so always true."""
    job = spec.job_with_shared_keys(group)
    in_view = _InView(needs=_needs(spec, group), steps=set())
    for expression in expressions_outside_steps(job):
        yield from _dangling(expression, in_view, stops_a_step=False)

    for step in written_steps(job):
        for condition in step_condition(step):
            yield from _dangling(condition, in_view, stops_a_step=_is_never_true(condition, in_view))
        for expression in step_values(step):
            yield from _dangling(expression, in_view, stops_a_step=False)
        if len(pieces(as_template(str(step.get("if", ""))))) > 1:
            yield doubt(f"The `if` {step['if']!r} is text, which is always true. Put all of it inside one ${{{{ }}}}.")
        if "id" in step:
            in_view.steps.add(step["id"].lower())


def _needs(spec: WorkflowSpec, group: str) -> set[str]:
    """Return the jobs that the group waits for, in this workflow or in another of the pack."""
    program = spec.program
    job = program.jobs[group]
    needs = {SETUP}
    if has_chain(program, job):
        needs.add(chain_id(group))
    if not has_ordered_stages(program, job):  # The job of a stage waits for its producers only through `chain`.
        needs.update(spec.producers.edges[group], job.after)
        needs.update(program.artifacts[name].producer for name in job.consumed.values())
    return {name.lower() for name in needs}


def _dangling(expression: Expression, in_view: _InView, *, stops_a_step: bool) -> Iterator[Problem]:
    for reference in references(expression):
        message = in_view.fault_of(reference)
        if message:
            yield Problem(message, is_sure=stops_a_step)


def _is_never_true(condition: Expression, in_view: _InView) -> bool:
    """Tell whether the condition asks for a value from a reference that finds nothing."""
    match condition:
        case Logical(operator="&&", operands=operands):
            return any(_is_never_true(operand, in_view) for operand in operands)
        case Logical(operands=operands):
            return all(_is_never_true(operand, in_view) for operand in operands)
        case Comparison(operator="==", left=read, right=Text(value=wanted)):
            return wanted not in ("", "0") and _is_never_true(read, in_view)  # To GitHub, nothing equals these two.
    return bool(in_view.fault_of(reference_of(condition)))
