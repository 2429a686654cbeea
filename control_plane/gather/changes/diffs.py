"""Finds the changed paths of an event in the checkout."""

from dataclasses import replace

from control_plane.clients.git import Commit, Diff, Git, is_sha
from control_plane.errors import ServiceError
from control_plane.gather.payload.read import Payload

UNKNOWN_DIFF = "the changed paths are unknown, so CI runs"
_NO_BASE = "the clone lacks the base commit (use fetch-depth: 0)"


def event_diff(git: Git, event: str, payload: Payload, head: Commit, event_sha: str) -> Diff:
    """Return the paths that an event changes. Raise ServiceError where git cannot give a sure answer."""
    if event == "push":
        return _push(git, payload, head, event_sha)
    if event == "merge_group":
        return _merge_group(git, payload, head)
    is_test_merge = head.parents[1:] == [payload.head_sha]
    if event == "pull_request" and is_test_merge:
        try:
            return git.diff(head.parents[0], head.sha)
        except ServiceError:
            raise ServiceError("the clone lacks the merge commit's parent (use fetch-depth: 2)") from None
    return _pull_request_branch(git, event, payload, head)


def _push(git: Git, payload: Payload, head: Commit, event_sha: str) -> Diff:
    if head.sha == payload.base_sha and head.sha != payload.head_sha:
        raise ServiceError("the checkout is the commit before the push")
    git.ensure(payload.base_sha)
    diff = git.diff(payload.base_sha, head.sha)
    if is_sha(event_sha) and event_sha == payload.head_sha and head.sha != event_sha:
        # This job checked out another commit, but the jobs that do the work may well check out the pushed one.
        git.ensure(payload.head_sha)
        return diff.including(git.diff(payload.base_sha, payload.head_sha))
    return diff


def _pull_request_branch(git: Git, event: str, payload: Payload, head: Commit) -> Diff:
    """Return a pull request's changes where the checkout is not its test merge."""
    tip = payload.head_sha
    if not is_sha(tip):
        raise ServiceError("the payload names no head commit")
    if tip != head.sha and not git.is_shallow():
        git.ensure(tip)
    fork_point = _fork_point(git, payload, tip)
    if fork_point == tip:
        raise ServiceError("the base already holds the pull request's head")
    diff = git.diff(fork_point, tip)
    if tip == head.sha or event == "pull_request_target":
        return diff
    # A branch that is checked out by name may have moved since the event, and the checkout is what gets built.
    checked_out = git.diff(_fork_point(git, payload, head.sha), head.sha)
    return diff.including(checked_out)


def _fork_point(git: Git, payload: Payload, tip: str) -> str:
    """Return the newest commit of the base that `tip` holds.

    The payload's base can lag behind what the branch has merged. A diff from it would miss a revert of that.
    """
    branch_tip = git.branch_tip(payload.base_ref)
    if not _has_commit(git, payload.base_sha):
        if not branch_tip:
            raise ServiceError(_NO_BASE)
        return git.merge_base(branch_tip, tip)
    fork_point = git.merge_base(payload.base_sha, tip)
    if git.is_ancestor(fork_point, branch_tip) and not git.is_ancestor(tip, branch_tip):
        return git.merge_base(branch_tip, tip)
    return fork_point


def _merge_group(git: Git, payload: Payload, head: Commit) -> Diff:
    if is_sha(payload.head_sha) and head.sha != payload.head_sha:
        raise ServiceError("the checkout is not the merge group's commit")
    # base_sha can be the queue's previous entry, whose changes this run also has to answer for.
    try:
        base = git.merge_base(git.branch_tip(payload.base_ref), head.sha)
    except ServiceError:
        return replace(_since_previous_entry(git, payload, head), whole=False)
    if base == head.sha:  # The group has been merged since.
        return _since_previous_entry(git, payload, head)
    return git.diff(base, head.sha)


def _since_previous_entry(git: Git, payload: Payload, head: Commit) -> Diff:
    if not _has_commit(git, payload.base_sha):
        raise ServiceError(_NO_BASE)
    return git.diff(payload.base_sha, head.sha)


def _has_commit(git: Git, sha: str) -> bool:
    return is_sha(sha) and git.commit(sha) is not None
