"""Reads what bump needs to know of one repository on GitHub."""

import base64
import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from control_plane.clients import github_models
from control_plane.clients.github import Answer, GitHub
from control_plane.clients.github_models import Content, GitObject, Ref, Run
from control_plane.errors import ServiceError
from control_plane.maintenance.bump.answers import Comparison, ComparisonAnswer, GitCommit, PullRequest, Relation
from control_plane.maintenance.bump.identity import Identity
from control_plane.maintenance.bump.proposals import CLOSING_MARK

MAX_PUSH_COMMITS = 30


class _FolderEntry(Answer):
    name: str


class _File(GitObject):
    encoding: str
    content: str


class _Comment(Answer):
    body: str = ""


class Repository:
    def __init__(self, api: GitHub, name: str, identity: Identity) -> None:
        self.name = name
        self.api = api
        self.identity = identity
        self.url = f"/repos/{name}"

    @cached_property
    def _about(self) -> github_models.Repository:
        return self.api.get(github_models.Repository, self.url)

    @property
    def names(self) -> set[str]:
        """Return, in lower case, the name that was given and, if the repository has been renamed, its present one."""
        return {self.name.lower(), self._about.full_name.lower()}

    @property
    def is_private(self) -> bool:
        return self._about.private

    # Branches and commits

    def default_branch(self) -> str:
        if not self._about.default_branch:
            raise ServiceError(f"GitHub's answer for {self.url} has a missing or malformed field: default_branch")
        return self._about.default_branch

    def find_tip(self, branch: str) -> str:
        """Return a branch's newest commit, or empty text if there is no such branch."""
        ref = self.api.find(Ref, f"{self.url}/git/ref/heads/{quote(branch)}")
        return ref.object.sha if ref else ""

    def tip(self, branch: str) -> str:
        tip = self.find_tip(branch)
        if not tip:
            raise ServiceError(f"{self.name} has no branch {branch}, or the token may not read it; check the pack", 404)
        return tip

    def branch_tips(self, prefix: str) -> dict[str, str]:
        """Return the newest commit of each branch whose name starts with `prefix`."""
        refs = self.api.pages(Ref, f"{self.url}/git/matching-refs/heads/{quote(prefix)}")
        return {ref.branch: ref.object.sha for ref in refs}

    def compare(self, base: str, head: str, **query: Any) -> Comparison:
        if base == head:
            return Comparison(relation=Relation.IDENTICAL, merge_base=base)
        answer = self.api.find(ComparisonAnswer, f"{self.url}/compare/{quote(base)}...{quote(head)}", **query)
        if answer is None:
            return Comparison(relation=Relation.UNRELATED)
        return answer.as_comparison()

    def relation(self, base: str, head: str) -> Relation:
        """Say what `head` is to `base`."""
        return self.compare(base, head, per_page=1).relation

    def git_commit(self, sha: str) -> GitCommit:
        return self.api.get(GitCommit, f"{self.url}/git/commits/{sha}")

    def date_of(self, commit: str) -> datetime.datetime:
        return self.git_commit(commit).committer.date

    def last_change(self, path: str, commit: str) -> str:
        """Return the newest commit, up to this one, that changed a path."""
        changes = self.api.pages(GitObject, f"{self.url}/commits", path=path, sha=commit, per_page=1)
        newest = next(changes, None)
        if newest is None:
            raise ServiceError(f"no commit of {self.name} changes {path}")
        return newest.sha

    # Runs

    def push_runs(self, workflow: str, commit: str) -> list[Run]:
        """Return the runs of a workflow that the push of a commit started."""
        path = f"{self.url}/actions/workflows/{quote(workflow)}/runs"
        runs = self.api.pages(Run, path, "workflow_runs", head_sha=commit, event="push")
        return [run for run in runs if run.head_sha == commit and run.event == "push"]

    def first_built(self, workflow: str, commit: str, tip: str) -> str:
        """Return the commit if it has a run. If it was not the tip of its push, return the next commit that has one.

        A run that was cancelled does not count. Where pushes are batched, a later one takes its place.
        """
        if commit == tip or self._was_built(workflow, commit):
            return commit
        for later in self.compare(commit, tip, per_page=MAX_PUSH_COMMITS).commits:
            # Beside a merged branch, the list also holds commits from before the merge.
            if self._was_built(workflow, later.sha) and self.relation(commit, later.sha) == Relation.AHEAD:
                return later.sha
        return commit

    def _was_built(self, workflow: str, commit: str) -> bool:
        return any(run.conclusion != "cancelled" for run in self.push_runs(workflow, commit))

    # Files

    def gitlink(self, path: str, commit: str) -> str:
        """Return the commit that a submodule is pinned to, or empty text if there is no submodule at that path."""
        content = self.api.find(Content, f"{self.url}/contents/{quote(path)}", ref=commit)
        return content.pinned_commit if content else ""

    def folder(self, path: str, commit: str) -> list[str]:
        """Return the names in a folder, or none if the commit has no such folder."""
        try:
            entries = list(self.api.pages(_FolderEntry, f"{self.url}/contents/{quote(path)}", ref=commit))
        except ServiceError as error:
            if error.status != 404:
                raise
            return []
        return [entry.name for entry in entries]

    def find_file(self, path: str, commit: str) -> bytes | None:
        """Return a file's bytes, or None if the commit has no such file."""
        file = self.api.find(_File, f"{self.url}/contents/{quote(path)}", ref=commit)
        if file is None:
            return None
        if file.encoding != "base64":
            # A file of more than 1 MB comes without its content.
            file = self.api.get(_File, f"{self.url}/git/blobs/{file.sha}")
        try:
            return base64.b64decode(file.content)
        except ValueError:
            raise ServiceError(f"GitHub's answer for {path} in {self.name} cannot be read") from None

    def text(self, path: str, commit: str) -> str:
        """Return a file's text. A byte order mark is kept, since an edited file is written back."""
        content = self.find_file(path, commit)
        if content is None:
            raise ServiceError(f"{self.name} has no {path} at {commit[:7]}", 404)
        try:
            return content.decode()
        except ValueError:
            raise ServiceError(f"{path} in {self.name} is not UTF-8 text") from None

    # Pull requests

    def open_pulls(self) -> list[PullRequest]:
        return list(self.api.pages(PullRequest, f"{self.url}/pulls", state="open"))

    def open_pulls_onto(self, branch: str) -> list[PullRequest]:
        pulls = self.api.pages(PullRequest, f"{self.url}/pulls", state="open", base=branch)
        return [pull for pull in pulls if pull.base.ref == branch]

    def pulls_from(self, branch: str, state: str) -> list[PullRequest]:
        """Return the pull requests from a branch of this repository. `state` is "open" or "closed"."""
        owner = self._about.full_name.partition("/")[0]
        pulls = self.api.pages(PullRequest, f"{self.url}/pulls", state=state, head=f"{owner}:{branch}")
        return [pull for pull in pulls if pull.head.ref == branch and self.holds_branch_of(pull)]

    def holds_branch_of(self, pull: PullRequest) -> bool:
        """Say whether a pull request comes from this repository, and not from a fork."""
        return pull.head.repo is not None and pull.head.repo.full_name.lower() in self.names

    def has_closing_comment(self, number: int) -> bool:
        """Say whether bump has explained on a pull request why it closes it."""
        comments = self.api.pages(_Comment, f"{self.url}/issues/{number}/comments")
        return any(CLOSING_MARK in comment.body for comment in comments)
