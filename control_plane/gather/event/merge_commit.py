"""Refuses a pull request's run whose test merge is not of the head and base that the event names.

GitHub makes that merge in the background, and can start a run on the one from before a push or a change of base. Every
job checks out that same commit, and a re-run keeps it, so no plan could make such a run test the change.
"""

from contextlib import suppress

from control_plane.clients.git import Commit, Git, is_sha
from control_plane.errors import InputError, ServiceError
from control_plane.gather.event.run_api import RunApi
from control_plane.gather.payload.read import Payload

BASE_HISTORY = 100  # The commits of the base branch that are fetched when the API cannot be asked.
_NEW_HEAD_ACTIONS = ("opened", "synchronize")
_WAY_FORWARD = "A re-run keeps that merge. Push a commit to the pull request, even an empty one, to get a new merge."


class StaleMerge(InputError):
    """The run is of a test merge that lacks the change."""


def refuse_stale_merge(head: Commit, payload: Payload, event_sha: str, api: RunApi, git: Git | None) -> None:
    """Raise StaleMerge if `head` is a stale test merge, and ServiceError if that cannot be found out.

    `git` is the clone of the pull request's repository, if the run has one.
    """
    if not _is_test_merge(head, payload, event_sha):
        return
    base, merged = head.parents
    if merged != payload.head_sha:
        raise _refusal(f"is of the commit {merged[:12]}, but the pull request's head is {payload.head_sha[:12]}")
    if payload.action in _NEW_HEAD_ACTIONS or not payload.base_ref:  # A merge of a new head is itself new.
        return
    _refuse_earlier_base(base, payload, api, git)


def _refuse_earlier_base(base: str, payload: Payload, api: RunApi, git: Git | None) -> None:
    """Raise an error if the merge's `base` commit is from a branch that the pull request no longer targets."""
    if base == payload.base_sha and base != payload.old_base_sha:
        return
    # The payload's base often lags behind the merge's, which is harmless. Only the branch can tell.
    try:
        is_current = _is_of_base_branch(base, payload, api, git)
    except ServiceError as error:
        doubt = f"may still be with an earlier base than {payload.base_ref} ({error})"
        if payload.retargeted:
            raise _refusal(doubt) from None
        raise ServiceError(f"GitHub's test merge {doubt}") from None
    if not is_current:
        raise _refusal(f"is with the commit {base[:12]} of an earlier base, and not with {payload.base_ref}")


def _is_test_merge(head: Commit, payload: Payload, event_sha: str) -> bool:
    """Tell whether GitHub made this commit to test the pull request. A branch's own tip can be a merge too."""
    if len(head.parents) != 2 or head.sha == payload.head_sha or not is_sha(payload.head_sha):
        return False
    if payload.closed:  # The run is then of a commit of the base branch.
        return False
    base, merged = head.parents
    has_githubs_subject = head.subject == f"Merge {merged} into {base}"
    return merged == payload.head_sha or head.sha == event_sha or has_githubs_subject


def _is_of_base_branch(base: str, payload: Payload, api: RunApi, git: Git | None) -> bool:
    """Tell whether the commit `base` is on the base branch. Ask the clone, then the API, and only then fetch.

    After a change of base, the commit must also be no older than the base that the event names.
    """
    # The new branch may hold the old one's tip. A merge with that would still lack what the new branch adds.
    oldest = payload.base_sha if payload.retargeted else base

    def ask_the_api() -> bool:
        return api.is_ancestor(oldest, base) and api.is_ancestor(base, payload.base_ref)

    if git is None:
        return ask_the_api()
    if git.is_ancestor(oldest, base) and git.is_ancestor(base, git.branch_tip(payload.base_ref)):
        return True
    with suppress(ServiceError):
        return ask_the_api()
    tip = git.fetch_branch(payload.base_ref, depth=BASE_HISTORY)
    if git.is_ancestor(base, tip):
        return git.is_ancestor(oldest, base)
    if git.is_shallow() and not git.is_ancestor(payload.base_sha, tip):
        raise ServiceError(f"its base is not among the last {BASE_HISTORY} commits of that branch")
    return False


def _refusal(cause: str) -> StaleMerge:
    return StaleMerge(f"GitHub's test merge {cause}, so no job of this run would test the change. {_WAY_FORWARD}")
