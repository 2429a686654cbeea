"""When a generated workflow starts, and which of its runs give way to later ones."""

from collections.abc import Mapping
from typing import Any

from control_plane.errors import InputError, unknown
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.workflow.generate.form import form_input, inputs_read_by_jobs, is_read, pack_name
from control_plane.workflow.generate.parts import Target, Yaml, expression
from control_plane.workflow.generate.refusals.events import trigger_problems
from control_plane.workflow.generate.yaml_text import Noted

DEFAULT: Yaml = {"pull_request": {}, "push": {"branches": ["main", "master"]}}
# Each of these can change the plan. `edited` is what a new base branch sends.
PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened", "ready_for_review", "edited", "labeled", "unlabeled")
WITH_INPUTS = ("workflow_dispatch", "workflow_call")


def declared_triggers(target: Target) -> Mapping[str, Any]:
    return (target.entry and target.program.workflows[target.entry].on) or DEFAULT


def has_pull_requests(target: Target) -> bool:
    return any(event in PULL_REQUEST_EVENTS for event in declared_triggers(target))


def triggers(target: Target) -> Yaml:
    on = {event: _trigger(target, event, given) or None for event, given in declared_triggers(target).items()}
    return on | {"merge_group": on.get("merge_group")} if has_pull_requests(target) else on


def _trigger(target: Target, event: str, given: Any) -> Any:
    if problems := list(trigger_problems(event, given)):
        raise _refusal(target, event, *problems)
    if event in PULL_REQUEST_EVENTS:
        own = given.get("types", [])
        types = (*PULL_REQUEST_TYPES, *(own if isinstance(own, list) else [own]))
        return given | {"types": list(dict.fromkeys(types))}
    return _with_inputs(target, event, given) if event in WITH_INPUTS else given


def _with_inputs(target: Target, event: str, given: Yaml) -> Yaml:
    entry, inputs = target.program.workflows[target.entry], given.get("inputs", {})
    if event == "workflow_call" and (entry.inputs or entry.jobs is not None):
        why = "A called workflow runs under its caller's name, so its `inputs` and `jobs` would not apply."
        raise _refusal(target, event, f"{why} Remove those, or this trigger.")
    read = inputs_read_by_jobs(target)
    for name in inputs:
        if not is_read(name, read) and pack_name(name) not in target.program.inputs:
            why = f"No job reads inputs.{name}, and the pack would not either:"
            raise _refusal(target, event, f"{why} {unknown('input', name, target.program.inputs)}")
    if not inputs:
        return given
    return given | {"inputs": {name: form_input(target, event, name, own, read) for name, own in inputs.items()}}


def _refusal(target: Target, event: str, *messages: str) -> InputError:
    at = target.program.workflows[target.entry].at.child("on", event)
    return InputError(*(f"{at}: {own}" for own in messages))


def planner_inputs(target: Target) -> Yaml:
    """The variables that hand the workflow's inputs to the planner."""
    names = (name for event in WITH_INPUTS for name in declared_triggers(target).get(event, {}).get("inputs", ()))
    known = ((name, pack_name(name)) for name in names)
    return {own.upper(): expression(f"inputs.{name}") for name, own in known if own in target.program.inputs}


def run_concurrency(target: Target) -> Noted | None:
    if not has_pull_requests(target):
        return None
    is_commit = "(github.event.action == 'opened' || github.event.action == 'synchronize')"
    group = expression(f"{is_commit} && github.event.pull_request.number || github.run_id")
    return Noted(
        {"group": f"{target.name}/{group}", "cancel-in-progress": True},
        above="A new commit cancels the run of the commit before. Other events may be idle, and cancel nothing here.",
    )


def job_concurrency(target: Target, job: str, *, has_matrix: bool) -> Yaml | None:
    """Only for a run's first jobs. A later job of a replaced run could start last, and cancel its own replacement."""
    if not has_pull_requests(target):
        return None
    parts = [target.name, expression("github.event.pull_request.number || github.run_id"), job]
    if has_matrix:
        parts.append(expression("strategy.job-index"))
    return {"group": "/".join(parts), "cancel-in-progress": True}
