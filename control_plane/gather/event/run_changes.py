"""Finds what a real run changed: from git where the clone is enough, and otherwise from the API."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from control_plane.clients.git import Commit, Diff, Git, is_sha
from control_plane.common.environment import Environment
from control_plane.errors import ServiceError
from control_plane.gather.changes.diffs import event_diff
from control_plane.gather.changes.manifests import run_diff_facts
from control_plane.gather.event.merge_commit import StaleMerge, refuse_stale_merge
from control_plane.gather.event.run_api import RunApi
from control_plane.gather.payload.read import Payload
from control_plane.model.facts import NO_COMMIT, Facts
from control_plane.model.program import Program
from control_plane.planning.settings import call_of, caller_of


@dataclass(frozen=True, kw_only=True)
class Head:
    """The commit that is checked out, or else why that is unknown."""

    commit: Commit | None = None
    why_unknown: str = ""


def read_head(git: Git) -> Head:
    """Ask git which commit is checked out."""
    try:
        commit = git.commit("HEAD")
    except ServiceError as error:
        return Head(why_unknown=str(error))
    if commit is None:
        return Head(why_unknown="the repository has no commit")
    return Head(commit=commit)


class RunChanges:
    """The diffs of one run. Each method raises ServiceError if the diff cannot be known."""

    def __init__(
        self,
        rules: Program,
        environment: Environment,
        facts: Facts,
        payload: Payload,
        git: Git,
        head: Head,
        api: RunApi,
    ) -> None:
        self._rules = rules
        self._environment = environment
        self._facts = facts
        self._payload = payload
        self._git = git
        self._head = head
        self._api = api
        self._is_callers = bool(caller_of(rules, facts))

    def of_checkout(self) -> Diff:
        """Return the diff of the repository that is checked out."""
        try:
            self._refuse_stale_merge(self._head.commit)
        except StaleMerge as error:
            if not self._rules.has_adopted(self._facts.workflow):
                raise
            raise ServiceError(str(error)) from None  # Its jobs ran on such a merge before it was adopted too.
        return self._event_diff

    def facts_of(self, diff: Diff) -> dict[str, Any]:
        """Return the facts of one of this run's diffs."""
        if self._is_callers:
            return diff.as_facts()
        return run_diff_facts(diff, self._rules.discovery, self._git)

    def of_caller(self) -> Diff:
        """Return the diff of the repository that calls this one. The checkout has none of its commits."""
        if call_of(self._rules, self._facts).ref in ("", self._environment.sha):
            with suppress(ServiceError):  # A doubt leaves the paths as they are: they do not come from the merge.
                self._refuse_stale_merge(None)
        return self._event_diff

    def _refuse_stale_merge(self, head: Commit | None) -> None:
        """Refuse a run whose jobs would test another change. Without `head`, ask the API for the run's commit."""
        if self._facts.event != "pull_request":
            return
        event_sha = self._environment.sha
        if head:
            refuse_stale_merge(head, self._payload, event_sha, self._api, self._git)
            return
        if is_sha(event_sha):
            with suppress(ServiceError):
                head = self._api.commit(event_sha)
        if head:
            refuse_stale_merge(head, self._payload, event_sha, self._api, None)

    def since(self, commit: str) -> Diff:
        """Return a push's own diff, with all that has changed since an earlier commit of its branch."""
        return self._event_diff.including(self._diff(replace(self._payload, base_sha=commit)))

    @cached_property
    def _event_diff(self) -> Diff:
        if self._facts.event == "push":
            self._check_push_has_a_base()
        return self._diff(self._payload)

    def _check_push_has_a_base(self) -> None:
        if self._facts.tag:
            raise ServiceError("a tag stands for its whole commit, wherever it pointed before")
        if NO_COMMIT in (self._payload.base_sha, self._payload.head_sha):
            raise ServiceError("the push created or deleted its branch")
        if not is_sha(self._payload.base_sha):
            raise ServiceError("the payload's `before` is not a commit")

    def _diff(self, payload: Payload) -> Diff:
        """Return the diff between the commits that a payload names."""
        event = self._facts.event
        if self._is_callers:
            return self._api.caller_diff(event, payload)
        head = self._head.commit
        if head is None:
            return self._diff_from_api(payload, self._head.why_unknown)
        try:
            from_git = event_diff(self._git, event, payload, head, self._environment.sha)
        except ServiceError as error:
            return self._diff_from_api(payload, str(error))
        if from_git.whole:
            return from_git
        from_api = self._diff_from_api(payload, "the clone lacks the merge queue's base branch (use fetch-depth: 0)")
        diff = from_git if set(from_git.paths) == set(from_api.paths) else from_api
        if not self._rules.discovery.manifests_among(diff.paths):
            return diff
        return replace(diff, commits=self._ends_of_merge_group(payload, head))

    def _ends_of_merge_group(self, payload: Payload, head: Commit) -> tuple[tuple[str, str], ...]:
        """Return the commits between which all entries of a queue lie, or none if the first cannot be fetched."""
        try:
            base = self._api.merge_base(payload.base_ref, head.sha)
            if base == head.sha:  # The group has been merged since.
                base = payload.base_sha
            self._git.ensure(base)
        except ServiceError:
            return ()
        return ((base, head.sha),)

    def _diff_from_api(self, payload: Payload, why_not_git: str) -> Diff:
        try:
            return self._api.diff(self._facts.event, payload, self._rules.paths.submodules)
        except ServiceError as error:
            raise ServiceError(f"{why_not_git}; {error}") from None
