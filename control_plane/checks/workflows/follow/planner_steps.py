"""Finds the steps that run the planner, and the inputs that they give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.workflows.follow.library import Workflow
from control_plane.model.program import Program

_ACTION_NAME = "control-plane"


@dataclass(frozen=True, kw_only=True)
class PlannerStep:
    job: str
    node: yaml.Node
    env: Mapping[str, yaml.Node]
    fixed_inputs: Mapping[str, str]
    varying_inputs: tuple[str, ...]  # Those that it sets from expressions.


def action_command(workflow: Workflow, step: yaml.Node) -> str:
    """Return the command that a step runs through the Action, or empty text if it does not use the Action."""
    if not _uses_the_action(workflow, step):
        return ""
    return scalar(step, "with", "command") or "plan"


def _uses_the_action(workflow: Workflow, step: yaml.Node) -> bool:
    uses = scalar(step, "uses").strip()
    local_name = workflow.folder.local_action_name(uses)
    if local_name is not None:
        return local_name == _ACTION_NAME
    name = uses.partition("@")[0].rstrip("/").rpartition("/")[2].lower()
    # Others' actions have these words in their names too, so a renamed copy is told by the inputs that it gets.
    has_our_inputs = bool(child(step, "with", "rules")) or scalar(step, "with", "command") in ("plan", "chain")
    return name == _ACTION_NAME or (_ACTION_NAME in name and has_our_inputs)


def is_planner(workflow: Workflow, step: yaml.Node) -> bool:
    return action_command(workflow, step) == "plan" or "configure_multi_arch_ci" in scalar(step, "run")


def planner_steps(rules: Program, workflow: Workflow) -> Iterator[PlannerStep]:
    for job in workflow.jobs:
        for step in workflow.steps(job):
            if not is_planner(workflow, step):
                continue
            env = workflow.env(job, step)
            given = {name: scalar(env[name.upper()]) for name in rules.inputs if name.upper() in env}
            fixed = {name: text for name, text in given.items() if "${{" not in text}
            varying = tuple(name for name in given if name not in fixed)
            yield PlannerStep(job=job, node=step, env=env, fixed_inputs=fixed, varying_inputs=varying)
