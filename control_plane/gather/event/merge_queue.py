"""Reads the labels of the pull requests in a merge group.

The queue makes a branch for each entry, named after its pull request, on top of the entry before. So a group holds
the entries whose branches end at one of its commits. Commit messages would not tell, since a rebase keeps them.
"""

import re
from urllib.parse import quote

from control_plane.clients.github import Answer, GitHub
from control_plane.errors import CutOff, ServiceError
from control_plane.gather.changes.github_changes import labels
from control_plane.gather.event.payload import Payload

MAX_ENTRIES = 100  # GitHub builds no more than this at once. Each takes one request.


class _Commit(Answer):
    sha: str


class _Ref(Answer):
    ref: str
    object: _Commit


class _Comparison(Answer):
    total_commits: int
    commits: list[_Commit]


def queued_labels(api: GitHub, repository: str, payload: Payload) -> list[str]:
    """Return the labels of all pull requests in the group. Raise ServiceError if some may be missing."""
    prefix = f"gh-readonly-queue/{payload.base_ref}/"
    last = _pull_request_of(payload.queue_branch, prefix)
    if last is None:
        raise ServiceError("the name of the queue's branch gives no pull request")
    numbers = {last, *_earlier_entries(api, repository, payload, prefix)}
    if len(numbers) > MAX_ENTRIES:
        raise CutOff(f"the group has more than {MAX_ENTRIES} pull requests")
    return sorted({label for number in sorted(numbers) for label in labels(api, repository, number)})


def _earlier_entries(api: GitHub, repository: str, payload: Payload, prefix: str) -> list[int]:
    # Branches come first: an entry whose branch is gone because it was merged is then missing from the commits too.
    refs = list(api.pages(_Ref, f"/repos/{repository}/git/matching-refs/heads/{quote(prefix)}"))
    ends = f"{quote(payload.base_ref)}...{quote(payload.base_sha)}"
    comparison = api.get(_Comparison, f"/repos/{repository}/compare/{ends}")
    if len(comparison.commits) < comparison.total_commits:
        raise CutOff(f"GitHub's list of the group's commits is cut off at {len(comparison.commits)}")
    unmerged = {commit.sha for commit in comparison.commits}
    entries = {}
    for ref in refs:
        number = _pull_request_of(ref.ref.removeprefix("refs/heads/"), prefix)
        if number is not None and ref.object.sha in unmerged:
            entries[number] = ref.object.sha
    if unmerged and payload.base_sha not in entries.values():
        raise ServiceError("the queue no longer has a branch for the entry before this one")
    return list(entries)


def _pull_request_of(branch: str, prefix: str) -> int | None:
    found = re.fullmatch(rf"{re.escape(prefix)}pr-([0-9]{{1,12}})-[0-9a-f]+", branch)
    return int(found[1]) if found else None
