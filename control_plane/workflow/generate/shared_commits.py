"""Tells from triggers alone when two runs can report on the same commit of a pull request."""

import re
from collections.abc import Mapping
from typing import Any

from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.workflow.generate.triggers import USUAL_DEFAULT_BRANCHES

Triggers = Mapping[str, Mapping[str, Any]]  # Each event, with its filters.

_WILDCARD = re.compile(r".?[?+]|[*\[]")
# Work on any pull request sends these events for its head, with nobody asking for a run.
_SENT_BY_ORDINARY_WORK = ("pull_request_review", "pull_request_review_comment", "create")
# These are for a commit that someone chooses. All events but these and a push are for the default branch.
_SENT_FOR_ANY_COMMIT = ("workflow_dispatch", "release", "deployment", "deployment_status", "registry_package")


def testing_event(on: Triggers) -> str:
    """Return the event whose runs test pull requests, or empty text if none does."""
    for event in sorted(PULL_REQUEST_EVENTS):
        if event in on:
            return event
    return "push" if _starts_on_topic_branches(on) else ""


def second_events(on: Triggers) -> list[str]:
    """Return the workflow's other events that can start a run for the commit that `testing_event` tests."""
    tester = testing_event(on)
    if not tester:
        return []
    events = [event for event in on if event in (*_SENT_BY_ORDINARY_WORK, *_SENT_FOR_ANY_COMMIT)]
    if tester != "push" and "push" in on and not _is_only_for_default_branch(on["push"]):
        events.append("push")
    return events


def comes_unasked(event: str, on: Triggers) -> bool:
    """Tell whether ordinary work on a pull request starts a run for one of the `second_events`."""
    if event == "push":
        return _starts_on_topic_branches(on)
    return event in _SENT_BY_ORDINARY_WORK


def start_for_same_commits(one: Triggers, other: Triggers) -> bool:
    """Tell whether two workflows both start by themselves for the same commit of a pull request."""
    bases = _base_branches(one)
    other_bases = _base_branches(other)
    if bases and _starts_on_topic_branches(other):
        return True
    if other_bases and _starts_on_topic_branches(one):
        return True
    if bases and other_bases:
        return any(_may_overlap(base, other_base) for base in bases for other_base in other_bases)
    if "merge_group" in one and "merge_group" in other:
        return True
    return _starts_on_topic_branches(one) and _starts_on_topic_branches(other)


def _base_branches(on: Triggers) -> list[str]:
    """Return the patterns of the branches whose pull requests start the workflow."""
    patterns = []
    for event in PULL_REQUEST_EVENTS:
        if event in on:
            patterns += _branches(on[event])
    return patterns


def _starts_on_topic_branches(on: Triggers) -> bool:
    """Tell whether a push to a branch of any name starts the workflow."""
    if "push" not in on:
        return False
    filters = on["push"]
    has_branch_filter = "branches" in filters or "branches-ignore" in filters
    if _has_tag_filter(filters) and not has_branch_filter:
        return False
    return any(pattern.startswith("*") for pattern in _branches(filters))


def _is_only_for_default_branch(filters: Mapping[str, Any]) -> bool:
    return not _has_tag_filter(filters) and all(branch in USUAL_DEFAULT_BRANCHES for branch in _branches(filters))


def _has_tag_filter(filters: Mapping[str, Any]) -> bool:
    return "tags" in filters or "tags-ignore" in filters


def _branches(filters: Mapping[str, Any]) -> list[str]:
    """Return the patterns that take branches in. Those that leave some out again do not count."""
    patterns = filters.get("branches", "**")
    if isinstance(patterns, str):
        patterns = [patterns]
    return [pattern for pattern in patterns if not pattern.startswith("!")]


def _may_overlap(one: str, other: str) -> bool:
    """Compare two patterns of branches as far as their first wildcards."""
    return one == other or _may_cover(one, other) or _may_cover(other, one)


def _may_cover(pattern: str, other: str) -> bool:
    fixed_start = _WILDCARD.split(pattern)[0]
    other_start = _WILDCARD.split(other)[0]
    return fixed_start != pattern and other_start.startswith(fixed_start)
