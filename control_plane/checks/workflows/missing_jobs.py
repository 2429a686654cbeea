"""Finds job groups that a workflow has in the pack, and that none of its jobs runs."""

from collections.abc import Iterator

from control_plane.actions.workflow_file import child
from control_plane.checks.findings import Finding, Severity
from control_plane.checks.workflows.subject import CheckedWorkflow


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    name = checked.workflow.path.name
    if name not in checked.rules.workflows:
        return
    for group in checked.rules.groups_needing_a_job(name):
        if group not in checked.workflow.jobs:
            outcome = "the gate fails" if checked.rules.jobs[group].is_required else "its work is lost"
            message = (
                f"nothing runs {group}, so {outcome} whenever it is planned; add a job of that name, "
                f'or add "!{group}" to this workflow\'s `jobs` in the pack'
            )
            yield checked.finding(child(checked.workflow.root, "jobs"), message, Severity.WARNING)
