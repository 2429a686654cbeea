"""Explains one of the pack's workflows: whether the event starts it, and what it then runs."""

from control_plane.model.given import input_slot
from control_plane.report.document import Block, Heading
from control_plane.report.explain.evidence import shown
from control_plane.report.explain.jobs import cost_words, reason_lines
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.what_if import what_would_change
from control_plane.report.summary.overview import group_table


def explain_workflow(run: Run, name: str) -> Answer:
    workflow, event = run.program.workflows[name], run.facts.event
    lacking = [group for group in run.program.jobs if workflow.jobs is not None and group not in workflow.jobs]
    about = [
        ("Starts on", listed(list(workflow.on))),
        ("No job for", listed(lacking, 12)),
        ("Defined", run.place(workflow.at)),
    ]
    if workflow.on and event not in workflow.on:
        return Answer(verdict=f"does not start on {event}", summary=about)
    # The inputs of a run of another workflow are that workflow's own.
    is_other = run.facts.workflow not in ("", name)
    inputs = {key: value for key, value in run.facts.inputs.items() if not (is_other and key in workflow.inputs)}
    if isinstance(there := run.traced(workflow=name, inputs=inputs), str):
        return Answer(verdict="is refused", summary=[("Why", there), *about])
    values = (f"{key.upper()}={shown(there.settings.values[input_slot(key)])}" for key in workflow.inputs)
    about.insert(1, ("Inputs", listed(list(values))))
    if skip := there.evaluation.outline.policy.skip:
        changes = what_would_change(
            there, lambda e: ("it is skipped" if e.outline.policy.skip else "it runs", ""), Focus()
        )
        return Answer(verdict="skipped", summary=[*reason_lines(there, skip), *about], changes=changes)
    groups = group_table(there.evaluation)
    details: list[Block] = [Heading("What runs"), groups] if groups.rows else []
    summary = [("Cost", cost_words(there.evaluation.plan.cost)), *about]
    return Answer(
        verdict="runs" if groups.rows else "has no work to do", summary=summary, changes=None, details=details
    )
