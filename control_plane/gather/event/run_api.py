"""The questions that the setup step asks GitHub about its own run.

Most runs ask none, so each imports what it needs. Each has a time limit, and fails only with ServiceError.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, TypeVar

from control_plane.clients.git import Commit, Diff
from control_plane.common.environment import Environment
from control_plane.errors import InputError, ServiceError
from control_plane.gather.event.payload import Payload
from control_plane.model.facts import Facts

if TYPE_CHECKING:
    from control_plane.clients.github import GitHub

T = TypeVar("T")
API_SECONDS = 60


class RunApi:
    def __init__(self, environment: Environment, repository: str) -> None:
        self._environment = environment
        self._repository = repository

    def diff(self, event: str, payload: Payload, submodules: Collection[str]) -> Diff:
        self._need_token()
        from control_plane.gather.changes.github_changes import api_diff

        return self._ask(lambda api: api_diff(api, self._repository, event, payload, submodules))

    def caller_diff(self, event: str, payload: Payload) -> Diff:
        self._need_token()
        from control_plane.gather.changes.github_changes import caller_diff

        return self._ask(lambda api: caller_diff(api, self._repository, event, payload))

    def commit(self, sha: str) -> Commit:
        self._need_token()
        from control_plane.gather.changes.github_changes import commit

        return self._ask(lambda api: commit(api, self._repository, sha))

    def is_ancestor(self, older: str, newer: str) -> bool:
        if older == newer:
            return True
        self._need_token()
        from control_plane.gather.changes.github_changes import is_ancestor

        return self._ask(lambda api: is_ancestor(api, self._repository, older, newer))

    def passed_commits(self, facts: Facts) -> list[str]:
        self._need_token()
        from control_plane.gather.changes.pushes import passed_commits

        return self._ask(lambda api: passed_commits(api, self._repository, facts))

    def labels(self, number: int) -> list[str]:
        self._need_token()
        from control_plane.gather.changes.github_changes import labels

        return self._ask(lambda api: labels(api, self._repository, number))

    def queued_labels(self, payload: Payload) -> list[str]:
        self._need_token()
        from control_plane.gather.event.merge_queue import queued_labels

        return self._ask(lambda api: queued_labels(api, self._repository, payload))

    def _need_token(self) -> None:
        if not self._environment.token:
            raise ServiceError("there is no GITHUB_TOKEN to ask the API with")

    def _ask(self, question: "Callable[[GitHub], T]") -> T:
        from control_plane.clients.deadline import within
        from control_plane.clients.github import GitHub

        try:
            api = GitHub(self._environment)
        except InputError as error:
            raise ServiceError(str(error)) from None
        return within(API_SECONDS, "asking GitHub", lambda: question(api))
