"""Which of a pack's workflows a dry run stands for."""

import os
from pathlib import Path

from control_plane.errors import InputError, nearest, unknown
from control_plane.model.facts import DIFF_EVENTS, RunFacts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.planning.settings import caller_of


def started_workflows(program: Program, facts: RunFacts) -> list[str]:
    """Those that the event starts. There are none if the facts are those of one particular run."""
    # Inputs of a schedule or a dispatch come from one workflow, which may be one that the pack does not describe.
    if facts.workflow or (facts.inputs and facts.event not in DIFF_EVENTS) or caller_of(program, facts):
        return []
    return [name for name, workflow in program.workflows.items() if facts.event in workflow.on]


def workflow_notes(program: Program, facts: RunFacts) -> list[str]:
    """Why the plan of a dry run that names a workflow may not be what that workflow does."""
    if not facts.workflow or not program.workflows:
        return []
    if (own := program.workflows.get(facts.workflow)) is None:
        return [f"the rules do not describe {facts.workflow}, so this plan has every job group and none of its inputs"]
    if own.on and facts.event not in own.on and "workflow_call" not in own.on:
        return [f"{facts.event} does not start {facts.workflow}, which runs on {', '.join(own.on)}; give --event"]
    return []


def check_workflow(name: str, program: Program, root: Path) -> None:
    """A mistyped name would quietly give the plan of no workflow."""
    name = name.strip().replace("\\", "/").rpartition("/")[2]
    described, called = program.workflows, program.paths.known_workflows
    folder = root / WORKFLOW_FOLDER
    present = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    if described and name not in (*described, *called, *present):
        near = nearest(name, [*described, *present, *called])
        raise InputError(f"--workflow: {unknown('workflow', name, [*described, near])}")
