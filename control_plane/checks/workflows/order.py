"""Finds jobs that do not wait as the pack's `after` and `required` say."""

from collections.abc import Iterator

from control_plane.actions.expressions import as_template
from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.findings import Finding, Severity
from control_plane.checks.workflows.follow.written import lone_expression
from control_plane.checks.workflows.guards import is_skipped_with
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import InputError
from control_plane.gather.checkout.group_jobs import WorkflowJobs, commands_of


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    groups = checked.rules.jobs
    if checked.rules.has_adopted(checked.workflow.path.name):
        return  # There, the file says how jobs wait, and the pack follows it.
    if all(job.is_required and not job.after for job in groups.values()):
        return
    root = checked.workflow.folder.checkout.resolve()
    try:
        jobs = WorkflowJobs(checked.rules, root, checked.workflow.root)
    except InputError:
        return  # Other checks report a called workflow that cannot be read.
    if not jobs.setups:
        return

    for name, node in jobs.nodes.items():
        if name in jobs.group_of:
            yield from _broken_waits(checked, jobs, name)
        elif "gate" in commands_of(root, node):
            yield from _needless_waits(checked, jobs, name)


def _broken_waits(checked: CheckedWorkflow, jobs: WorkflowJobs, name: str) -> Iterator[Finding]:
    """Report a job that does not wait for a group in its `after`, or that is skipped with one."""
    group = jobs.group_of[name]
    node = jobs.nodes[name]
    condition = lone_expression(as_template(scalar(node, "if")))
    awaited = jobs.needs.closure([name])
    producers = checked.rules.producers().edges[group]
    for earlier in checked.rules.jobs[group].after:
        for found in jobs.by_group[earlier]:
            if found.id not in awaited:
                message = f"{group} is to run after {earlier}, but {name} does not wait; add {found.id} to its `needs`"
                yield checked.finding(child(node, "needs") or node, message)
            elif earlier not in producers and is_skipped_with(found.id, condition):
                cause = f"if the plan runs {group} without {earlier}, GitHub skips {name}"
                fix = f"start its `if` with `!cancelled()`, and accept that {found.id} is skipped"
                yield checked.finding(child(node, "if") or node, f"{cause}; {fix}", Severity.WARNING)


def _needless_waits(checked: CheckedWorkflow, jobs: WorkflowJobs, gate: str) -> Iterator[Finding]:
    """Warn of each job that the gate needs although its group is not required."""
    for need in jobs.needs.edges[gate]:
        group = jobs.group_of.get(need)
        if group and not checked.rules.jobs[group].is_required:
            message = f"{group} is not required, but {gate} waits for it; take {need} out of its `needs`"
            yield checked.finding(child(jobs.nodes[gate], "needs"), message, Severity.WARNING)
