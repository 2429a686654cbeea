"""Explains one of a pack's workflows."""

from control_plane.model.given import input_slot
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Heading, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.decisions import cost_words, reason_lines
from control_plane.report.explain.evidence import shown
from control_plane.report.explain.run import Refusal, Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.summary.overview import group_table
from control_plane.report.what_if.search import Finding


def explain_workflow(run: Run, name: str) -> Answer:
    """Say whether the run's event starts a workflow, and what that then runs."""
    workflow = run.program.workflows[name]
    if workflow.on and run.facts.event not in workflow.on:
        return Answer(verdict=f"does not start on {run.facts.event}", summary=_description(run, name))
    own_run = _run_of(run, name)
    if isinstance(own_run, Refusal):
        return Answer(verdict="is refused", summary=[Line("Why", own_run.message), *_description(run, name)])

    inputs = []
    for key in workflow.inputs:
        inputs.append(f"{key.upper()}={shown(own_run.settings.values[input_slot(key)])}")
    description = _description(run, name, listed(inputs))
    if own_run.skip:
        summary = [*reason_lines(own_run, own_run.skip), *description]
        return Answer(verdict="skipped", summary=summary, suggestions=what_would_change(own_run, _goes_ahead, Focus()))

    summary = [Line("Cost", cost_words(own_run.evaluation.plan.cost)), *description]
    groups = group_table(own_run.evaluation)
    if not groups.rows:
        return Answer(verdict="has no work to do", summary=summary)
    return Answer(verdict="runs", summary=summary, details=[Heading("What runs"), groups])


def _description(run: Run, name: str, inputs: str = "") -> list[Line]:
    workflow = run.program.workflows[name]
    absent_groups = []
    if workflow.jobs is not None:
        absent_groups = [group for group in run.program.jobs if group not in workflow.jobs]
    return [
        Line("Starts on", listed(workflow.on)),
        Line("Inputs", inputs),
        Line("No job for", listed(absent_groups, 12)),
        Line("Defined", run.file_and_line(workflow.at)),
    ]


def _run_of(run: Run, name: str) -> Run | Refusal:
    """Plan the same event in the named workflow. Inputs given to another workflow give way to those that it sets."""
    inputs = dict(run.facts.inputs)
    if run.facts.workflow not in ("", name):
        for key in run.program.workflows[name].inputs:
            inputs.pop(key, None)
    return run.edited(workflow=name, inputs=inputs)


def _goes_ahead(evaluation: Evaluation) -> Finding:
    if evaluation.outline.policy.skip:
        return Finding("it is skipped")
    return Finding("it runs")
