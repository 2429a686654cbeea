"""Plans sample runs of the planner's steps, to learn which values its outputs take."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from control_plane.checks.workflows.follow.library import Library, Workflow
from control_plane.checks.workflows.follow.planner_steps import PlannerStep, planner_steps
from control_plane.errors import InputError
from control_plane.model.catalog import choices_of
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

Outputs = Mapping[str, str]


class SamplePlans:
    """Each run is planned once, and only when a value is asked for."""

    def __init__(self, rules: Program, library: Library, fixtures: Sequence[Facts]) -> None:
        self._rules = rules
        self._planner = Planner(rules)
        self._library = library
        self._fixtures = fixtures
        self._outputs: dict[str, Outputs | None] = {}  # By the JSON of a run's facts.
        self._values: dict[tuple[Workflow | None, tuple[str, ...]], list[Any]] = {}

    def values_at(self, workflow: Workflow, place: tuple[str, ...]) -> list[Any]:
        """Return what the planner is seen to give at a place: an output's name, and then keys of its JSON."""
        # A workflow with no planner's step of its own may be handed the plan of any other.
        source = workflow if self._steps[workflow] else None
        if (source, place) not in self._values:
            name, *keys = place
            texts = dict.fromkeys(outputs.get(name, "") for outputs in self._outputs_in(source))
            values = [_value_at(text, keys) for text in texts]
            distinct = {repr(value): value for value in values}
            self._values[source, place] = list(distinct.values())
        return self._values[source, place]

    @cached_property
    def _steps(self) -> dict[Workflow, list[PlannerStep]]:
        return {workflow: list(planner_steps(self._rules, workflow)) for workflow in self._library.workflows}

    def _outputs_in(self, source: Workflow | None) -> list[Outputs]:
        """Return the outputs of each sample run of one workflow, or of all workflows."""
        runs = []
        for workflow, steps in self._steps.items():
            if source is None or workflow is source:
                for step in steps:
                    runs += self._sample_runs(step)
        return list(filter(None, map(self._outputs_of, runs)))

    def _outputs_of(self, facts: Facts) -> Outputs | None:
        """Return a run's outputs, or None if it is refused, since not every mix of inputs makes a run."""
        key = facts.model_dump_json()
        if key not in self._outputs:
            try:
                self._outputs[key] = plan_outputs(self._planner.evaluate(facts))
            except InputError:
                self._outputs[key] = None
        return self._outputs[key]

    def _sample_runs(self, step: PlannerStep) -> list[Facts]:
        """Return runs that a step can have: with each event, opt-in label, choice of an input, and fixture."""
        varying = {name: self._rules.inputs[name] for name in step.varying_inputs}
        switched_on = {name: "true" for name, setting in varying.items() if setting.type == "boolean"}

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


def _value_at(output: str, keys: Sequence[str]) -> Any:
    if not keys or not output:
        return output
    value = json.loads(output)
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
