"""Finds a job group's keys that only a generated workflow would use, where none runs the group."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.model.program import Program
from control_plane.pack.compile.steps import WAYS


def check(pack: CheckedPack) -> Iterator[Finding]:
    for group, job in pack.program.jobs.items():
        cause = _why_not_generated(pack.program, group)
        for key in job.steps:
            at = job.at.child(key)
            if cause and pack.own.has(at):
                yield pack.warning(at, f"`{key}` has no effect, because {cause}; say it in the workflow, or remove it")


def _why_not_generated(program: Program, group: str) -> str:
    homes = [workflow for workflow in program.workflows.values() if workflow.has_group(group)]
    if homes and all(workflow.is_adopted for workflow in homes):
        return f"the job of {group} is in an adopted workflow"
    if not any(way in program.jobs[group].steps for way in WAYS):
        return f"{group} has no `run`, `steps` or `uses` to generate a job from"
    return ""
