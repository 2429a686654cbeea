"""Plans sample runs of the planner's steps, to learn which values its outputs take."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.follow.planner_steps import PlannerStep, planner_steps
from control_plane.checks.workflows.follow.workflow import Workflow
from control_plane.errors import InputError
from control_plane.model.catalog import choices_of
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.outputs import plan_outputs


class SamplePlans:
    """Plans sample runs to learn what values a workflow can get. Each is planned once, when first needed."""

    def __init__(self, rules: Program, library: Library, fixtures: Sequence[Facts]) -> None:
        self._rules = rules
        self._planner = Planner(_without_estimates(rules))
        self._library = library
        self._fixtures = fixtures
        self._evaluations: dict[str, Evaluation | None] = {}  # By the JSON of a run's facts.
        self._values: dict[tuple[Workflow | None, tuple[str, ...]], list[Any]] = {}

    def values_at(self, workflow: Workflow, place: tuple[str, ...]) -> list[Any]:
        """Return what the planner is seen to give at a place: an output's name, and then keys of its JSON."""
        # A workflow with no planner's step of its own may be handed the plan of any other.
        source = workflow if self._steps[workflow] else None
        if (source, place) not in self._values:
            name, *keys = place
            texts = dict.fromkeys(self._output(run, name) for run in self._runs_of(source))
            values = [_value_at(text, keys) for text in texts if text is not None]
            distinct = {repr(value): value for value in values}
            self._values[source, place] = list(distinct.values())
        return self._values[source, place]

    @cached_property
    def _steps(self) -> dict[Workflow, list[PlannerStep]]:
        return {workflow: list(planner_steps(self._rules, workflow)) for workflow in self._library.workflows}

    def _runs_of(self, source: Workflow | None) -> list[Facts]:
        """Return the sample runs of one workflow, or of all workflows."""
        runs = []
        for workflow, steps in self._steps.items():
            if source is None or workflow is source:
                for step in steps:
                    runs += self._sample_runs(step)
        return runs

    def _output(self, run: Facts, name: str) -> str | None:
        """Return one output of a run, or None if the run is refused, since not every mix of inputs makes one."""
        key = run.model_dump_json()
        try:
            if key not in self._evaluations:
                self._evaluations[key] = self._planner.evaluate(run)
            evaluation = self._evaluations[key]
            if evaluation is None:
                return None
            if name in evaluation.outputs:  # The pack's own outputs do not need the plan to be assembled.
                return evaluation.outputs[name]
            return plan_outputs(evaluation).get(name, "")
        except InputError:
            self._evaluations[key] = None
            return None

    def _sample_runs(self, step: PlannerStep) -> list[Facts]:
        """Return runs that a step can have: with each event, opt-in label, choice of an input, and fixture."""
        varying = {name: self._rules.inputs[name] for name in step.varying_inputs}
        switched_on = {name: "true" for name, setting in varying.items() if setting.type is SettingType.BOOLEAN}

        runs = []
        for event in ("pull_request", "push", "schedule"):
            runs.append(Facts(event=event, inputs=switched_on))
        for name, label in self._rules.labels.items():
            if label.opt_in and "*" not in name:
                runs.append(Facts(event="pull_request", labels=[name], inputs=switched_on))
        for name, setting in varying.items():
            for choice in choices_of(setting, self._rules.catalogs):
                runs.append(Facts(event="schedule", inputs=switched_on | {name: choice}))
        settable = {*step.fixed_inputs, *varying}
        for fixture in self._fixtures:
            if settable.issuperset(fixture.inputs):
                runs.append(fixture)
        return [run.changing(inputs={**run.inputs, **step.fixed_inputs}) for run in runs]


def _without_estimates(rules: Program) -> Program:
    """Leave out the jobs that each row starts. Listing them takes a third of a plan's time, and only gives its cost."""
    jobs = {group: replace(job, starts=()) for group, job in rules.jobs.items()}
    return replace(rules, jobs=jobs)


def _value_at(output: str, keys: Sequence[str]) -> Any:
    if not keys or not output:
        return output
    value = json.loads(output)
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
