"""Plans sample runs of the planner's steps, to learn which values its outputs take."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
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


class SamplePlans:
    """Each run is planned once, and only when a value is asked for. A run is held as the JSON of its facts."""

    def __init__(self, rules: Program, library: Library, fixtures: Sequence[Facts]) -> None:
        self._rules = rules
        self._planner = Planner(rules)
        self._library = library
        self._fixtures = fixtures
        self._outputs: dict[str, Mapping[str, str] | None] = {}
        self._values: dict[tuple[Workflow | None, tuple[str, ...]], list[Any]] = {}

    def values_at(self, workflow: Workflow, place: tuple[str, ...]) -> list[Any]:
        """Return what the planner is seen to give at a place: an output's name, and then keys of its JSON."""
        # A workflow with no planner's step of its own may be handed the plan of any other.
        source = workflow if self._steps[workflow] else None
        if (source, place) not in self._values:
            steps = self._steps[workflow] or [step for own in self._steps.values() for step in own]
            runs = dict.fromkeys(run for step in steps for run in self._sample_runs(step))
            outputs = dict.fromkeys(self._output(run, place[0]) for run in runs)
            values = [_inside(output, place[1:]) for output in outputs if output is not None]
            self._values[source, place] = list({repr(value): value for value in values}.values())
        return self._values[source, place]

    @cached_property
    def _steps(self) -> dict[Workflow, list[PlannerStep]]:
        return {workflow: list(planner_steps(self._rules, workflow)) for workflow in self._library.workflows}

    def _output(self, run: str, name: str) -> str | None:
        """Return one output of a run, or None if the run is refused, since not every mix of inputs makes one."""
        if run not in self._outputs:
            self._outputs[run] = None
            with suppress(InputError):
                self._outputs[run] = plan_outputs(self._planner.evaluate(Facts.model_validate_json(run)))
        outputs = self._outputs[run]
        return None if outputs is None else outputs.get(name, "")

    def _sample_runs(self, step: PlannerStep) -> list[str]:
        """Return runs that a step can have: with each event, opt-in label, choice of an input, and fixture."""
        varying = {name: self._rules.inputs[name] for name in step.varying_inputs}
        switched_on = {name: "true" for name, setting in varying.items() if setting.type == "boolean"}
        runs = [Facts(event=event, inputs=switched_on) for event in ("pull_request", "push", "schedule")]
        for name, label in self._rules.labels.items():
            if label.opt_in and "*" not in name:
                runs.append(Facts(event="pull_request", labels=[name], inputs=switched_on))
        for name, setting in varying.items():
            for choice in choices_of(setting, self._rules.catalogs):
                runs.append(Facts(event="schedule", inputs=switched_on | {name: choice}))
        runs += [fixture for fixture in self._fixtures if fixture.inputs.keys() <= {*step.fixed_inputs, *varying}]
        return [facts.changing(inputs={**facts.inputs, **step.fixed_inputs}).model_dump_json() for facts in runs]


def _inside(output: str, keys: Sequence[str]) -> Any:
    if not keys or not output:
        return output
    value = json.loads(output)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
