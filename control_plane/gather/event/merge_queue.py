"""Reads the labels of the pull requests in a merge group.

The queue makes a branch for each entry, named after its pull request, on top of the entry before. So a group holds
the entries whose branches end at one of its commits. Commit messages would not tell, since a rebase keeps them.
"""

import re
from urllib.parse import quote

from control_plane.clients.github import Answer, GitHub
from control_plane.clients.github_models import GitObject, Ref
from control_plane.errors import CutOff, ServiceError
from control_plane.gather.changes.github_changes import labels
from control_plane.gather.payload.read import Payload

MAX_ENTRIES = 100  # GitHub builds no more than this at once. Each takes one request.


class _Comparison(Answer):
    total_commits: int
    commits: list[GitObject]


def queued_labels(api: GitHub, repository: str, payload: Payload) -> list[str]:
    """Return the labels of all pull requests in the group. Raise ServiceError if some may be missing."""
    prefix = f"gh-readonly-queue/{payload.base_ref}/"
    last = _pull_request_of(payload.queue_branch, prefix)
    if last is None:
        raise ServiceError("the name of the queue's branch gives no pull request")
    numbers = {last, *_earlier_entries(api, repository, payload, prefix)}
    if len(numbers) > MAX_ENTRIES:
        raise CutOff(f"the group has more than {MAX_ENTRIES} pull requests")
    all_labels = set()
    for number in sorted(numbers):
        all_labels.update(labels(api, repository, number))
    return sorted(all_labels)


def _earlier_entries(api: GitHub, repository: str, payload: Payload, prefix: str) -> list[int]:
    """Return the numbers of the pull requests that are ahead in the queue and not merged yet."""
    # Branches come first: an entry whose branch is gone because it was merged is then missing from the commits too.
    refs = list(api.pages(Ref, f"/repos/{repository}/git/matching-refs/heads/{quote(prefix)}"))
    ends = f"{quote(payload.base_ref)}...{quote(payload.base_sha)}"
    comparison = api.get(_Comparison, f"/repos/{repository}/compare/{ends}")
    if len(comparison.commits) < comparison.total_commits:
        raise CutOff(f"GitHub's list of the group's commits is cut off at {len(comparison.commits)}")
    unmerged = {commit.sha for commit in comparison.commits}
    entries = {}
    for ref in refs:
        number = _pull_request_of(ref.branch, prefix)
        if number is not None and ref.object.sha in unmerged:
            entries[number] = ref.object.sha
    if unmerged and payload.base_sha not in entries.values():
        raise ServiceError("the queue no longer has a branch for the entry before this one")
    return list(entries)


def _pull_request_of(branch: str, prefix: str) -> int | None:
    """Return the number of the pull request that a branch of the queue is named after."""
    found = re.fullmatch(rf"{re.escape(prefix)}pr-([0-9]{{1,12}})-[0-9a-f]+", branch)
    return int(found[1]) if found else None
