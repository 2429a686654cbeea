"""The steps that run the planner: the variables that they set, and the plans that those can give."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import yaml

from control_plane.common.files import read_text
from control_plane.errors import InputError, nearest
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.model.catalog import choices_of
from control_plane.model.program import Program
from control_plane.model.stated_facts import Facts
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs
from control_plane.workflow.check.library import Library, Workflow

Findings = Iterator[tuple[yaml.Node, str]]
_Settings = tuple[tuple[tuple[str, str], ...], tuple[str, ...]]  # The fixed inputs, and the names of those that vary.

_OWN_VARIABLES = ("CONTROL_PLANE_RULES", "CONTROL_PLANE_DEBUG", "GITHUB_TOKEN")
# What the runner, git, Python and its installers read.
_OTHERS_VARIABLES = re.compile(
    r"(?i)(GITHUB|GH|GIT|RUNNER|ACTIONS|PIP|UV|SSL|LC)_\w+|PYTHON[A-Z]+|\w+_(PROXY|CA_BUNDLE|COLOR)|PATH|HOME|LANG|TZ|CI"
)
_MISSPELT = 0.8  # How alike two names must be for one to be a slip for the other.


def action_command(step: yaml.Node | None) -> str:
    """The command that a step runs through the Action, or ""."""
    uses = scalar(step, "uses")
    is_action = uses in ("./", "$/") or "control-plane" in uses.partition("@")[0].rpartition("/")[2]
    return (scalar(step, "with", "command") or "plan") if is_action else ""


def is_planner(step: yaml.Node | None) -> bool:
    return action_command(step) == "plan" or "configure_multi_arch_ci" in scalar(step, "run")


def _planner_steps(workflow: Workflow) -> list[tuple[str, yaml.Node]]:
    return [(name, step) for name, job in workflow.jobs.items() for step in items(job, "steps") if is_planner(step)]


class PlannerSteps:
    """Holds the planner's steps to a pack."""

    def __init__(self, rules: Program, library: Library, fixtures: Sequence[Facts]) -> None:
        self._rules, self._planner, self._library, self._fixtures = rules, Planner(rules), library, fixtures
        self._variables = [*map(str.upper, rules.inputs), *_OWN_VARIABLES]
        self._outputs: dict[str, Mapping[str, str] | None] = {}
        self._found: dict[object, list[Any]] = {}

    def problems(self, workflow: Workflow) -> Findings:
        """Settings that are meant for the planner and do not reach it, or that it would refuse."""
        for job, step in _planner_steps(workflow):
            for name, node in self._unread(workflow, job, step).items():
                if meant := nearest(name, self._variables, _MISSPELT):
                    yield node, f"the planner does not read the variable {name}; did you mean {meant}?"
            for name, node in entries(step, "with").items():
                if (variable := name.upper().replace("-", "_")) in self._variables:
                    yield node, f"the Action has no input {name}; set {variable} in the step's `env`"
            yield from self._refused(workflow.env(job, step))

    def warnings(self, workflow: Workflow) -> Findings:
        """Variables that are set for the planner's step alone, and that nothing in it is known to read."""
        for job, step in _planner_steps(workflow):
            if "configure_multi_arch_ci.py" in scalar(step, "run"):  # TheRock's own script reads more.
                continue
            for name, node in self._unread(workflow, job, step).items():
                is_explained = _OTHERS_VARIABLES.fullmatch(name) or nearest(name, self._variables, _MISSPELT)
                if name in entries(step, "env") and not is_explained:
                    yield node, f"the planner does not read the variable {name}; remove it, or declare it in [inputs]"

    def _unread(self, workflow: Workflow, job: str, step: yaml.Node) -> dict[str, yaml.Node]:
        """The step's variables that neither the planner nor the workflow's own text reads."""
        script = child(step, "run") or step
        variables = dict.fromkeys(re.findall(r"(?<!\S)([A-Z]\w*)=", scalar(script)), script) | workflow.env(job, step)
        unread, whole_file = {}, read_text(workflow.path)
        for name, node in variables.items():
            text = scalar(script) if name in entries(step, "env") else whole_file
            if name not in self._variables and not re.search(rf"(\$\{{?|env[.:]){re.escape(name)}\b", text):
                unread[name] = node
        return unread

    def _refused(self, env: Mapping[str, yaml.Node]) -> Findings:
        fixed, varying = self._inputs(env)
        # Overrides that are only known in the run may add the targets that a fixed input names.
        may_add_targets = any(self._rules.inputs[name].type == "overrides" for name in varying)
        overrides = {name: text for name, text in fixed.items() if self._rules.inputs[name].type == "overrides"}
        for name, text in fixed.items():
            if self._rules.inputs[name].catalog in ("targets", "stages") and (
                may_add_targets or "CI_CONFIG_PATH" in env
            ):
                continue
            try:
                self._planner.evaluate(Facts(event="schedule", inputs=overrides | {name: text}))
            except (InputError, ValueError) as error:
                if str(error).startswith(f"{name.upper()}: "):
                    yield env[name.upper()], f"the planner would refuse {error}"

    def _inputs(self, env: Mapping[str, yaml.Node]) -> tuple[dict[str, str], list[str]]:
        """The inputs that a step sets to fixed text, and the names of those that it sets from expressions."""
        given = {name: scalar(env[name.upper()]) for name in self._rules.inputs if name.upper() in env}
        varying = [name for name, text in given.items() if "${{" in text]
        return {name: text for name, text in given.items() if name not in varying}, varying

    def planned(self, workflow: Workflow, place: tuple[str, ...]) -> list[Any]:
        """What the planner is seen to give at a place: an output's name, and then keys of its JSON."""
        settings = self._settings[workflow] or tuple({s: None for own in self._settings.values() for s in own})
        if (settings, place) not in self._found:
            runs = dict.fromkeys(run for own in settings for run in self._sample_runs(own))
            outputs = (self._output(run, place[0]) for run in runs)
            values = (_inside(text, place[1:]) for text in dict.fromkeys(outputs) if text is not None)
            self._found[settings, place] = list({repr(value): value for value in values}.values())
        return self._found[settings, place]

    @cached_property
    def _settings(self) -> dict[Workflow, tuple[_Settings, ...]]:
        """What each of a workflow's planner steps sets."""

        def of_step(env: Mapping[str, yaml.Node]) -> _Settings:
            fixed, varying = self._inputs(env)
            return tuple(fixed.items()), tuple(varying)

        return {w: tuple(of_step(w.env(*step)) for step in _planner_steps(w)) for w in self._library.workflows}

    def _output(self, run: str, name: str) -> str | None:
        """None if the run is refused, since not every mix of inputs makes one."""
        if run not in self._outputs:
            self._outputs[run] = None
            with suppress(InputError):
                self._outputs[run] = plan_outputs(self._planner.evaluate(Facts.model_validate_json(run)))
        outputs = self._outputs[run]
        return None if outputs is None else outputs.get(name, "")

    def _sample_runs(self, settings: _Settings) -> list[str]:
        """Runs that a step can have, as JSON: with each event, opt-in label, choice of an input, and fixture."""
        fixed, varying = dict(settings[0]), settings[1]
        specs = {name: self._rules.inputs[name] for name in varying}
        switched_on = {name: "true" for name, spec in specs.items() if spec.type == "boolean"}
        runs = [Facts(event=event, inputs=switched_on) for event in ("pull_request", "push", "schedule")]
        labels = [name for name, label in self._rules.labels.items() if label.opt_in and "*" not in name]
        runs += [Facts(event="pull_request", labels=[label], inputs=switched_on) for label in labels]
        for name, spec in specs.items():
            runs += [
                Facts(event="schedule", inputs=switched_on | {name: choice})
                for choice in choices_of(spec, self._rules.catalogs)
            ]
        runs += [fixture for fixture in self._fixtures if fixture.inputs.keys() <= {*fixed, *varying}]
        return [facts.changing(inputs=facts.inputs | fixed).model_dump_json() for facts in runs]


def _inside(output: str, keys: Sequence[str]) -> Any:
    value: Any = json.loads(output) if keys and output else output
    for key in keys if output else ():
        value = value.get(key) if isinstance(value, dict) else None
    return value
