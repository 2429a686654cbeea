"""Changed paths and labels from the API. A list that may be cut off is an error, never a short list."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from urllib.parse import quote

from pydantic import ConfigDict

from control_plane.clients.git import Commit, Diff, is_sha
from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.errors import CutOff, ServiceError
from control_plane.gather.event.payload import Payload
from control_plane.model.facts import PULL_REQUEST_EVENTS

MAX_PULL_REQUEST_FILES = 3000
MAX_COMPARED_FILES = 300


class File(Answer):
    filename: str
    status: str | None = None
    previous_filename: str | None = None
    patch: str | None = None


class Label(Answer):
    name: str


class Comparison(Answer):
    status: str
    files: list[File]


class _End(Answer):
    ref: str
    sha: str = ""


class _PullRequest(Answer):
    head: _End
    base: _End
    changed_files: int = 0


class _Parent(Answer):
    sha: str


class _Commit(Answer):
    parents: list[_Parent]


class Whole(Answer):
    model_config = ConfigDict(extra="allow")


def labels(api: GitHub, repository: str, number: int) -> list[str]:
    return [label.name for label in api.pages(Label, f"/repos/{repository}/issues/{number}/labels")]


def compare(api: GitHub, repository: str, base: str, head: str) -> Comparison:
    # The files all come with the first page, so one commit a page is enough.
    return api.get(Comparison, f"/repos/{repository}/compare/{quote(base)}...{quote(head)}", per_page=1)


def is_ancestor(api: GitHub, repository: str, older: str, newer: str) -> bool:
    return compare(api, repository, older, newer).status in ("ahead", "identical")


def commit(api: GitHub, repository: str, sha: str) -> Commit:
    answer = api.get(_Commit, f"/repos/{repository}/git/commits/{sha}")
    return Commit(sha=sha, parents=[parent.sha for parent in answer.parents])


def compared_files(comparison: Comparison) -> list[File]:
    if len(comparison.files) >= MAX_COMPARED_FILES:
        raise CutOff(f"GitHub's comparison is cut off at {MAX_COMPARED_FILES} files")
    return comparison.files


def as_diff(files: Iterable[File], submodules: Collection[str]) -> Diff:
    """The API gives no file modes, so a submodule is a known one, or shows as one in its patch."""
    paths, gitlinks, added, deleted = set(), set(), set(), set()
    has_statuses = True
    for file in files:
        paths |= {file.filename, file.previous_filename or file.filename}
        if (file.patch or "").partition("\n")[2][1:].startswith("Subproject commit "):
            gitlinks.add(file.filename)
        has_statuses &= bool(file.status)
        if file.status in ("added", "copied", "renamed"):
            added.add(file.filename)
        if file.status in ("removed", "renamed"):
            deleted.add(file.previous_filename or file.filename)
    diff = Diff(paths=sorted(paths), submodules=sorted(gitlinks | paths.intersection(submodules)))
    # A file that takes the name of a renamed one is a change to that path, as it is in git.
    return replace(diff, added=sorted(added - deleted), deleted=sorted(deleted - added)) if has_statuses else diff


def api_diff(api: GitHub, repository: str, event: str, payload: Payload, submodules: Collection[str]) -> Diff:
    if event == "merge_group":
        if not payload.base_ref:
            raise ServiceError("the payload names no base branch")
        comparison = compare(api, repository, payload.base_ref, payload.head_sha)
        if comparison.status in ("behind", "identical"):  # The group has been merged since.
            comparison = compare(api, repository, payload.base_sha, payload.head_sha)
        return as_diff(compared_files(comparison), submodules)
    if event != "push":
        return as_diff(_pull_request_files(api, repository, payload), submodules)
    return between(api, repository, payload.base_sha, payload.head_sha, submodules)


def caller_diff(api: GitHub, repository: str, event: str, payload: Payload) -> Diff:
    """Where a pull request's files cannot be had, its two commits are compared. That needs only `contents: read`."""
    try:
        return api_diff(api, repository, event, payload, ())
    except ServiceError as error:
        has_commits = is_sha(payload.base_sha) and is_sha(payload.head_sha)
        if event not in PULL_REQUEST_EVENTS or isinstance(error, CutOff | RateLimited) or not has_commits:
            raise
    comparison = compare(api, repository, payload.base_sha, payload.head_sha)
    if comparison.status in ("behind", "identical"):
        raise ServiceError("the base already holds the pull request's head")
    return as_diff(compared_files(comparison), ())


def between(api: GitHub, repository: str, old: str, new: str, submodules: Collection[str] = ()) -> Diff:
    """Every path that may differ between two commits, whichever of them is ahead."""
    forward = compare(api, repository, old, new)
    files = compared_files(forward)
    if forward.status in ("ahead", "identical"):
        return as_diff(files, submodules)
    # A comparison starts at the merge base, and a force push also undoes what came after that.
    undone = compared_files(compare(api, repository, new, old))
    return replace(as_diff([*files, *undone], submodules), added=None, deleted=None)


def _pull_request_files(api: GitHub, repository: str, payload: Payload) -> list[File]:
    path = f"/repos/{repository}/pulls/{payload.number}"
    files = list(api.pages(File, f"{path}/files"))
    # The list is of the pull request as it is today. Asking afterwards also catches a push between two pages.
    current = api.get(_PullRequest, path)
    if current.head.sha != payload.head_sha or payload.base_ref not in ("", current.base.ref):
        raise ServiceError("the pull request's head or base has moved, so GitHub lists the files of another change")
    if len(files) < max(payload.changed_files, current.changed_files) or len(files) >= MAX_PULL_REQUEST_FILES:
        raise CutOff(f"GitHub's list of the pull request's files is cut off at {len(files)}")
    return files
