"""Finds calls of reusable workflows that GitHub would refuse."""

from collections.abc import Iterator

from control_plane.actions.workflow_file import child, entries, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.declared import Declared
from control_plane.checks.workflows.follow.workflow import Folder
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import unknown


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    for job in checked.workflow.jobs:
        folder = checked.library.called_folder(checked.workflow, job)
        if folder is not None:
            yield from _check_call(checked, job, folder)


def _check_call(checked: CheckedWorkflow, job: str, folder: Folder) -> Iterator[Finding]:
    call = checked.workflow.jobs[job]
    uses = child(call, "uses")
    callee = checked.library.callee(checked.workflow, job)
    if callee is None:
        file = scalar(uses).partition("@")[0].rpartition("/")[2]
        yield checked.finding(uses, f"it calls an {unknown('workflow', file, folder.workflows)}")
        return
    name = callee.name_seen_from(checked.workflow)
    if "workflow_call" not in callee.triggers():
        yield checked.finding(uses, f"{name} has no workflow_call trigger; add one")
        return
    if callee in checked.workflow.with_callers():
        yield checked.finding(uses, f"the call of {name} leads back to this workflow; remove one call of the circle")

    passed = {"with": Declared(owner=name, noun="input", keys=callee.inputs("workflow_call"))}
    if scalar(call, "secrets") != "inherit":
        secrets = entries(callee.root, "on", "workflow_call", "secrets")
        passed["secrets"] = Declared(owner=name, noun="secret", keys=secrets)
    for section, declared in passed.items():
        given = entries(call, section)
        for key, message in declared.undeclared(given).items():
            yield checked.finding(given[key], message)
        for message in declared.left_out(given):
            yield checked.finding(uses, message)
