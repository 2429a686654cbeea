"""Names a workflow's required check.

GitHub tells checks apart by their names alone. If two runs both report `gate` on a commit, the quicker one allows the
merge. So the main workflow has that name, and any other has "NAME / gate". And a run that another event starts for a
pull request's commit has the event after the name, as in "gate (push)". A pack may choose the name.
"""

from dataclasses import dataclass
from typing import Any

from control_plane.actions.job_names import CALL_SEPARATOR
from control_plane.actions.workflow_file import entries, events_of, items, scalar
from control_plane.errors import InputError
from control_plane.workflow.generate.committed import Committed, other_workflows
from control_plane.workflow.generate.files import DEFAULT_NAME, own_workflows
from control_plane.workflow.generate.leeway import ABSENT, Either, either
from control_plane.workflow.generate.parts import GATE, WorkflowSpec, expression
from control_plane.workflow.generate.shared_commits import (
    Triggers,
    comes_unasked,
    second_events,
    start_for_same_commits,
    testing_event,
)
from control_plane.workflow.generate.triggers import DEFAULT, triggers
from control_plane.workflow.possible_values import may_run_on


@dataclass(frozen=True, kw_only=True)
class GateName:
    name: str  # The check to require.
    clashes: bool  # Another workflow really reports `gate` on the same commits of pull requests.


@dataclass(frozen=True, kw_only=True, order=True)
class _Rank:
    """How weak a file's claim to the name `gate` is. The lowest rank wins, and earlier fields weigh more."""

    tests_no_pull_request: bool
    is_generated: bool  # A file that someone wrote cannot be renamed.
    lacks_the_name_now: bool
    lacks_pull_request_event: bool
    has_unusual_file_name: bool
    file_name: str


def gate_name(spec: WorkflowSpec, committed: Committed) -> GateName:
    """Choose the name. One that the committed file has of its own stays, since a branch may require it."""
    on = _triggers_of_target(spec)
    if spec.declared.gate:
        _check_name_is_free(spec, on)
        return GateName(name=spec.declared.gate, clashes=False)

    own_rank = _rank(spec.name, on, is_generated=True, has_the_name=committed.gate_name == GATE)
    is_main = is_main_of_pack(spec)
    clashes = False
    for rival in filter(reports_gate, other_workflows(spec.root, spec.name)):
        rivals_on = triggers_of(rival)
        rivals_rank = _rank(rival.name, rivals_on, is_generated=rival.is_generated, has_the_name=True)
        if rivals_rank < own_rank and not _is_of_same_pack(rival, spec):
            is_main = False
        if start_for_same_commits(on, rivals_on):
            clashes = True

    # The gate of an idle run finds a job whose name ends like this, as it does in a called workflow.
    own_name = f"{spec.stem}{CALL_SEPARATOR}{GATE}"
    if is_main and committed.gate_name != own_name:
        return GateName(name=GATE, clashes=clashes)
    return GateName(name=own_name, clashes=clashes)


def _check_name_is_free(spec: WorkflowSpec, on: Triggers) -> None:
    """Refuse the pack's own name for the check if another workflow reports it on the same commits."""
    name = spec.declared.gate
    for rival in other_workflows(spec.root, spec.name):
        if reports_gate(rival, name) and start_for_same_commits(on, triggers_of(rival)):
            raise InputError(
                f"{spec.declared.at.child('gate')}: {rival.name} also reports a check named {name!r}, so the quicker "
                "of the two would allow a merge. Rename one of them."
            )


def name_of_gate_job(spec: WorkflowSpec, chosen: GateName) -> Either:
    """Return the `name` of the gate's job, with the other names that a committed file may have."""
    names = [chosen.name]
    if not chosen.clashes and not spec.declared.gate:
        names.append(GATE)
    fixed_names: list[Any] = list(names)
    if GATE in names:
        fixed_names.append(ABSENT)  # A job with no name goes by its id.

    on = _triggers_of_target(spec)
    if not second_events(on):
        return either(ABSENT if chosen.name == GATE else chosen.name, *fixed_names)
    names_with_event = [name + event_suffix(testing_event(on)) for name in names]
    if _does_less_unasked(spec, on):
        return either(*names_with_event)
    return either(*names_with_event, *fixed_names)


def event_suffix(tester: str) -> str:
    """Return an expression that gives " (EVENT)", except in a pull request's own run, a queue or the default branch."""
    conditions = [
        f"github.event_name != '{tester}'",
        "github.event_name != 'merge_group'",
        "github.ref_name != github.event.repository.default_branch",
    ]
    return expression(f"{' && '.join(conditions)} && format(' ({{0}})', github.event_name) || ''")


def _does_less_unasked(spec: WorkflowSpec, on: Triggers) -> bool:
    """Tell whether ordinary work on a pull request starts a second run that lacks a job of the first."""
    tester = testing_event(on)
    jobs = [spec.program.jobs[group] for group in spec.groups]
    for event in second_events(on):
        if not comes_unasked(event, on):
            continue
        for job in jobs:
            loses_its_label = job.reads_labels and event == "push"
            if may_run_on(job, tester) and (loses_its_label or not may_run_on(job, event)):
                return True
    return False


def is_main_of_pack(spec: WorkflowSpec) -> bool:
    """Tell whether no other workflow of the pack has a better claim to be the one that tests pull requests."""
    candidates = own_workflows(spec.program)
    if spec.entry not in candidates:
        return True
    for event in ("pull_request", "pull_request_target"):
        with_event = [name for name in candidates if event in (spec.program.workflows[name].on or DEFAULT)]
        candidates = with_event or candidates
    main = DEFAULT_NAME if DEFAULT_NAME in candidates else candidates[0]
    return spec.entry == main


def _is_of_same_pack(rival: Committed, spec: WorkflowSpec) -> bool:
    """Tell whether the pack declares both workflows, and so has already settled which is the main one."""
    are_declared = spec.entry == spec.name and rival.name in spec.program.workflows
    return are_declared and rival.is_generated and rival.rules == spec.rules


def _rank(file_name: str, on: Triggers, *, is_generated: bool, has_the_name: bool) -> _Rank:
    return _Rank(
        tests_no_pull_request=not testing_event(on),
        is_generated=is_generated,
        lacks_the_name_now=not has_the_name,
        lacks_pull_request_event="pull_request" not in on,
        has_unusual_file_name=file_name != DEFAULT_NAME,
        file_name=file_name,
    )


def reports_gate(workflow: Committed, name: str = GATE) -> bool:
    """Tell whether a workflow starts by itself, and reports a check of the gate's name."""
    starts_by_itself = any(event != "workflow_call" for event in events_of(workflow.document))
    return starts_by_itself and workflow.has_check(name)


def _triggers_of_target(spec: WorkflowSpec) -> Triggers:
    return {event: filters or {} for event, filters in triggers(spec).items()}


def triggers_of(workflow: Committed) -> Triggers:
    on: dict[str, dict[str, Any]] = {}
    for event in events_of(workflow.document):
        on[event] = {}
        for key, node in entries(workflow.document, "on", event).items():
            on[event][key] = scalar(node) or [scalar(item) for item in items(node)]
    return on
