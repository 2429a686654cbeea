"""Finds references to a job, output or step that is not there. GitHub reads those as empty, so a step may not run."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from control_plane.actions.expressions import (
    ANY_KEY,
    Comparison,
    Expression,
    Logical,
    Reference,
    Text,
    as_template,
    expressions_inside,
    pieces,
    reference_of,
    references,
)
from control_plane.errors import suggestion, unknown
from control_plane.workflow.generate.jobs.body import reports_by_leg
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.guards import chain_id, has_chain, has_ordered_stages
from control_plane.workflow.generate.parts import PLAN, SETUP, SETUP_OUTPUTS, WorkflowSpec, may_be_prebuilt
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.written import (
    expressions_outside_steps,
    job_expressions,
    read_after_steps,
    step_condition,
    step_values,
    written_steps,
)


@dataclass(frozen=True, kw_only=True)
class _InView:
    """The ids, in lower case, that an expression can find under `needs`, `steps` and `job.services`."""

    needs: Mapping[str, Collection[str] | None]  # Each with its outputs, or None if those are not known.
    steps: set[str]
    services: list[str]

    def fault_of(self, reference: Reference) -> str:
        """Return a sentence that says why the reference finds nothing, or empty text if it may find something."""
        match reference:
            case ("needs", job, *_) if job not in (ANY_KEY, *self.needs):
                return f"It reads needs.{job}, but does not wait for that job. Add it to `needs`, or correct the name."
            case ("needs", job, "outputs", output, *_) if job != ANY_KEY:
                return _fault_of_output(job, output, self.needs[job])
            case ("steps", step, *_) if step not in (ANY_KEY, *self.steps):
                return f"It reads steps.{step}, which no earlier step is: {unknown('id', step, sorted(self.steps))}"
            case ("job", "services", service, *_) if service not in (ANY_KEY, *self.services):
                return f"It reads job.services.{service}: {unknown('service', service, self.services)}"
        return ""


def _fault_of_output(job: str, output: str, declared: Collection[str] | None) -> str:
    if declared is None or output in (ANY_KEY, *map(str.lower, declared)):
        return ""
    start = f"It reads needs.{job}.outputs.{output}, which {job} does not declare"
    if job == SETUP:
        return f"{start}. Read an output of the pack as {PLAN}.outputs.{output}."
    fix = (
        f'Give {job} outputs.{output} = "${{{{ steps.ID.outputs.{output} }}}}", or declare it in the workflow it calls.'
    )
    return f"{start}{suggestion(output, declared) or '.'} {fix}"


def dangling_references(spec: WorkflowSpec, group: str, callees: Callees) -> Iterator[Problem]:
    """Yield a problem for each such reference, and for each `if` that is text and so always true."""
    job = spec.job_with_shared_keys(group)
    services = [name.lower() for name in job.steps.get("services", ())]
    in_view = _InView(needs=_needs(spec, group, callees), steps=set(), services=services)
    filled_last = list(expressions_inside(read_after_steps(job)))
    for expression in expressions_outside_steps(job):
        if expression not in filled_last:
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

    for expression in filled_last:
        yield from _dangling(expression, in_view, stops_a_step=False)
    yield from _outputs_that_may_be_missing(spec, group)


def _outputs_that_may_be_missing(spec: WorkflowSpec, group: str) -> Iterator[Problem]:
    """Find reads of the outputs of a group that the reader may run without, unless it tests for that."""
    job = spec.job_with_shared_keys(group)
    read = {reference[:3] for expression in job_expressions(job) for reference in references(expression)}
    for source in job.output_sources:
        need = ("needs", source.lower())
        is_unguarded = (*need, "outputs") in read and (*need, "result") not in read
        absence = _absence_of(spec, group, source)
        if is_unguarded and absence:
            yield doubt(
                f"It reads the outputs of {source}, which are empty in a run where that {absence}. "
                f"Say what is to happen then, with a test of needs.{source}.result."
            )


def _absence_of(spec: WorkflowSpec, group: str, source: str) -> str:
    """Say how a group can run although one that it waits for has not passed, or return empty text if it cannot."""
    if may_be_prebuilt(spec.program.jobs[source]):
        return "is prebuilt"
    if source not in spec.producers.edges[group]:
        return "does not run or pass, since it is in `after` and not in `needs`"
    if source in spec.program.jobs[group].optional_needs:
        return "has no rows"
    return ""


def _needs(spec: WorkflowSpec, group: str, callees: Callees) -> dict[str, Collection[str] | None]:
    """Return the jobs that the group waits for, in this workflow or in another of the pack, with their outputs."""
    program = spec.program
    job = program.jobs[group]
    needs: dict[str, Collection[str] | None] = {SETUP: SETUP_OUTPUTS}
    if has_ordered_stages(program, job):  # The job of a stage waits for its producers only through `chain`.
        return needs | {chain_id(group).lower(): ["stages"]}
    if has_chain(program, job):
        needs[chain_id(group).lower()] = ["matrix"]
    makers = [program.artifacts[name].producer for name in job.consumed.values()]
    for other in (*spec.producers.edges[group], *job.after, *makers):
        needs[other.lower()] = _outputs_of(spec, other, callees)
    return needs


def _outputs_of(spec: WorkflowSpec, group: str, callees: Callees) -> Collection[str] | None:
    """Return the outputs that a group's job has, or None if it is of another workflow or calls one that is not here."""
    steps = spec.program.jobs[group].steps
    if group not in spec.groups:
        return None
    if "uses" in steps:
        callee = callees.find(steps["uses"])
        return callee.declared("outputs") if callee else None
    if reports_by_leg(spec, group):
        return list(steps.get("outputs", ()))
    return [*steps.get("outputs", ()), *spec.reported_outputs[group]]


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
