"""The reads and writes that bump pull requests need, in one repository."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from control_plane.clients.github import Answer, GitHub
from control_plane.errors import ServiceError
from control_plane.maintenance.proposals import CLOSING_MARK, Branch, Pull, State, Step

MAX_PUSH_COMMITS = 30


class _Sha(Answer):
    sha: str


class _User(Answer):
    login: str = ""


class _Name(Answer):
    name: str


class _Repository(Answer):
    full_name: str


class _Default(_Repository):
    default_branch: str


class _Ref(Answer):
    ref: str
    object: _Sha


class _End(Answer):
    ref: str
    repo: _Repository | None


class _Number(Answer):
    number: int


class PullRequest(_Number):
    title: str
    user: _User | None
    labels: list[_Name]
    head: _End
    base: _End


class _Details(Answer):
    message: str


class _Commit(_Sha):
    commit: _Details
    author: _User | None
    committer: _User | None


class _Status(Answer):
    status: str


class _Changed(Answer):
    filename: str


class _Commits(Answer):
    total_commits: int
    commits: list[_Commit]
    merge_base_commit: _Sha
    files: list[_Changed] = []


class _Comment(Answer):
    body: str = ""


class _File(Answer):
    encoding: str
    content: str


class _Content(_Sha):
    type: str


class _Tree(Answer):
    tree: _Sha


class _Run(Answer):
    id: int
    event: str
    head_sha: str
    status: str | None
    conclusion: str | None


@dataclass(frozen=True)
class Series:
    """Pull requests that follow one another, from branches named `prefix` and seven hexadecimal digits."""

    prefix: str
    base: str
    base_tip: str
    # Given the commit that the branch started from, or "" if the branch is gone.
    is_stale: Callable[[PullRequest, str], bool]
    # Given a branch's name, start, tip and changed paths: whether it changes only what bump would.
    is_untouched: Callable[[str, str, str, list[str]], bool]

    def has(self, branch: str) -> bool:
        return bool(re.fullmatch(re.escape(self.prefix) + "[0-9a-f]{7}", branch))


class Repository:
    def __init__(self, api: GitHub, name: str, author: str) -> None:
        self.name, self._api, self._author, self._url = name, api, author.lower(), f"/repos/{name}"

    @cached_property
    def _about(self) -> _Default:
        return self._api.get(_Default, self._url)

    @property
    def names(self) -> set[str]:
        """In lower case: the name that was given and, if the repository has been renamed, its present one."""
        return {self.name.lower(), self._about.full_name.lower()}

    def default_branch(self) -> str:
        return self._about.default_branch

    def tip(self, branch: str) -> str:
        return self._api.get(_Ref, f"{self._url}/git/ref/heads/{quote(branch)}").object.sha

    def gitlink(self, path: str, commit: str) -> str:
        content = self._api.get(_Content, f"{self._url}/contents/{quote(path)}", ref=commit)
        if content.type != "submodule":
            raise ServiceError(f"{path} is not a submodule of {self.name}; correct the pack")
        return content.sha

    def relation(self, base: str, head: str) -> str:
        """What `head` is to `base`: identical, ahead, behind or diverged."""
        if base == head:
            return "identical"
        return self._api.get(_Status, f"{self._url}/compare/{quote(base)}...{quote(head)}", per_page=1).status

    def last_change(self, path: str, commit: str) -> str:
        for found in self._api.pages(_Sha, f"{self._url}/commits", path=path, sha=commit, per_page=1):
            return found.sha
        raise ServiceError(f"no commit of {self.name} changes {path}")

    def push_runs(self, workflow: str, commit: str) -> list[_Run]:
        path = f"{self._url}/actions/workflows/{quote(workflow)}/runs"
        runs = self._api.pages(_Run, path, "workflow_runs", head_sha=commit, event="push")
        return [run for run in runs if (run.head_sha, run.event) == (commit, "push")]

    def first_built(self, workflow: str, commit: str, tip: str) -> str:
        """The commit or, if it has no run because it was not the tip of its push, the next one that has."""
        if commit == tip or self.push_runs(workflow, commit):
            return commit
        later = self._api.get(_Commits, f"{self._url}/compare/{commit}...{tip}", per_page=MAX_PUSH_COMMITS).commits
        built = (found.sha for found in later if self.push_runs(workflow, found.sha))
        # Beside a merged branch, the list also holds commits from before the merge.
        return next((sha for sha in built if self.relation(commit, sha) == "ahead"), commit)

    def folder(self, path: str, commit: str) -> list[str]:
        try:
            return [entry.name for entry in self._api.pages(_Name, f"{self._url}/contents/{quote(path)}", ref=commit)]
        except ServiceError as error:
            if error.status != 404:
                raise
            return []

    def text(self, path: str, commit: str) -> str:
        file = self._api.get(_File, f"{self._url}/contents/{quote(path)}", ref=commit)
        try:
            if file.encoding == "base64":
                return base64.b64decode(file.content).decode()
        except ValueError:
            pass
        raise ServiceError(f"{path} in {self.name} is not UTF-8 text of at most 1 MB")

    def observe(self, state: State, series: Series) -> State:
        """Fills in the branches and pull requests of the series."""
        for ref in self._api.pages(_Ref, f"{self._url}/git/matching-refs/heads/{quote(series.prefix)}"):
            if series.has(name := ref.ref.removeprefix("refs/heads/")):
                state.branches[name] = self._branch(name, ref.object.sha, series)

        def is_stale(pull: PullRequest) -> bool:
            return series.is_stale(pull, state.branches.get(pull.head.ref, Branch(own=False)).start)

        pulls = list(self._api.pages(PullRequest, f"{self._url}/pulls", state="open"))
        # When a pull request opens or closes between two pages, the list repeats or misses another.
        for name in sorted(state.branches.keys() - {pull.head.ref for pull in pulls if self._is_here(pull)}):
            pulls += self._pulls_from(name, "open")
        for pull in {pull.number: pull for pull in pulls}.values():
            if stacked_on := state.branches.get(pull.base.ref):  # Deleting the branch would close this one.
                state.branches[pull.base.ref] = replace(stacked_on, own=False)
            if series.has(pull.head.ref) and self._is_here(pull):
                own = self._is_me(pull.user) and pull.base.ref == series.base
                stale = own and is_stale(pull)
                labels = [label.name for label in pull.labels]
                commented = stale and self._has_closing_comment(pull.number)
                state.pulls.append(Pull(pull.number, pull.head.ref, own, stale, labels, commented))
        if state.wanted:
            same = (pull.number for pull in self._pulls_from(state.wanted.branch, "closed") if not is_stale(pull))
            state.declined = next((number for number in same if not self._has_closing_comment(number)), 0)
        return state

    def _branch(self, name: str, tip: str, series: Series) -> Branch:
        found = self._api.get(_Commits, f"{self._url}/compare/{series.base_tip}...{tip}")
        start, paths = found.merge_base_commit.sha, [file.filename for file in found.files]
        # A person may use the token's account too, so the author alone proves nothing.
        single = found.total_commits == len(found.commits) == 1 and self._is_own(found.commits[0])
        own = single and series.is_untouched(name, start, tip, paths)
        return Branch(own, found.commits[0].commit.message.strip() if own else "", tip, start)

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

    def _is_me(self, user: _User | None) -> bool:
        return user is not None and user.login.lower() == self._author != ""

    def _is_own(self, commit: _Commit) -> bool:
        # GitHub signs an App's commits as web-flow. A person who amends one becomes its committer.
        signed = commit.committer is not None and commit.committer.login == "web-flow"
        return self._is_me(commit.author) and (signed or self._is_me(commit.committer))

    def _has_closing_comment(self, number: int) -> bool:
        comments = self._api.pages(_Comment, f"{self._url}/issues/{number}/comments")
        return any(CLOSING_MARK in comment.body for comment in comments)

    def take(self, step: Step, state: State, opened: int) -> int:
        """Takes one step. `opened` is the number of the pull request opened so far, and so is the result."""
        number, wanted = step.number or opened, state.wanted

        def write(method: str, path: str, permission: str, /, **body: Any) -> Any:
            return self._api.write(method, f"{self._url}/{path}", permission, **body)

        if step.action == "comment":
            write("POST", f"issues/{number}/comments", "pull-requests", body=f"{state.why_stale}\n\n{CLOSING_MARK}")
        elif step.action == "close":
            write("PATCH", f"pulls/{number}", "pull-requests", state="closed")
        elif step.action == "delete-branch":
            write("DELETE", f"git/refs/heads/{quote(step.branch)}", "contents")
        elif step.action == "label":
            write("POST", f"issues/{number}/labels", "pull-requests", labels=list(step.labels))
        elif wanted and step.action == "create-branch":
            edits_workflow = any(entry["path"].startswith(".github/workflows/") for entry in wanted.tree)
            access = "contents: write, or workflows" if edits_workflow else "contents"
            # Without base_tree, the commit would delete every other file.
            base_tree = self._api.get(_Tree, f"{self._url}/git/commits/{wanted.parent}").tree.sha
            tree = _Sha.read(write("POST", "git/trees", access, base_tree=base_tree, tree=list(wanted.tree)), "a tree")
            made = write("POST", "git/commits", access, message=wanted.title, tree=tree.sha, parents=[wanted.parent])
            write("POST", "git/refs", access, ref=f"refs/heads/{wanted.branch}", sha=_Sha.read(made, "a commit").sha)
        elif wanted:
            made = write(
                "POST",
                "pulls",
                "pull-requests",
                title=wanted.title,
                body=wanted.body,
                head=wanted.branch,
                base=wanted.base,
            )
            return _Number.read(made, "a pull request").number
        return opened
