"""Finds the jobs whose own `if` keeps them from starting on a pull request that matches none of some filters."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import yaml

from control_plane.actions.evaluate import CannotTell, PartlyKnown, evaluate
from control_plane.actions.expressions import Expression, as_template, parse, references, sole_expression
from control_plane.actions.guards import status_functions
from control_plane.actions.workflow_file import (
    action_of,
    child,
    entries,
    events_of,
    needs_of,
    one_or_many,
    scalar,
    scalars,
)
from control_plane.errors import clip
from control_plane.gather.checkout.path_filters import filter_steps
from control_plane.workflow.adopt.draft.conditions import EVENT, pull_request_scope, truth_of
from control_plane.workflow.adopt.draft.filter_steps import Filter, filters_of
from control_plane.workflow.adopt.draft.patterns import Untranslatable
from control_plane.workflow.adopt.model import AdoptedJob, AdoptedWorkflow
from control_plane.workflow.adopt.source import key_of, line_of

_MAX_OUTPUTS_IN_DOUBT = 8  # Each combination of their values is tried.

Output = tuple[str, str]  # A job's id and the name of one of its outputs, in lower case.


@dataclass(frozen=True, kw_only=True)
class StepFilter:
    """A filter that translates exactly, with its step."""

    job: str
    step: str
    filter: Filter
    may_not_run: bool  # Its job can pass although the step set no output.


@dataclass(frozen=True, kw_only=True)
class JobFilters:
    by_group: dict[str, list[StepFilter]] = field(default_factory=dict)  # It is skipped if none of these matches.
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def job_filters(workflow: AdoptedWorkflow, checkout: Path, folders: Collection[str]) -> JobFilters:
    """Translate the filters that jobs wait for, and say why any other stays."""
    found = JobFilters()
    jobs = {job_id.lower(): job for job_id, job in entries(workflow.document, "jobs").items()}
    places = {}
    filters: list[StepFilter] = []
    for job_id, job in jobs.items():
        for step in filter_steps(job):
            place = f"{workflow.name}:{line_of(step)}"
            try:
                _check_events(workflow)
                of_step = filters_of(step, job, checkout, folders)
            except Untranslatable as reason:
                found.kept.append(f"{place}: The step of {action_of(step)} gives no rule, because {reason}.")
                continue
            for each in of_step:
                if each.why_it_stays:
                    name = clip(each.name, 60)
                    found.kept.append(f"{place}: The filter `{name}` gives no rule, because {each.why_it_stays}.")
                else:
                    places[job_id, scalar(step, "id").lower()] = (place, action_of(step))
                    filters.append(_with_step(each, step, job_id, job))

    for adopted in workflow.jobs:
        deciding = _deciding_filters(adopted, jobs, filters)
        if deciding:
            found.by_group[adopted.group] = deciding
        elif any(filter_steps(jobs[job_id]) for job_id, _ in _outputs_read_by(adopted, jobs)):
            found.kept.append(
                f"{workflow.name}:{line_of(key_of(adopted.node, 'if'))}: The `if` of {adopted.id} gives no rule, "
                "because it may start the job although no filter matches, or reads what no rule can say."
            )

    for step_key, (place, action) in places.items():
        groups = [group for group, own in found.by_group.items() if step_key in {(f.job, f.step) for f in own}]
        if groups:
            found.changed.append(
                f"{place}: The filters of {action} are now also rules for {', '.join(groups)}, on pull requests. "
                "The step and each `if` stay, and decide alone on other events, where the step has a base of its own."
            )
        else:
            found.kept.append(f"{place}: The step of {action} gives no rule, because no job's `if` translates.")
    return found


def _check_events(workflow: AdoptedWorkflow) -> None:
    events = events_of(workflow.document)
    if EVENT not in events or "workflow_call" in events:
        raise Untranslatable(f"only for the workflow's own `{EVENT}` does it see the same change as the rules")
    if "closed" in one_or_many(workflow.document, "on", EVENT, "types"):
        raise Untranslatable("the workflow also runs for closed pull requests")


def _with_step(each: Filter, step: yaml.Node, job_id: str, job: yaml.Node) -> StepFilter:
    condition = sole_expression(as_template(scalar(step, "if") or "true"))
    is_sure_to_start = condition is not None and truth_of(condition) is True
    may_fail = any(child(part, "continue-on-error") for part in (step, job))
    may_not_run = may_fail or not is_sure_to_start
    return StepFilter(job=job_id, step=scalar(step, "id").lower(), filter=each, may_not_run=may_not_run)


def _outputs_read_by(adopted: AdoptedJob, jobs: Mapping[str, yaml.Node]) -> list[Output]:
    """Return the outputs that a job's `if` reads by name, from the jobs that it needs."""
    needs = {need.lower() for need in needs_of(adopted.node)}.intersection(jobs)
    outputs = []
    for reference in references(parse(adopted.condition or "true")):
        match reference:
            case ("needs", job_id, "outputs", name) if job_id in needs:
                outputs.append((job_id, name))
    return list(dict.fromkeys(outputs))


def _deciding_filters(
    adopted: AdoptedJob, jobs: Mapping[str, yaml.Node], filters: list[StepFilter]
) -> list[StepFilter]:
    """Return the fewest filters of which one must match for the job to start, or none if there are no such."""
    if not _outputs_read_by(adopted, jobs) or not _cannot_start(adopted, jobs, filters):
        return []
    deciding = filters
    for candidate in filters:
        others = [each for each in deciding if each is not candidate]
        if _cannot_start(adopted, jobs, others):
            deciding = others
    return deciding


def _cannot_start(adopted: AdoptedJob, jobs: Mapping[str, yaml.Node], unmatched: list[StepFilter]) -> bool:
    """Tell whether a job's `if` is false in every pull request that matches none of these filters."""
    starts_after_failure = bool(status_functions(adopted.condition) - {"success"})
    values = {}
    for job_id, name in _outputs_read_by(adopted, jobs):
        templates = {key.lower(): text for key, text in scalars(jobs[job_id], "outputs").items()}
        expression = sole_expression(templates.get(name, ""))
        own = [each for each in unmatched if each.job == job_id]
        possible = _values_of(expression, own, may_have_failed=starts_after_failure) if expression else None
        if possible:
            values[job_id, name] = possible
    if sum(len(possible) > 1 for possible in values.values()) > _MAX_OUTPUTS_IN_DOUBT:
        return False

    condition = parse(adopted.condition)
    for chosen in product(*values.values()):
        needs = _context("needs", dict(zip(values, chosen, strict=True)))
        if truth_of(condition, {"needs": needs}) is not False:
            return False
    return True


def _values_of(expression: Expression, unmatched: list[StepFilter], *, may_have_failed: bool) -> set[str] | None:
    """Return each text that a job's output can be if none of these filters matches, or None if that is unknown."""
    read = set(references(expression))
    step_values: dict[Output, tuple[str, ...]] = {}
    for each, output in _outputs_of(unmatched):
        if ("steps", each.step, "outputs", output) in read:
            step_values[each.step, output] = ("false", "") if each.may_not_run or may_have_failed else ("false",)
    if len(step_values) > _MAX_OUTPUTS_IN_DOUBT:
        return None

    values = {""} if may_have_failed else set()  # A job that was skipped has no outputs.
    for chosen in product(*step_values.values()):
        steps = _context("steps", dict(zip(step_values, chosen, strict=True)))
        try:
            value = evaluate(expression, pull_request_scope(expression, {"steps": steps}))
        except CannotTell:
            return None
        if not isinstance(value, str | bool):
            return None
        values.add(str(value).lower() if isinstance(value, bool) else value)
    return values


def _outputs_of(filters: list[StepFilter]) -> Iterator[tuple[StepFilter, str]]:
    for each in filters:
        for output in each.filter.outputs:
            yield each, output.lower()


def _context(name: str, values: Mapping[Output, str]) -> PartlyKnown:
    """Return `needs` or `steps`, of which only these outputs are known."""
    outputs: dict[str, dict[str, str]] = {}
    for (owner, output), value in values.items():
        outputs.setdefault(owner, {})[output] = value
    owners = {}
    for owner, known in outputs.items():
        owners[owner] = PartlyKnown(name=owner, known={"outputs": PartlyKnown(name="outputs", known=known)})
    return PartlyKnown(name=name, known=owners)
