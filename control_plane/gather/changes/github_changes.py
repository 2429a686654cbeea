"""Reads changed paths, commits and labels from GitHub. A list that may be cut off is an error, never a short list."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from urllib.parse import quote

from control_plane.clients.git import Commit, Diff, is_sha
from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.clients.github_models import GitObject, Label
from control_plane.errors import CutOff, ServiceError
from control_plane.gather.payload.read import Payload
from control_plane.model.facts import PULL_REQUEST_EVENTS

MAX_PULL_REQUEST_FILES = 3000
MAX_COMPARED_FILES = 300


class File(Answer):
    filename: str
    status: str | None = None
    previous_filename: str | None = None
    patch: str | None = None

    @property
    def old_name(self) -> str:
        return self.previous_filename or self.filename

    @property
    def is_submodule(self) -> bool:
        """Say whether the patch shows a submodule. The API gives no file modes."""
        _hunk_header, _, lines = (self.patch or "").partition("\n")
        return lines[1:].startswith("Subproject commit ")


class Comparison(Answer):
    """What a head commit has changed since it parted from a base commit."""

    status: str
    files: list[File]

    @property
    def head_holds_base(self) -> bool:
        return self.status in ("ahead", "identical")

    @property
    def base_holds_head(self) -> bool:
        return self.status in ("behind", "identical")

    def all_files(self) -> list[File]:
        """Return the changed files. Raise CutOff if there may be more than GitHub lists."""
        if len(self.files) >= MAX_COMPARED_FILES:
            raise CutOff(f"GitHub's comparison is cut off at {MAX_COMPARED_FILES} files")
        return self.files


class _Fork(Answer):
    merge_base_commit: GitObject


class _End(Answer):
    ref: str
    sha: str = ""


class _PullRequest(Answer):
    head: _End
    base: _End
    changed_files: int = 0


class _Commit(Answer):
    parents: list[GitObject]


def labels(api: GitHub, repository: str, number: int) -> list[str]:
    return [label.name for label in api.pages(Label, f"/repos/{repository}/issues/{number}/labels")]


def compare(api: GitHub, repository: str, base: str, head: str) -> Comparison:
    # The files all come with the first page, so one commit a page is enough.
    return api.get(Comparison, _comparison_path(repository, base, head), per_page=1)


def merge_base(api: GitHub, repository: str, base: str, head: str) -> str:
    return api.get(_Fork, _comparison_path(repository, base, head), per_page=1).merge_base_commit.sha


def _comparison_path(repository: str, base: str, head: str) -> str:
    return f"/repos/{repository}/compare/{quote(base)}...{quote(head)}"


def is_ancestor(api: GitHub, repository: str, older: str, newer: str) -> bool:
    return compare(api, repository, older, newer).head_holds_base


def commit(api: GitHub, repository: str, sha: str) -> Commit:
    answer = api.get(_Commit, f"/repos/{repository}/git/commits/{sha}")
    return Commit(sha=sha, parents=[parent.sha for parent in answer.parents])


def as_diff(files: Sequence[File], known_submodules: Collection[str]) -> Diff:
    """Turn GitHub's list of files into a diff. A renamed file counts under both of its names."""
    paths: set[str] = set()
    submodules = set()
    added = set()
    deleted = set()
    for file in files:
        paths.update((file.filename, file.old_name))
        if file.is_submodule:
            submodules.add(file.filename)
        if file.status in ("added", "copied", "renamed"):
            added.add(file.filename)
        if file.status in ("removed", "renamed"):
            deleted.add(file.old_name)
    submodules.update(paths.intersection(known_submodules))

    diff = Diff(paths=sorted(paths), submodules=sorted(submodules))
    if not all(file.status for file in files):
        return diff
    # A file that takes the name of a renamed one is a change to that path, as it is in git.
    return replace(diff, added=sorted(added - deleted), deleted=sorted(deleted - added))


def api_diff(api: GitHub, repository: str, event: str, payload: Payload, submodules: Collection[str]) -> Diff:
    """Return the paths that a push, a merge group or a pull request changes."""
    if event == "push":
        return between(api, repository, payload.base_sha, payload.head_sha, submodules)
    if event == "merge_group":
        return as_diff(_merge_group_files(api, repository, payload), submodules)
    return as_diff(_pull_request_files(api, repository, payload), submodules)


def caller_diff(api: GitHub, repository: str, event: str, payload: Payload) -> Diff:
    """Do as `api_diff`, but compare a pull request's two commits if its files cannot be listed.

    That needs only `contents: read`, which may be all that a calling workflow grants.
    """
    try:
        return api_diff(api, repository, event, payload, ())
    except (CutOff, RateLimited):
        raise
    except ServiceError:
        has_commits = is_sha(payload.base_sha) and is_sha(payload.head_sha)
        if event not in PULL_REQUEST_EVENTS or not has_commits:
            raise
    comparison = compare(api, repository, payload.base_sha, payload.head_sha)
    if comparison.base_holds_head:
        raise ServiceError("the base already holds the pull request's head")
    return as_diff(comparison.all_files(), ())


def between(api: GitHub, repository: str, old: str, new: str, submodules: Collection[str] = ()) -> Diff:
    """Return every path that may differ between two commits, whichever of them is ahead."""
    forward = compare(api, repository, old, new)
    files = forward.all_files()
    if forward.head_holds_base:
        return as_diff(files, submodules)
    # A comparison starts at the merge base, and a force push also undoes what came after that.
    undone = compare(api, repository, new, old).all_files()
    return replace(as_diff(files + undone, submodules), added=None, deleted=None)


def _merge_group_files(api: GitHub, repository: str, payload: Payload) -> list[File]:
    if not payload.base_ref:
        raise ServiceError("the payload names no base branch")
    comparison = compare(api, repository, payload.base_ref, payload.head_sha)
    if comparison.base_holds_head:  # The group has been merged since.
        comparison = compare(api, repository, payload.base_sha, payload.head_sha)
    return comparison.all_files()


def _pull_request_files(api: GitHub, repository: str, payload: Payload) -> list[File]:
    path = f"/repos/{repository}/pulls/{payload.number}"
    files = list(api.pages(File, f"{path}/files"))
    # The list is of the pull request as it is today. Asking afterwards also catches a push between two pages.
    current = api.get(_PullRequest, path)
    if current.head.sha != payload.head_sha or payload.base_ref not in ("", current.base.ref):
        raise ServiceError("the pull request's head or base has moved, so GitHub lists the files of another change")
    expected_count = max(payload.changed_files, current.changed_files)
    if len(files) < expected_count or len(files) >= MAX_PULL_REQUEST_FILES:
        raise CutOff(f"GitHub's list of the pull request's files is cut off at {len(files)}")
    return files
