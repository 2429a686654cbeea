"""Gathers a run's facts from the Actions environment, the event payload, git and, if need be, the API."""

import datetime
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from control_plane.clients.git import Commit, Diff, Git, enclosing_repository, is_sha
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, unknown
from control_plane.gather.changes.diffs import UNKNOWN_DIFF, event_diff
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.event.merge_commit import refuse_stale_merge
from control_plane.gather.event.run_api import RunApi
from control_plane.gather.event.secret_inputs import StandIns, keep_inputs_secret
from control_plane.gather.payload.read import Payload, load_payload, name_under, own_workflow
from control_plane.model.facts import DIFF_EVENTS, EVENTS, NO_COMMIT, PULL_REQUEST_EVENTS, Facts
from control_plane.model.program import Program
from control_plane.planning.settings import call_of, caller_of


@dataclass(frozen=True, kw_only=True)
class ActionsRun:
    facts: Facts
    checkout: Checkout
    base: str  # The commit that the changed paths are exactly relative to, or "".
    toggled_label: str  # The label whose coming or going started this run, or "".
    payload: Payload
    withheld: dict[str, str]  # The true values of the inputs that have a stand-in in `facts`.


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def read_run(rules: Program, environment: Environment) -> ActionsRun:
    event = _event(environment)
    payload = load_payload(event, environment)
    workspace = Path(environment.workspace or enclosing_repository(Path()) or ".").resolve()
    root = _checkout_root(workspace)
    repository = environment.repository or payload.repository
    given = payload.as_facts() | {
        "inputs": {name: environment.variables.get(name.upper()) for name in rules.inputs},
        "repository": repository,
        "actor": environment.actor or payload.actor,
        "tag": payload.tag or name_under("refs/tags/", environment.ref),
        "workflow": own_workflow(environment.workflow_ref, repository),
        "run_id": environment.run_id or "0",
        "date": today(),
    }
    stated = Facts(event=event).changing("the Actions environment", **given)
    facts = StandIns(rules).put_into(stated)
    withheld = {name: value for name, value in stated.inputs.items() if value != facts.inputs[name]}
    keep_inputs_secret(rules, stated.inputs)
    reader = _Reader(rules, environment, facts, payload, Git(root, environment))
    head = reader.head()
    found: dict[str, Any] = {"sha": head.sha if head else reader.stand_in_sha()}
    base = ""
    if caller := caller_of(rules, facts):
        base = head.sha if head else ""
        found |= reader.caller_facts(caller)
    elif event in DIFF_EVENTS and (diff := reader.diff(head)):
        found |= diff.as_facts()
        base = diff.base
    is_rerun = environment.is_rerun
    if is_rerun and event in PULL_REQUEST_EVENTS:
        facts = facts.changing(labels=reader.current_labels())
    if event == "merge_group":
        facts = facts.changing(**reader.queue_labels())
    facts = facts.changing(**found, warnings=reader.warnings)
    checkout = Checkout(rules, root, workflow=facts.workflow, workspace=workspace, git=Git(root, environment))
    facts = checkout.complete(facts, warn_of_gaps=True)
    toggled = payload.label if payload.action in ("labeled", "unlabeled") and not is_rerun else ""
    return ActionsRun(
        facts=facts,
        checkout=checkout,
        base=base,
        toggled_label=toggled.strip().lower(),
        payload=payload,
        withheld=withheld,
    )


def _checkout_root(workspace: Path) -> Path:
    """The repository that the step starts in, unless that lies outside a workspace which is a checkout itself."""
    start = enclosing_repository(Path())
    if start is None or start in workspace.parents:
        return workspace
    return start if start.is_relative_to(workspace) or not (workspace / ".git").exists() else workspace


def _event(environment: Environment) -> str:
    if not (event := environment.event_name):
        raise InputError("GITHUB_EVENT_NAME is not set. Outside GitHub Actions, use `control-plane plan`")
    if event not in EVENTS:
        raise InputError(f"GITHUB_EVENT_NAME: {unknown('event', event, EVENTS)}")
    return event


class _Reader:
    """Look-ups that can fail. A failure widens the run and leaves a warning."""

    def __init__(self, rules: Program, environment: Environment, facts: Facts, payload: Payload, git: Git) -> None:
        self._rules, self._environment, self._payload, self._git = rules, environment, payload, git
        self._facts, self._event, self._repository = facts, facts.event, facts.repository or rules.repository
        self._api = RunApi(environment, self._repository)
        self._event_sha = environment.sha
        self._no_head = "the repository has no commit"
        self._caller = ""
        self.warnings: list[str] = []

    def head(self) -> Commit | None:
        try:
            return self._git.commit("HEAD")
        except ServiceError as error:
            self._no_head = str(error)
            return None

    def stand_in_sha(self) -> str:
        fix = "if the checkout is in a subfolder, start the step there or give the Action's `path` input"
        self.warnings.append(f"the checked-out commit is unknown ({self._no_head}), so GITHUB_SHA stands in; {fix}")
        return self._event_sha if is_sha(self._event_sha) else NO_COMMIT

    def diff(self, head: Commit | None) -> Diff | None:
        try:
            self._refuse_stale_merge(head)
            return self._push_diff(head) if self._event == "push" else self._diff(self._payload, head)
        except ServiceError as error:
            self.warnings.append(f"{UNKNOWN_DIFF}: {error}")
            return None

    def caller_facts(self, caller: str) -> dict[str, object]:
        """The checkout has none of the caller's commits, so only the API can say what it changed."""
        is_running, self._caller = caller.lower() == self._repository.lower(), caller
        found: dict[str, object] = {} if is_running else {"workflow": ""}
        if self._event not in DIFF_EVENTS:
            return found
        if is_running and call_of(self._rules, self._facts).ref in ("", self._event_sha):
            with suppress(ServiceError):  # A doubt leaves the paths as they are: they do not come from the merge.
                self._refuse_stale_merge(None)
        try:
            if not is_running:
                raise ServiceError(f"the {self._event} is that of {self._repository}")
            return (self._push_diff(None) if self._event == "push" else self._diff(self._payload, None)).as_facts()
        except ServiceError as error:
            found["paths_cut_off"] = isinstance(error, CutOff)
            self.warnings.append(f"the changed paths of {caller} are unknown, so all of it counts as changed: {error}")
            return found

    def _refuse_stale_merge(self, head: Commit | None) -> None:
        """Refuse a run whose jobs would test another change. Without `head`, ask the API for the run's commit."""
        if self._event != "pull_request":
            return
        git = self._git if head else None
        if head is None and is_sha(self._event_sha):
            with suppress(ServiceError):
                head = self._api.commit(self._event_sha)
        if head:
            refuse_stale_merge(head, self._payload, self._event_sha, self._api, git)

    def _push_diff(self, head: Commit | None) -> Diff:
        payload = self._payload
        if self._facts.tag:
            raise ServiceError("a tag stands for its whole commit, wherever it pointed before")
        if NO_COMMIT in (payload.base_sha, payload.head_sha):
            raise ServiceError("the push created or deleted its branch")
        if not is_sha(payload.base_sha):
            raise ServiceError("the payload's `before` is not a commit")
        diff = self._diff(payload, head)
        if self._rules.paths.push_base == "before" or not self._environment.token:
            return diff
        # The runs of earlier pushes may have failed or been cancelled, and this one answers for those too.
        passed = self._last_success(head.sha if head else payload.head_sha)
        if passed == payload.base_sha:
            return diff
        return diff.including(self._diff(replace(payload, base_sha=passed), head))

    def _last_success(self, head: str) -> str:
        facts = self._facts
        if not facts.workflow or not facts.base_ref:
            raise ServiceError("the last successful run cannot be looked up without a branch and GITHUB_WORKFLOW_REF")
        try:
            commits = self._api.passed_commits(facts)
        except ServiceError as error:
            raise ServiceError(f"the last successful run cannot be looked up: {error}") from None
        for sha in commits:
            if sha not in (head, self._payload.head_sha) and not self._git.is_ancestor(head, sha):
                return sha
        raise ServiceError(f"{facts.workflow} has no recent successful run for an earlier push to {facts.base_ref}")

    def _diff(self, payload: Payload, head: Commit | None) -> Diff:
        if self._caller:
            return self._api.caller_diff(self._event, payload)
        own, cause = None, self._no_head
        try:
            own = head and event_diff(self._git, self._event, payload, head, self._event_sha)
        except ServiceError as error:
            cause = str(error)
        if own and own.whole:
            return own
        if own:
            cause = "the clone lacks the merge queue's base branch (use fetch-depth: 0)"
        try:
            asked = self._api.diff(self._event, payload, self._rules.paths.submodules)
        except ServiceError as error:
            raise ServiceError(f"{cause}; {error}") from None
        return own if own and {*own.paths} == {*asked.paths} else asked

    def current_labels(self) -> list[str]:
        try:
            return self._api.labels(self._payload.number)
        except ServiceError as error:
            self.warnings.append(f"this re-run uses the labels of the first attempt, which may be stale: {error}")
            return self._payload.labels

    def queue_labels(self) -> dict[str, Any]:
        """Return the facts about the labels of a merge group's pull requests, which its payload lacks."""
        if not self._rules.labels:
            return {}
        try:
            return {"labels": self._api.queued_labels(self._payload)}
        except ServiceError as error:
            self.warnings.append(f"the labels of the queued pull requests are unknown: {error}")
            return {"labels_unknown": True}
