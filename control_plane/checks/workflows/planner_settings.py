"""Finds settings that are meant for the planner and do not reach it, or that it would refuse."""

import re
from collections.abc import Collection, Iterator

from control_plane.actions.workflow_file import child, entries, scalar
from control_plane.checks.findings import Finding, Severity
from control_plane.checks.workflows.follow.planner_steps import PlannerStep, planner_steps
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.common.files import read_text
from control_plane.errors import InputError, nearest
from control_plane.model.facts import Facts
from control_plane.model.value_types import SettingType
from control_plane.planning.planner import Planner

_OWN_VARIABLES = ("CONTROL_PLANE_RULES", "CONTROL_PLANE_DEBUG", "GITHUB_TOKEN")
# What the runner, git, Python and its installers read.
_OTHER_PROGRAMS_VARIABLES = re.compile(
    r"(?i)(GITHUB|GH|GIT|RUNNER|ACTIONS|PIP|UV|SSL|LC)_\w+|PYTHON[A-Z]+|\w+_(PROXY|CA_BUNDLE|COLOR)|PATH|HOME|LANG|TZ|CI"
)
_MISSPELT = 0.8  # How alike two names must be for one to be a slip for the other.


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    known = [*map(str.upper, checked.rules.inputs), *_OWN_VARIABLES]
    for step in planner_steps(checked.rules, checked.workflow):
        yield from _unread_variables(checked, step, known)
        yield from _settings_given_as_inputs(checked, step, known)
        yield from _refused_values(checked, step)


def _unread_variables(checked: CheckedWorkflow, step: PlannerStep, known: Collection[str]) -> Iterator[Finding]:
    """Report a variable that resembles one of the planner's, and warn of any other that is set for this step alone."""
    is_therocks_script = "configure_multi_arch_ci.py" in scalar(step.node, "run")  # It has variables of its own.
    of_this_step = entries(step.node, "env")
    script = child(step.node, "run") or step.node
    whole_file = read_text(checked.workflow.path)
    set_in_script = re.findall(r"(?<!\S)([A-Z]\w*)=", scalar(script))
    variables = dict.fromkeys(set_in_script, script) | dict(step.env)

    for name, node in variables.items():
        text_that_sees_it = scalar(script) if name in of_this_step else whole_file
        if name in known or _reads_variable(text_that_sees_it, name):
            continue
        message = f"the planner does not read the variable {name}"
        meant = nearest(name, known, _MISSPELT)
        is_for_another_program = is_therocks_script or _OTHER_PROGRAMS_VARIABLES.fullmatch(name)
        if meant:
            yield checked.finding(node, f"{message}; did you mean {meant}?")
        elif name in of_this_step and not is_for_another_program:
            yield checked.finding(node, f"{message}; remove it, or declare it in [inputs]", Severity.WARNING)


def _reads_variable(text: str, name: str) -> bool:
    """Tell whether a text has $NAME, ${NAME}, env.NAME or PowerShell's env:NAME."""
    return bool(re.search(rf"(\$\{{?|env[.:]){re.escape(name)}\b", text))


def _settings_given_as_inputs(checked: CheckedWorkflow, step: PlannerStep, known: Collection[str]) -> Iterator[Finding]:
    for name, node in entries(step.node, "with").items():
        variable = name.upper().replace("-", "_")
        if variable in known:
            yield checked.finding(node, f"the Action has no input {name}; set {variable} in the step's `env`")


def _refused_values(checked: CheckedWorkflow, step: PlannerStep) -> Iterator[Finding]:
    """Plan a run with each value that the step writes out for an input, and report those that are refused."""
    inputs = checked.rules.inputs
    planner = Planner(checked.rules)
    overrides = {name: text for name, text in step.fixed_inputs.items() if inputs[name].type is SettingType.OVERRIDES}
    # Overrides that are only known in the run may add the targets or stages that a fixed input names.
    has_unknown_overrides = any(inputs[name].type is SettingType.OVERRIDES for name in step.varying_inputs)
    may_add_names = has_unknown_overrides or "CI_CONFIG_PATH" in step.env
    for name, text in step.fixed_inputs.items():
        if may_add_names and inputs[name].catalog in ("targets", "stages"):
            continue
        try:
            planner.evaluate(Facts(event="schedule", inputs=overrides | {name: text}))
        except (InputError, ValueError) as error:
            if str(error).startswith(f"{name.upper()}: "):
                yield checked.finding(step.env[name.upper()], f"the planner would refuse {error}")
