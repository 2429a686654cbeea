"""Finds workflows that GitHub does not start, because a part is missing or its jobs do not fit together."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import yaml

from control_plane.actions.workflow_file import child, entries, needs_of, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.follow.workflow import nodes_in
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import unknown


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    workflow = checked.workflow
    if not entries(workflow.root):
        yield checked.finding(None, "it holds no workflow, and GitHub reports it as broken; remove or rename the file")
        return
    if not workflow.triggers():
        yield checked.finding(workflow.root, "it has no trigger, so GitHub never starts it; add `on`")
    if not workflow.jobs:
        yield checked.finding(workflow.root, "it has no job, so GitHub refuses it; add one under `jobs`")
    yield from _repeated_keys(checked)
    yield from _needs(checked)


def _repeated_keys(checked: CheckedWorkflow) -> Iterator[Finding]:
    for mapping in nodes_in(checked.workflow.root):
        if not isinstance(mapping, yaml.MappingNode):
            continue
        seen = set()
        for key, _ in mapping.value:
            if scalar(key) in seen:
                yield checked.finding(key, f"the key {scalar(key)} is given twice, which GitHub refuses; remove one")
            seen.add(scalar(key))


def _needs(checked: CheckedWorkflow) -> Iterator[Finding]:
    workflow = checked.workflow
    order: TopologicalSorter[str] = TopologicalSorter()
    for job, node in workflow.jobs.items():
        for needed in needs_of(node):
            if workflow.job_id(needed):
                order.add(job, workflow.job_id(needed))
            else:
                yield checked.finding(child(node, "needs"), f"{job} needs an {unknown('job', needed, workflow.jobs)}")
    try:
        order.prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        message = f"these jobs wait for each other: {' needs '.join(circle)}; remove one of these `needs`"
        yield checked.finding(child(workflow.jobs[circle[0]], "needs"), message)
