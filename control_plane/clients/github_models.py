"""The objects of GitHub's API that several modules read, each with only the fields that are used."""

from datetime import datetime, timedelta

from pydantic import AwareDatetime

from control_plane.actions.job_names import JobName
from control_plane.clients.github import Answer


class Repository(Answer):
    full_name: str
    # GitHub may leave these two out where a repository is part of another object.
    default_branch: str = ""
    private: bool = True


class Run(Answer):
    """One run of a workflow."""

    id: int
    event: str
    status: str | None
    conclusion: str | None
    head_branch: str | None = None
    head_sha: str
    head_repository: Repository | None  # None once a fork is deleted.
    created_at: AwareDatetime
    run_attempt: int = 1
    html_url: str = ""
    run_started_at: AwareDatetime | None = None

    @property
    def has_ended(self) -> bool:
        return self.status == "completed"

    @property
    def last_start(self) -> datetime:
        """Return when the run's last attempt started."""
        return self.run_started_at or self.created_at

    def is_from(self, repository: str) -> bool:
        """Say whether the run's code came from this repository."""
        return self.head_repository is not None and self.head_repository.full_name.lower() == repository.lower()


class RunsPage(Answer):
    """One page of a list of runs."""

    workflow_runs: list[Run]


class Job(Answer):
    """One job of a run. Each leg of a matrix is a job of its own."""

    name: str
    conclusion: str | None
    html_url: str | None = None
    labels: list[str] = []  # Those of its `runs-on`.
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None

    def is_named(self, name: str) -> bool:
        """Say whether the job has this name. A job of a called workflow has its caller's name in front."""
        return JobName(self.name).is_named(name)

    @property
    def minutes(self) -> float | None:
        """Return how long the job took, or None unless it succeeded: an early stop says nothing about the work."""
        if self.conclusion != "success" or not self.started_at or not self.completed_at:
            return None
        if self.completed_at < self.started_at:
            return None
        return (self.completed_at - self.started_at) / timedelta(minutes=1)


class GitObject(Answer):
    """A commit, tree or blob of which only the hash is needed."""

    sha: str


class Ref(Answer):
    ref: str
    object: GitObject

    @property
    def branch(self) -> str:
        return self.ref.removeprefix("refs/heads/")


class Content(GitObject):
    """What a repository has at one path."""

    type: str

    @property
    def pinned_commit(self) -> str:
        """Return the commit of a submodule, or empty text if this is not a submodule."""
        if self.type != "submodule":
            return ""
        return self.sha


class Label(Answer):
    name: str


class PullRequest(Answer):
    """What can change about a pull request while one of its runs waits, or before it is run again."""

    head: GitObject
    labels: list[Label]
    draft: bool = False
