"""Finds the steps that run the planner, and the inputs that they give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.workflow_file import scalar
from control_plane.checks.workflows.follow.workflow import Workflow
from control_plane.gather.checkout.setup_steps import is_setup_step
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class PlannerStep:
    job: str
    node: yaml.Node
    env: Mapping[str, yaml.Node]
    fixed_inputs: Mapping[str, str]
    varying_inputs: tuple[str, ...]  # Those that it sets from expressions.


def planner_steps(rules: Program, workflow: Workflow) -> Iterator[PlannerStep]:
    for job in workflow.jobs:
        for step in workflow.steps(job):
            if is_setup_step(workflow.folder.checkout, workflow.jobs[job], step):
                yield _read_planner_step(rules, workflow, job, step)


def _read_planner_step(rules: Program, workflow: Workflow, job: str, step: yaml.Node) -> PlannerStep:
    env = workflow.env(job, step)
    fixed = {}
    varying = []
    for name in rules.inputs:
        if name.upper() not in env:
            continue
        text = scalar(env[name.upper()])
        if "${{" in text:
            varying.append(name)
        else:
            fixed[name] = text
    return PlannerStep(job=job, node=step, env=env, fixed_inputs=fixed, varying_inputs=tuple(varying))
