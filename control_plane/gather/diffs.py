"""Finds the changed paths of an event in the checkout."""

from control_plane.clients.git import Commit, Diff, Git, is_sha
from control_plane.errors import ServiceError
from control_plane.gather.payload import Payload

UNKNOWN_DIFF = "the changed paths are unknown, so CI runs, supposing that no submodule changed"


def event_diff(git: Git, event: str, payload: Payload, head: Commit, event_sha: str) -> Diff:
    """Raises ServiceError where git cannot give a sure answer."""
    if event == "push":
        if head.sha == payload.base_sha != payload.head_sha:
            raise ServiceError("the checkout is the commit before the push")
        git.ensure(payload.base_sha)
        return git.diff(payload.base_sha, head.sha)
    if event == "merge_group":
        return _merge_group(git, payload, head)
    if event == "pull_request" and _is_test_merge(head, payload, event_sha):
        try:
            return git.diff(head.parents[0], head.sha)
        except ServiceError:
            raise ServiceError("the clone lacks the merge commit's parent (use fetch-depth: 2)") from None
    tip = payload.head_sha
    if not is_sha(tip):
        raise ServiceError("the payload names no head commit")
    if tip != head.sha and not git.is_shallow():
        git.ensure(tip)
    base = _first_present(git, payload.base_sha, *_branch_names(payload.base_ref))
    if (fork_point := git.merge_base(base, tip)) == tip:
        raise ServiceError("the base already holds the pull request's head")
    diff = git.diff(fork_point, tip)
    if tip == head.sha:
        return diff
    if event == "pull_request_target":
        return diff._replace(base="")
    # A branch that is checked out by name may have moved since the event, and the checkout is what gets built.
    return diff.including(git.diff(git.merge_base(base, head.sha), head.sha))._replace(base="")


def _is_test_merge(head: Commit, payload: Payload, event_sha: str) -> bool:
    """A branch tip can be a merge too, and its first parent says nothing about the pull request."""
    if len(head.parents) != 2 or head.sha == payload.head_sha:
        return False
    return head.parents[1] == payload.head_sha or head.sha == event_sha


def _merge_group(git: Git, payload: Payload, head: Commit) -> Diff:
    # base_sha can be the queue's previous entry, whose changes this run also has to answer for.
    try:
        base = git.merge_base(_first_present(git, *_branch_names(payload.base_ref)), head.sha)
    except ServiceError:
        return git.diff(_first_present(git, payload.base_sha), head.sha)._replace(whole=False)
    return git.diff(_first_present(git, payload.base_sha) if base == head.sha else base, head.sha)


def _branch_names(branch: str) -> list[str]:
    return [f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"] if branch else []


def _first_present(git: Git, *names: str) -> str:
    for name in names:
        if (is_sha(name) or name.startswith("refs/")) and (commit := git.commit(name)):
            return commit.sha
    raise ServiceError("the clone lacks the base commit (use fetch-depth: 0)")
