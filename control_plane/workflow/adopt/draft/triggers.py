"""Turns the `on.paths` and `paths-ignore` of pull requests into the patterns of skip rules."""

from dataclasses import dataclass, field

import yaml

from control_plane.actions.expressions import ExpressionError, expressions_in, parse, references
from control_plane.actions.workflow_file import child, entries, events_of, one_or_many
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.program import Program
from control_plane.pack.read.places import place
from control_plane.workflow.adopt.draft.conditions import EVENT, truth_of
from control_plane.workflow.adopt.draft.patterns import Untranslatable, from_github
from control_plane.workflow.adopt.model import AdoptedWorkflow
from control_plane.workflow.adopt.neighbours import concurrency_group
from control_plane.workflow.adopt.source import key_of, line_of

FILTER_KEYS = ("paths", "paths-ignore")

_PUSH_STAYS = (
    "a rule would also run the jobs where it knows no diff, as on a new branch, and one of them may publish something"
)
_OWN_TO_A_PULL_REQUEST = {
    ("github", "head_ref"),
    ("github", "run_id"),
    ("github", "run_number"),
    ("github", "event", "number"),
    ("github", "event", "pull_request", "id"),
    ("github", "event", "pull_request", "number"),
    ("github", "event", "pull_request", "head", "ref"),
    ("github", "event", "pull_request", "head", "sha"),
}
# Under pull_request_target these are the default branch's.
_OWN_TO_A_TEST_MERGE = {("github", "ref"), ("github", "ref_name"), ("github", "sha"), ("github", "workflow_ref")}


@dataclass(frozen=True, kw_only=True)
class TriggerFilters:
    events_by_patterns: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def trigger_filters(workflow: AdoptedWorkflow) -> TriggerFilters:
    """Translate the path filter of each event, or say why it stays."""
    found = TriggerFilters()
    for event in entries(workflow.document, "on"):
        key = filter_key(workflow.document, event)
        if not key:
            continue
        subject = f"{workflow.name}:{line_of(key)}: `on.{event}.{key.value}`"
        try:
            _check_that_it_can_move(workflow, event)
            patterns = _patterns_of(workflow.document, event)
        except Untranslatable as reason:
            found.kept.append(f"{subject} stays, because {reason}.")
            continue
        found.events_by_patterns.setdefault(patterns, []).append(event)
        found.changed.append(
            f"{subject} is now a skip rule, so the gate reports on every change. If the diff is unknown, the jobs run."
        )
    return found


def filter_key(document: yaml.Node | None, event: str) -> yaml.Node | None:
    """Return the key of an event's path filter, if it has one that GitHub applies."""
    if event not in (*PULL_REQUEST_EVENTS, "push"):
        return None
    keys = [key_of(child(document, "on", event), name) for name in FILTER_KEYS]
    return next(filter(None, keys), None)


def overruled_filter(document: yaml.Node, workflow: str, pack: Program) -> tuple[yaml.Node, str] | None:
    """Find a path filter that was put back with other patterns than those of the skip rule that took its place.

    Return its key, and what is wrong: a change that only the new filter takes in would start a run that does nothing.
    """
    for event in PULL_REQUEST_EVENTS:
        key = filter_key(document, event)
        if not key:
            continue
        try:
            written = _patterns_of(document, event)
        except Untranslatable:
            written = ()
        for fact in _facts_of_skip_rules(pack, workflow, event):
            if tuple(pattern.text for pattern in pack.paths.filters[fact]) != written:
                at = place(pack.origin, pack.facts[pack.names[fact]].at)
                return key, (
                    f"`on.{event}.{key.value}` differs from the filter at {at}, whose rule skips all jobs for "
                    "any change that it does not match. Keep the patterns there, and remove this key."
                )
    return None


def _facts_of_skip_rules(pack: Program, workflow: str, event: str) -> list[str]:
    """Return the facts with `paths` by which the pack skips one event of one workflow."""
    facts = []
    for skip in pack.skips:
        for clause in skip.rule.when or ():
            wanted = {test.slot: test.wanted for test in clause}
            if _is_among(workflow, wanted.get("workflow")) and _is_among(event, wanted.get("event")):
                facts += [fact for fact in pack.paths.filters if pack.names[fact] in wanted]
    return facts


def _is_among(value: str, wanted: object) -> bool:
    return value == wanted or (isinstance(wanted, tuple) and value in wanted)


def _patterns_of(document: yaml.Node, event: str) -> tuple[str, ...]:
    settings = child(document, "on", event)
    keys = [key for key in FILTER_KEYS if key in entries(settings)]
    if len(keys) > 1:
        raise Untranslatable("GitHub refuses `paths` beside `paths-ignore`")
    return from_github(one_or_many(settings, keys[0]), are_ignored=keys[0] != "paths")


def _check_that_it_can_move(workflow: AdoptedWorkflow, event: str) -> None:
    """Raise Untranslatable if a run that starts and skips its jobs, or one that does more, could do harm."""
    document = workflow.document
    if event == "push":
        raise Untranslatable(_PUSH_STAYS)
    if workflow.why_path_filters_stay:
        raise Untranslatable(workflow.why_path_filters_stay)
    if "workflow_call" in events_of(document):
        raise Untranslatable("other workflows call this one, and the filter is not for their runs")
    if "closed" in one_or_many(document, "on", event, "types"):
        raise Untranslatable("a rule may know no diff of a closed pull request, and would then run the jobs")
    if not _keeps_pull_requests_apart(concurrency_group(document), event):
        raise Untranslatable("all pull requests share the concurrency group, so a run with no work could cancel one")
    for job in workflow.jobs:
        may_start = event != EVENT or truth_of(parse(job.condition or "true")) is not False
        if may_start and child(job.node, "environment"):
            raise Untranslatable(f"the job {job.id} deploys, and a rule would run it whenever the diff is unknown")


def _keeps_pull_requests_apart(group: str, event: str) -> bool:
    """Tell whether the runs of each pull request have a concurrency group of their own, or none."""
    if not group:
        return True
    try:
        read = {reference for expression in expressions_in(group) for reference in references(expression)}
    except ExpressionError:
        return False
    if event == EVENT and read & _OWN_TO_A_TEST_MERGE:
        return True
    return bool(read & _OWN_TO_A_PULL_REQUEST)
