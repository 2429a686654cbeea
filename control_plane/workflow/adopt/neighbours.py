"""Tells what the repository's other workflows mean for the one to adopt: the name of its check, and who watches it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import yaml

from control_plane.actions.job_names import CALL_SEPARATOR
from control_plane.actions.workflow_file import called_file, child, entries, items, scalar
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.gate_name import event_suffix, reports_gate, triggers_of
from control_plane.workflow.generate.parts import GATE, expression
from control_plane.workflow.generate.shared_commits import (
    comes_unasked,
    second_events,
    start_for_same_commits,
    testing_event,
)

# The usual suffix is empty on the default branch, which is where `pull_request_target` runs.
_SUFFIX_OF_OTHER_EVENTS = expression(
    "github.event_name != 'pull_request' && github.event_name != 'merge_group' "
    "&& format(' ({0})', github.event_name) || ''"
)


def name_of_gate(workflow: Committed, others: Sequence[Committed]) -> str:
    """Return a `name` for the gate's job. GitHub tells checks apart by name alone, so no other may report it."""
    on = triggers_of(workflow)
    name = GATE
    has_gate = bool(workflow.gate_name)  # It is then a copy, whose gate has the name of the original's.
    if has_gate or not testing_event(on) or workflow.has_check(GATE) or any(map(reports_gate, others)):
        stem = workflow.name.rpartition(".")[0]
        name = f"{stem}{CALL_SEPARATOR}{GATE}"
    if has_both_pull_request_events(workflow):
        name += _SUFFIX_OF_OTHER_EVENTS
    elif any(comes_unasked(event, on) for event in second_events(on)):
        name += event_suffix(testing_event(on))
    return name


def has_both_pull_request_events(workflow: Committed) -> bool:
    """Tell whether each commit of a pull request gets two runs, of which each may leave the work to the other."""
    return triggers_of(workflow).keys() >= set(PULL_REQUEST_EVENTS)


def has_caller(workflow: Committed, others: Sequence[Committed]) -> bool:
    jobs = [job for other in others for job in entries(other.document, "jobs").values()]
    return any(called_file(scalar(job, "uses")) == workflow.name for job in jobs)


def rival_of_gate(workflow: Committed, others: Sequence[Committed]) -> str:
    """Return the name of another workflow that reports the check of this one's gate on the same commits, if any."""
    on = triggers_of(workflow)
    for other in others:
        if reports_gate(other, workflow.gate_name) and start_for_same_commits(on, triggers_of(other)):
            return other.name
    return ""


def why_more_runs_would_matter(workflow: Committed, others: Sequence[Committed]) -> str:
    """Say what a run would set off in another workflow, even one in which every job is left out."""
    group = concurrency_group(workflow.document)
    for other in others:
        if watches(other, workflow):
            return f"{other.name} starts after each run of this workflow, and would start more often"
        if group and group == concurrency_group(other.document) and "github.workflow" not in group:
            return f"{other.name} has the same concurrency group, so a run with no work could cancel one of its runs"
    return ""


def watches(watcher: Committed, workflow: Committed) -> bool:
    """Tell whether the runs of `workflow` start `watcher`, through its event `workflow_run`."""
    title = scalar(workflow.document, "name") or WORKFLOW_FOLDER + workflow.name
    watched = child(watcher.document, "on", "workflow_run", "workflows")
    patterns = [scalar(watched), *map(scalar, items(watched))]
    return any(fnmatchcase(title.lower(), pattern.lower()) or pattern == title for pattern in patterns)


def concurrency_group(document: yaml.Node | None) -> str:
    return scalar(document, "concurrency") or scalar(document, "concurrency", "group")
