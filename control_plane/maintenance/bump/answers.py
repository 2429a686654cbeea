"""The commits, comparisons and pull requests that bump reads from GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydantic import AwareDatetime

from control_plane.clients.github import Answer
from control_plane.clients.github_models import GitObject, Label, Repository


class User(Answer):
    login: str = ""


class _PullRequestEnd(Answer):
    ref: str
    repo: Repository | None  # None once a fork is deleted.


class PullRequest(Answer):
    number: int
    title: str
    user: User | None
    labels: list[Label]
    head: _PullRequestEnd
    base: _PullRequestEnd


class _Signature(Answer):
    email: str = ""


class _CommitText(Answer):
    message: str
    author: _Signature | None = None
    committer: _Signature | None = None


class Commit(GitObject):
    """A commit, with the accounts that GitHub finds for its author and its committer."""

    commit: _CommitText
    author: User | None
    committer: User | None

    @property
    def subject(self) -> str:
        first_line = self.commit.message.strip().partition("\n")[0]
        return first_line.strip()


class _DatedSignature(Answer):
    date: AwareDatetime


class GitCommit(Answer):
    """A commit as git stores it."""

    tree: GitObject
    committer: _DatedSignature


class Relation(StrEnum):
    """What one commit is to another."""

    IDENTICAL = "identical"
    AHEAD = "ahead"
    BEHIND = "behind"
    DIVERGED = "diverged"
    UNRELATED = "unrelated"  # They have no common ancestor, or the repository no longer has one of them.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What a head commit has that a base commit lacks."""

    relation: Relation
    total: int = 0
    commits: Sequence[Commit] = ()  # The newest 250 at most, oldest first.
    merge_base: str = ""
    paths: Sequence[str] = ()


class _ChangedFile(Answer):
    filename: str


class ComparisonAnswer(Answer):
    status: Relation
    total_commits: int
    commits: list[Commit]
    merge_base_commit: GitObject
    files: list[_ChangedFile] = []

    def as_comparison(self) -> Comparison:
        return Comparison(
            relation=self.status,
            total=self.total_commits,
            commits=self.commits,
            merge_base=self.merge_base_commit.sha,
            paths=[file.filename for file in self.files],
        )
