"""The questions that the setup step asks GitHub about its own run.

Each has a time limit, and fails only with ServiceError.
"""

from collections.abc import Callable, Collection
from typing import TypeVar

from control_plane.clients.deadline import within
from control_plane.clients.git import Commit, Diff
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import PullRequest
from control_plane.common.environment import Environment
from control_plane.errors import InputError, ServiceError
from control_plane.gather.changes import github_changes
from control_plane.gather.event.merge_queue import queued_labels
from control_plane.gather.payload.read import Payload

T = TypeVar("T")
API_SECONDS = 60


class RunApi:
    def __init__(self, environment: Environment, repository: str) -> None:
        self._environment = environment
        self._repository = repository
        self.has_token = bool(environment.token)

    def diff(self, event: str, payload: Payload, submodules: Collection[str]) -> Diff:
        """Return the paths that the event changes."""
        return self._ask(lambda api: github_changes.api_diff(api, self._repository, event, payload, submodules))

    def caller_diff(self, event: str, payload: Payload) -> Diff:
        """Return the paths that the event changes in a repository that calls this project's workflow."""
        return self._ask(lambda api: github_changes.caller_diff(api, self._repository, event, payload))

    def commit(self, sha: str) -> Commit:
        return self._ask(lambda api: github_changes.commit(api, self._repository, sha))

    def is_ancestor(self, older: str, newer: str) -> bool:
        if older == newer:
            return True
        return self._ask(lambda api: github_changes.is_ancestor(api, self._repository, older, newer))

    def merge_base(self, branch: str, sha: str) -> str:
        """Return the newest commit of a branch that a commit holds."""
        return self._ask(lambda api: github_changes.merge_base(api, self._repository, branch, sha))

    def pull_request(self, number: int) -> PullRequest:
        """Return a pull request as it is now."""
        return self._ask(lambda api: api.get(PullRequest, f"/repos/{self._repository}/pulls/{number}"))

    def queued_labels(self, payload: Payload) -> list[str]:
        """Return the labels of all pull requests in a merge group."""
        return self._ask(lambda api: queued_labels(api, self._repository, payload))

    def _ask(self, question: Callable[[GitHub], T]) -> T:
        if not self._environment.token:
            raise ServiceError("there is no GITHUB_TOKEN to ask the API with")
        try:
            api = GitHub(self._environment)
            return within(API_SECONDS, "asking GitHub", lambda: question(api))
        except InputError as error:
            raise ServiceError(str(error)) from None
