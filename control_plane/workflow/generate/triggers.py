"""Writes when a generated workflow starts, and which of its runs give way to later ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from control_plane.errors import InputError, unknown
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.workflow.generate.form import form_input, inputs_read_by_jobs, is_read, pack_name
from control_plane.workflow.generate.leeway import either
from control_plane.workflow.generate.parts import SETUP, WorkflowSpec, Yaml, expression
from control_plane.workflow.generate.run_settings import batches_pushes
from control_plane.workflow.generate.trigger_problems import trigger_problems
from control_plane.workflow.generate.yaml_text import Noted

USUAL_DEFAULT_BRANCHES = ("main", "master")
DEFAULT: Yaml = {"pull_request": {}, "push": {"branches": list(USUAL_DEFAULT_BRANCHES)}}
# Each of these can change the plan. `edited` is what a new base branch sends.
PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened", "ready_for_review", "edited", "labeled", "unlabeled")
_EVENTS_WITH_INPUTS = ("workflow_dispatch", "workflow_call")
_IS_FIRST_ATTEMPT = "github.run_attempt == 1"


def declared_triggers(spec: WorkflowSpec) -> Mapping[str, Any]:
    """Return the workflow's `on` as the pack wrote it, or the default."""
    if not spec.entry:
        return DEFAULT
    return spec.program.workflows[spec.entry].on or DEFAULT


def declared_inputs(spec: WorkflowSpec) -> Iterator[tuple[str, Yaml]]:
    """Yield the name of each of the workflow's inputs, with what the pack wrote for it."""
    on = declared_triggers(spec)
    for event in _EVENTS_WITH_INPUTS:
        yield from on.get(event, {}).get("inputs", {}).items()


def has_pull_requests(spec: WorkflowSpec) -> bool:
    """Tell whether pull requests start the workflow."""
    return any(event in PULL_REQUEST_EVENTS for event in declared_triggers(spec))


def triggers(spec: WorkflowSpec) -> Yaml:
    """Return the workflow's `on`. An event with no filters has None."""
    on = {}
    for event, given in declared_triggers(spec).items():
        on[event] = _trigger(spec, event, given) or None
    if has_pull_requests(spec):
        on.setdefault("merge_group", None)
    return on


def _trigger(spec: WorkflowSpec, event: str, given: Any) -> Any:
    problems = list(trigger_problems(event, given))
    if problems:
        raise _refusal(spec, event, *problems)
    if event in _EVENTS_WITH_INPUTS:
        return _with_described_inputs(spec, event, given)
    if event in PULL_REQUEST_EVENTS:
        more_types = given.get("types", [])
        if isinstance(more_types, str):
            more_types = [more_types]
        return given | {"types": list(dict.fromkeys([*PULL_REQUEST_TYPES, *more_types]))}
    if event == "repository_dispatch" and isinstance(given.get("types"), str):
        return {"types": [given["types"]]}  # Unlike every other filter, this one must be a list.
    return given


def _with_described_inputs(spec: WorkflowSpec, event: str, given: Yaml) -> Yaml:
    """Return a trigger whose inputs have what the pack knows of them. Refuse an input that nothing reads."""
    workflow = spec.program.workflows[spec.entry]
    if event == "workflow_call" and (workflow.inputs or workflow.jobs is not None):
        raise _refusal(
            spec,
            event,
            "A called workflow runs under its caller's name, so its `inputs` and `jobs` would not apply. "
            "Remove those, or this trigger.",
        )
    if not given.get("inputs"):
        return given

    read = inputs_read_by_jobs(spec)
    described = {}
    for name, written in given["inputs"].items():
        if not is_read(name, read) and pack_name(name) not in spec.program.inputs:
            slip = unknown("input", name, spec.program.inputs)
            raise _refusal(spec, event, f"No job reads inputs.{name}, and the pack would not either: {slip}")
        described[name] = form_input(spec, event, name, written, read)
    return given | {"inputs": described}


def _refusal(spec: WorkflowSpec, event: str, *messages: str) -> InputError:
    at = spec.program.workflows[spec.entry].at.child("on", event)
    return InputError(*(f"{at}: {message}" for message in messages))


def planner_inputs(spec: WorkflowSpec) -> Yaml:
    """Return the variables that hand the workflow's inputs to the planner."""
    variables = {}
    for name, _ in declared_inputs(spec):
        if pack_name(name) in spec.program.inputs:
            variables[pack_name(name).upper()] = expression(f"inputs.{name}")
    return variables


def run_concurrency(spec: WorkflowSpec) -> Noted | None:
    """Return the workflow's `concurrency`, if pull requests start it or it batches its pushes."""
    is_new_commit = "(github.event.action == 'opened' || github.event.action == 'synchronize')"
    of_pull_request = f"{is_new_commit} && {_IS_FIRST_ATTEMPT} && github.event.pull_request.number"
    if "push" in declared_triggers(spec) and batches_pushes(spec):
        of_branch = f"github.event_name == 'push' && {_IS_FIRST_ATTEMPT} && github.ref"
        batched = {
            "group": _group(spec, f"{of_pull_request} || {of_branch}"),
            "cancel-in-progress": expression("github.event_name != 'push'"),
        }
        return Noted(batched, above="A new commit cancels a pull request's run. A branch's pushes run one at a time.")
    if not has_pull_requests(spec):
        return None

    # Without the attempt, a re-run of an old commit cancels the new commit's run. That is loud, and skips nothing.
    with_reruns = _group(spec, f"{is_new_commit} && github.event.pull_request.number")
    return Noted(
        {"group": either(_group(spec, of_pull_request), with_reruns), "cancel-in-progress": True},
        above="A new commit cancels the run of the commit before. Other events may be idle, and cancel nothing here.",
    )


def _group(spec: WorkflowSpec, shared_part: str) -> str:
    """Return a concurrency group. A run for which `shared_part` is empty has one of its own."""
    return f"{spec.name}/{expression(f'{shared_part} || github.run_id')}"


def job_concurrency(spec: WorkflowSpec, job: str, *, has_matrix: bool) -> Yaml | None:
    """Return the `concurrency` of one of a run's first jobs, if pull requests start the workflow.

    A later job must have none: in a replaced run it could start last, and cancel its own replacement.
    """
    if not has_pull_requests(spec):
        return None
    ending = f"/{job}"
    if has_matrix:
        ending += f"/{expression('strategy.job-index')}"
    of_any_run = "github.event.pull_request.number"
    # A re-run of failed jobs keeps the outputs of the first attempt's setup, which may be for an old commit by now.
    of_newest_run = f"needs.{SETUP}.outputs.newest_run == 'true' && {_IS_FIRST_ATTEMPT} && {of_any_run}"
    group = either(_group(spec, of_newest_run) + ending, _group(spec, of_any_run) + ending)
    return {"group": group, "cancel-in-progress": True}
