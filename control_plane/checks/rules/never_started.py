"""Finds job groups that never run, because no workflow has both the group and the trigger that it waits for."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.checks.rules.supposed import Answer, SupposedRun
from control_plane.gather.checkout.triggers import Triggers, declared_triggers
from control_plane.model.facts import EVENTS, PULL_REQUEST_EVENTS
from control_plane.model.program import Job, Program
from control_plane.model.states import JobState
from control_plane.model.value_types import SettingType
from control_plane.workflow.generate import triggers as generated

_EVENTS_WITH_LABELS = (*PULL_REQUEST_EVENTS, "merge_group")
_EVENTS_WITHOUT_TAG = (*_EVENTS_WITH_LABELS, "schedule")
_RUNS_BY_ITSELF = {JobState.REQUIRED, JobState.ON, JobState.FOLLOWS, JobState.PREBUILT}
_MAX_NAMED_EVENTS = 4


def check(pack: CheckedPack) -> Iterator[Finding]:
    program = pack.program
    workflows = _workflows(pack)
    if not workflows:
        return
    started: set[str] = set()
    for name, triggers in workflows.items():
        for given in _runs(program, name, triggers):
            started |= _may_run(program, given, _groups_of(program, name))

    # A group that no event at all would start is turned off on purpose.
    wanted = _may_run(program, {}, program.jobs)
    has_callers = any(setting.type is SettingType.CALLER for setting in program.inputs.values())
    for group, job in program.jobs.items():
        if group in started or group not in wanted:
            continue
        if has_callers and not job.steps:
            continue  # A workflow that another repository wrote may run it.
        homes = [name for name in workflows if group in _groups_of(program, name)]
        # A child may leave out an inherited group. So that is reported only if one of its workflows has the job.
        if pack.own.has(job.at) or (homes and job.steps):
            yield pack.finding(job.at, f"{group} never runs: {_cause(program, group, homes, workflows)}")


def _workflows(pack: CheckedPack) -> dict[str, Triggers]:
    """Return the triggers of each workflow that plans with the pack, or nothing if they cannot be known."""
    if not pack.workflows.are_at_home:
        return {}
    found = pack.workflows.with_triggers()
    if not found and any(job.steps for job in pack.program.jobs.values()):
        return {"the generated workflow": declared_triggers(generated.DEFAULT)}
    return found


def _groups_of(program: Program, workflow: str) -> Collection[str]:
    described = program.workflows.get(workflow)
    if described is None or described.jobs is None:
        return program.jobs
    return described.jobs


def _runs(program: Program, workflow: str, triggers: Triggers) -> Iterator[dict[str, str | bool]]:
    """Yield what is known of each kind of run that the triggers start."""
    events = dict(triggers.events)
    described = program.workflows.get(workflow)
    if described and "workflow_call" in described.on:
        yield {}  # It sees its caller's event, which may be any.
        return
    is_generated = any(job.steps for job in program.jobs.values())
    if is_generated and events.keys() & PULL_REQUEST_EVENTS:
        events.setdefault("merge_group", {})

    for event, filters in events.items():
        given = _facts_of_trigger(program, event, filters)
        if described:
            given["workflow"] = workflow
        branches = _exact_branches(event, filters)
        for branch in branches:
            yield given | {"base_ref": branch}
        if not branches:
            yield given


def _facts_of_trigger(program: Program, event: str, filters: Mapping[str, Any]) -> dict[str, str | bool]:
    """Return the facts that all the runs of one trigger share."""
    given: dict[str, str | bool] = {"event": event}
    has_input_of_labels = any(setting.type is SettingType.LABELS for setting in program.inputs.values())
    if event not in _EVENTS_WITH_LABELS and not has_input_of_labels:
        given["labels"] = False
    only_branches = _has_filter(filters, "branches") and not _has_filter(filters, "tags")
    if event in _EVENTS_WITHOUT_TAG or (event == "push" and only_branches):
        given["tag"] = ""
    return given


def _exact_branches(event: str, filters: Mapping[str, Any]) -> list[str]:
    """Return the branches of a trigger if it names them all, with no pattern."""
    if event not in ("push", *PULL_REQUEST_EVENTS) or _has_filter(filters, "tags"):
        return []
    branches = list(filters.get("branches", []))
    if any(character in "*?+[!\\" for character in "".join(branches)):
        return []
    return branches


def _has_filter(filters: Mapping[str, Any], name: str) -> bool:
    return name in filters or f"{name}-ignore" in filters


def _may_run(program: Program, given: Mapping[str, str | bool], present: Collection[str]) -> set[str]:
    """Return those of the present groups that may run in a run with the given facts."""
    run = SupposedRun(program, given)
    if any(run.applies(skip.rule) is Answer.YES for skip in program.skips):
        return set()

    allowed = _allowed_groups(program, run, present)
    producers = program.producers().edges
    running: set[str] = set()
    asked_for: set[str] = set()
    for group in reversed(allowed):  # A group comes before its producers, so it can ask for them.
        if allowed[group] & _RUNS_BY_ITSELF or group in asked_for:
            running.add(group)
            asked_for.update(producers[group])
    return running


def _allowed_groups(program: Program, run: SupposedRun, present: Collection[str]) -> dict[str, set[JobState]]:
    """Return the present groups that nothing keeps from running, each with the states that it may have."""
    allowed: dict[str, set[JobState]] = {}
    for group, job in program.jobs.items():  # Producers come first.
        states = _possible_states(run, job) - {JobState.FORBIDDEN}
        if group not in present or not states:
            continue
        needed = set(job.needs)
        if job.rows_from:
            needed.add(job.rows_from)
        needed -= set(job.optional_needs)
        loses_every_row = any(run.applies(drop.rule) is Answer.YES for drop in job.drops)
        can_have_rows = needed.issubset(allowed) and not loses_every_row
        if can_have_rows or JobState.PREBUILT in states:
            allowed[group] = states
    return allowed


def _possible_states(run: SupposedRun, job: Job) -> set[JobState]:
    """Return the states that a group may have in a run. The first switch that applies decides."""
    states: set[JobState] = set()
    for switch in job.switches:
        answer = run.applies(switch.rule)
        if answer is not Answer.NO:
            states.add(switch.state)
        if answer is Answer.YES:
            return states
    return states | {JobState.FOLLOWS}


def _cause(program: Program, group: str, homes: list[str], workflows: Mapping[str, Triggers]) -> str:
    """Say why the group never runs in the workflows that have it, and what to do."""
    if not homes:
        return f"it is in no workflow; add it to the `jobs` of {' or '.join(workflows)}"
    where = " or ".join(homes)
    if not any(group in _may_run(program, {}, _groups_of(program, name)) for name in homes):
        return f"{where} lacks a group that it needs, or any that asks for it; add that to the workflow's `jobs`"

    fix = "add that trigger to `on` in the pack's [workflows], and to the workflow's file"
    events = [event for event in EVENTS if group in _may_run(program, {"event": event}, program.jobs)]
    trigger_events: set[str] = set()
    for name in homes:
        trigger_events.update(workflows[name].events)
    if events and trigger_events.isdisjoint(events) and len(events) <= _MAX_NAMED_EVENTS:
        return f"it waits for {' or '.join(events)}, which does not start {where}; {fix}"
    return f"no trigger of {where} gives the event, branch, tag or label that it waits for; {fix}"
