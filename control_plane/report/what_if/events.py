"""Lists the other runs that the same change could have, for when no edit of this one makes a difference."""

from collections.abc import Iterator

from control_plane.planning.planner import Evaluation
from control_plane.report.what_if.edits import Edit, Effort

_COMMON_EVENTS = ("pull_request", "push", "schedule", "workflow_dispatch")


def event_edits(evaluation: Evaluation) -> Iterator[Edit]:
    """Yield an edit for each other workflow that the event starts, and each other event that starts this workflow."""
    facts = evaluation.facts
    workflows = evaluation.program.workflows
    if facts.workflow:
        for name, workflow in workflows.items():
            if name != facts.workflow and facts.event in workflow.on:
                yield Edit(words=f"look at the workflow {name}", effort=Effort.EVENT, new_facts={"workflow": name})

    running_workflow = workflows.get(facts.workflow)
    for event in _COMMON_EVENTS:
        starts_it = running_workflow is None or event in running_workflow.on
        if starts_it and event != facts.event:
            yield Edit(words=f"run on {event}", effort=Effort.EVENT, new_facts={"event": event, "labels": []})
