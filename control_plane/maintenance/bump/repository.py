"""The reads and writes that bump pull requests need, in one repository."""

import base64
import datetime
import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic import AwareDatetime

from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.clients.github_models import Repository as RepositoryAnswer
from control_plane.clients.github_models import Run
from control_plane.errors import ServiceError
from control_plane.maintenance.bump.proposals import CLOSING_MARK, Branch, Proposal, Pull, State, Step

MAX_PUSH_COMMITS = 30


class _Sha(Answer):
    sha: str


class _User(Answer):
    login: str = ""


class _Name(Answer):
    name: str


class _Ref(Answer):
    ref: str
    object: _Sha


class _End(Answer):
    ref: str
    repo: RepositoryAnswer | None


class _Number(Answer):
    number: int


class PullRequest(_Number):
    title: str
    user: _User | None
    labels: list[_Name]
    head: _End
    base: _End


class _Signature(Answer):
    email: str = ""


class _Details(Answer):
    message: str
    author: _Signature | None = None
    committer: _Signature | None = None


class Commit(_Sha):
    commit: _Details
    author: _User | None
    committer: _User | None

    @property
    def subject(self) -> str:
        return self.commit.message.strip().partition("\n")[0].strip()


class Relation(StrEnum):
    """What one commit is to another."""

    IDENTICAL = "identical"
    AHEAD = "ahead"
    BEHIND = "behind"
    DIVERGED = "diverged"
    UNRELATED = "unrelated"  # They have no common ancestor, or the repository no longer has one of them.


class _Changed(Answer):
    filename: str


class _Compared(Answer):
    status: Relation
    total_commits: int
    commits: list[Commit]
    merge_base_commit: _Sha
    files: list[_Changed] = []


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What a head commit has that a base commit lacks."""

    relation: Relation
    total: int = 0
    commits: Sequence[Commit] = ()  # The newest 250 at most, oldest first.
    merge_base: str = ""
    paths: Sequence[str] = ()


class _Comment(Answer):
    body: str = ""


class _File(_Sha):
    encoding: str
    content: str


class _Content(_Sha):
    type: str


class _Dated(Answer):
    date: AwareDatetime


class _GitCommit(Answer):
    tree: _Sha
    committer: _Dated


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Who bump is: the accounts that open its pull requests, and the name in its commits if it is not the account's."""

    logins: frozenset[str]  # In lower case.
    name: str = ""
    email: str = ""

    def is_account(self, user: _User | None) -> bool:
        return user is not None and user.login.lower() in self.logins

    def made(self, commit: Commit) -> bool:
        """Say whether bump is both a commit's author and its committer. A person who amends one becomes the latter."""
        signatures = (commit.commit.author, commit.commit.committer)
        if self.email and all(own and own.email.lower() == self.email.lower() for own in signatures):
            return True
        # GitHub signs an App's commits as web-flow.
        signed = commit.committer is not None and commit.committer.login == "web-flow"
        return self.is_account(commit.author) and (signed or self.is_account(commit.committer))


@dataclass(frozen=True)
class Series:
    """Pull requests that follow one another, from branches named `prefix` and seven hexadecimal digits."""

    prefix: str
    base: str
    base_tip: str
    # Given a pull request and its branch, which has no commits if it is gone: why to close it, or empty text.
    why_stale: Callable[[PullRequest, Branch], str]
    # Given a branch's name, start, tip and changed paths: whether it changes only what bump would.
    is_untouched: Callable[[str, str, str, Sequence[str]], bool]

    def has(self, branch: str) -> bool:
        return bool(re.fullmatch(re.escape(self.prefix) + "[0-9a-f]{7}", branch))


class Repository:
    def __init__(self, api: GitHub, name: str, identity: Identity) -> None:
        self.name = name
        self._api = api
        self._identity = identity
        self._url = f"/repos/{name}"

    @cached_property
    def _about(self) -> RepositoryAnswer:
        return self._api.get(RepositoryAnswer, self._url)

    @property
    def names(self) -> set[str]:
        """In lower case: the name that was given and, if the repository has been renamed, its present one."""
        return {self.name.lower(), self._about.full_name.lower()}

    @property
    def is_private(self) -> bool:
        return self._about.private

    def default_branch(self) -> str:
        return self._about.default_branch

    def tip(self, branch: str) -> str:
        ref = self._api.find(_Ref, f"{self._url}/git/ref/heads/{quote(branch)}")
        if ref is None:
            raise ServiceError(f"{self.name} has no branch {branch}, or the token may not read it; check the pack", 404)
        return ref.object.sha

    def gitlink(self, path: str, commit: str) -> str:
        """Return the commit that a submodule is pinned to, or empty text if there is no submodule at that path."""
        content = self._api.find(_Content, f"{self._url}/contents/{quote(path)}", ref=commit)
        return content.sha if content and content.type == "submodule" else ""

    def compare(self, base: str, head: str, **query: Any) -> Comparison:
        if base == head:
            return Comparison(relation=Relation.IDENTICAL, merge_base=base)
        found = self._api.find(_Compared, f"{self._url}/compare/{quote(base)}...{quote(head)}", **query)
        if found is None:
            return Comparison(relation=Relation.UNRELATED)
        return Comparison(
            relation=found.status,
            total=found.total_commits,
            commits=found.commits,
            merge_base=found.merge_base_commit.sha,
            paths=[file.filename for file in found.files],
        )

    def relation(self, base: str, head: str) -> Relation:
        """Say what `head` is to `base`."""
        return self.compare(base, head, per_page=1).relation

    def date_of(self, commit: str) -> datetime.datetime:
        return self._api.get(_GitCommit, f"{self._url}/git/commits/{commit}").committer.date

    def last_change(self, path: str, commit: str) -> str:
        for found in self._api.pages(_Sha, f"{self._url}/commits", path=path, sha=commit, per_page=1):
            return found.sha
        raise ServiceError(f"no commit of {self.name} changes {path}")

    def push_runs(self, workflow: str, commit: str) -> list[Run]:
        path = f"{self._url}/actions/workflows/{quote(workflow)}/runs"
        runs = self._api.pages(Run, path, "workflow_runs", head_sha=commit, event="push")
        return [run for run in runs if (run.head_sha, run.event) == (commit, "push")]

    def first_built(self, workflow: str, commit: str, tip: str) -> str:
        """The commit or, if it has no run because it was not the tip of its push, the next one that has."""
        if commit == tip or self.push_runs(workflow, commit):
            return commit
        later = self.compare(commit, tip, per_page=MAX_PUSH_COMMITS).commits
        built = (found.sha for found in later if self.push_runs(workflow, found.sha))
        # Beside a merged branch, the list also holds commits from before the merge.
        return next((sha for sha in built if self.relation(commit, sha) == Relation.AHEAD), commit)

    def folder(self, path: str, commit: str) -> list[str]:
        try:
            return [entry.name for entry in self._api.pages(_Name, f"{self._url}/contents/{quote(path)}", ref=commit)]
        except ServiceError as error:
            if error.status != 404:
                raise
            return []

    def find_file(self, path: str, commit: str) -> bytes | None:
        """Return a file's bytes, or None if the commit has no such file."""
        file = self._api.find(_File, f"{self._url}/contents/{quote(path)}", ref=commit)
        if file is None:
            return None
        if file.encoding != "base64":
            # A file of more than 1 MB comes without its content.
            file = self._api.get(_File, f"{self._url}/git/blobs/{file.sha}")
        try:
            return base64.b64decode(file.content)
        except ValueError:
            raise ServiceError(f"GitHub's answer for {path} in {self.name} cannot be read") from None

    def text(self, path: str, commit: str) -> str:
        content = self.find_file(path, commit)
        if content is None:
            raise ServiceError(f"{self.name} has no {path} at {commit[:7]}", 404)
        try:
            return content.decode()
        except ValueError:
            raise ServiceError(f"{path} in {self.name} is not UTF-8 text") from None

    def observe(self, state: State, series: Series) -> State:
        """Fill in the branches and pull requests of the series."""
        for ref in self._api.pages(_Ref, f"{self._url}/git/matching-refs/heads/{quote(series.prefix)}"):
            name = ref.ref.removeprefix("refs/heads/")
            if series.has(name):
                state.branches[name] = self._branch(name, ref.object.sha, series)

        def why_stale(pull: PullRequest) -> str:
            return series.why_stale(pull, state.branches.get(pull.head.ref, Branch(own=False)))

        for pull in self._open_pulls(state.branches.keys()):
            if pull.base.ref in state.branches:  # Deleting that branch would close this pull request.
                state.branches[pull.base.ref] = replace(state.branches[pull.base.ref], own=False)
            if series.has(pull.head.ref) and self._is_here(pull):
                own = self._identity.is_account(pull.user) and pull.base.ref == series.base
                reason = why_stale(pull) if own else ""
                labels = [label.name for label in pull.labels]
                commented = bool(reason) and self._has_closing_comment(pull.number)
                state.pulls.append(Pull(pull.number, pull.head.ref, own, reason, labels, commented))
        if state.wanted:
            same = (pull.number for pull in self._pulls_from(state.wanted.branch, "closed") if not why_stale(pull))
            state.declined = next((number for number in same if not self._has_closing_comment(number)), 0)
        return state

    def _open_pulls(self, branches: Set[str]) -> list[PullRequest]:
        pulls = list(self._api.pages(PullRequest, f"{self._url}/pulls", state="open"))
        # When a pull request opens or closes between two pages, the list repeats or misses another.
        for name in sorted(branches - {pull.head.ref for pull in pulls if self._is_here(pull)}):
            pulls += self._pulls_from(name, "open")
        return list({pull.number: pull for pull in pulls}.values())

    def _branch(self, name: str, tip: str, series: Series) -> Branch:
        found = self.compare(series.base_tip, tip)
        # A person may use the token's account too, so the author alone proves nothing.
        single = found.total == len(found.commits) == 1 and self._identity.made(found.commits[0])
        own = single and series.is_untouched(name, found.merge_base, tip, found.paths)
        return Branch(own, found.commits[0].commit.message.strip() if own else "", tip, found.merge_base)

    def _pulls_from(self, branch: str, state: str) -> list[PullRequest]:
        head = f"{self._about.full_name.partition('/')[0]}:{branch}"
        pulls = self._api.pages(PullRequest, f"{self._url}/pulls", state=state, head=head)
        return [pull for pull in pulls if pull.head.ref == branch and self._is_here(pull)]

    def obstacle(self, step: Step, state: State) -> str:
        """Reads again what a closing or deleting step relies on. Says why not to take it, or nothing."""
        if step.action not in ("comment", "close", "delete-branch"):
            return ""
        onto = self._api.pages(PullRequest, f"{self._url}/pulls", state="open", base=step.branch)
        users = [pull for pull in onto if pull.base.ref == step.branch]
        if step.action == "delete-branch":
            users += self._pulls_from(step.branch, "open")
        if users:
            return f"#{users[0].number} is open and uses it"
        # The tip is read last, since GitHub's REST API has no "delete only if unchanged".
        ref = self._api.find(_Ref, f"{self._url}/git/ref/heads/{quote(step.branch)}")
        seen = state.branches.get(step.branch, Branch(own=False)).tip
        return "" if (ref.object.sha if ref else "") == seen else "it changed while bump was running"

    def _is_here(self, pull: PullRequest) -> bool:
        return pull.head.repo is not None and pull.head.repo.full_name.lower() in self.names

    def _has_closing_comment(self, number: int) -> bool:
        comments = self._api.pages(_Comment, f"{self._url}/issues/{number}/comments")
        return any(CLOSING_MARK in comment.body for comment in comments)

    def take(self, step: Step, state: State, opened: int) -> int:
        """Take one step. `opened` is the number of the pull request opened so far, and so is the result."""
        number = step.number or opened
        if step.action == "comment":
            self._write("POST", f"issues/{number}/comments", "pull-requests", body=f"{step.text}\n\n{CLOSING_MARK}")
        elif step.action == "close":
            self._write("PATCH", f"pulls/{number}", "pull-requests", state="closed")
        elif step.action == "delete-branch":
            self._write("DELETE", f"git/refs/heads/{quote(step.branch)}", "contents")
        elif step.action == "label":
            self._label(number, step.labels)
        elif state.wanted and step.action == "create-branch":
            self._create_branch(state.wanted)
        elif state.wanted:
            return self._open(state.wanted)
        return opened

    def _write(self, method: str, path: str, permission: str, /, **body: Any) -> Any:
        return self._api.write(method, f"{self._url}/{path}", permission, **body)

    def _create_branch(self, wanted: Proposal) -> None:
        edits_workflow = any(entry["path"].startswith(".github/workflows/") for entry in wanted.tree)
        access = "contents: write, or workflows" if edits_workflow else "contents"
        # Without base_tree, the commit would delete every other file.
        base_tree = self._api.get(_GitCommit, f"{self._url}/git/commits/{wanted.parent}").tree.sha
        tree = _Sha.read(
            self._write("POST", "git/trees", access, base_tree=base_tree, tree=list(wanted.tree)), "a tree"
        )
        fields: dict[str, Any] = {"message": wanted.title, "tree": tree.sha, "parents": [wanted.parent]}
        if self._identity.email:
            person = {"name": self._identity.name, "email": self._identity.email}
            fields |= {"author": person, "committer": person}
        commit = _Sha.read(self._write("POST", "git/commits", access, **fields), "a commit")
        self._write("POST", "git/refs", access, ref=f"refs/heads/{wanted.branch}", sha=commit.sha)

    def _open(self, wanted: Proposal) -> int:
        fields = {"title": wanted.title, "body": wanted.describe().body, "head": wanted.branch, "base": wanted.base}
        return _Number.read(self._write("POST", "pulls", "pull-requests", **fields), "a pull request").number

    def _label(self, number: int, labels: Sequence[str]) -> None:
        """Add labels. GitHub refuses them all if one is new and the token may not create it, so the rest go alone."""
        path = f"issues/{number}/labels"
        try:
            self._write("POST", path, "pull-requests", labels=list(labels))
        except ServiceError as error:
            if error.status not in (403, 422) or isinstance(error, RateLimited):
                raise
            known = [label for label in labels if self._api.find(_Name, f"{self._url}/labels/{quote(label, safe='')}")]
            new = [label for label in labels if label not in known]
            if not new:
                raise
            if known:
                self._write("POST", path, "pull-requests", labels=known)
            raise ServiceError(
                f"#{number} lacks {', '.join(new)}: {self.name} has no such label, and the token may not create one. "
                "Create the label, or grant the token the permission issues: write; the next run then adds it"
            ) from None
