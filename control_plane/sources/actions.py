"""Gathers a run's facts from the Actions environment, the event payload, git and, if need be, the API."""

import datetime
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from control_plane.engine.facts import DIFF_EVENTS, EVENTS, NO_COMMIT, PULL_REQUEST_EVENTS, Facts
from control_plane.engine.inputs import caller
from control_plane.engine.model import parse
from control_plane.engine.rules import Rules
from control_plane.errors import ControlPlaneError, InputError, ServiceError, unknown
from control_plane.sources.checkout import Checkout
from control_plane.sources.diffs import UNKNOWN_DIFF, event_diff
from control_plane.sources.files import parse_json, read_text
from control_plane.sources.git import Commit, Diff, Git, is_sha
from control_plane.sources.payload import Payload, read_payload

if TYPE_CHECKING:
    from control_plane.sources.github import GitHub

T = TypeVar("T")
API_SECONDS = 60


class ActionsRun(NamedTuple):
    facts: Facts
    checkout: Checkout
    base: str  # The commit that the changed paths are exactly relative to, or "".
    toggled_label: str  # The label whose coming or going started this run, or "".


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def has_token(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("GITHUB_TOKEN", "").strip())


def read_run(rules: Rules, environ: Mapping[str, str]) -> ActionsRun:
    event = _event(environ)
    payload = _payload(event, environ)
    root = Path(environ.get("GITHUB_WORKSPACE") or ".")
    given = {
        "event": event,
        "labels": payload.labels,
        "inputs": {name: environ.get(name.upper()) for name in rules.inputs},
        "repository": environ.get("GITHUB_REPOSITORY") or payload.repository,
        "fork": payload.fork,
        "head_ref": payload.head_ref,
        "base_ref": payload.base_ref,
        "run_id": environ.get("GITHUB_RUN_ID") or "0",
        "date": today(),
    }
    facts = parse(Facts, given, "the Actions environment")
    reader = _Reader(rules, environ, facts, payload, Git(root))
    head = reader.head()
    found: dict[str, object] = {"sha": head.sha if head else reader.stand_in_sha()}
    base = ""
    if caller(rules, facts):
        base = head.sha if head else ""
    elif event in DIFF_EVENTS and (diff := reader.diff(head)):
        found |= {"changed_paths": diff.paths, "changed_submodules": diff.submodules}
        base = diff.base
    is_rerun = environ.get("GITHUB_RUN_ATTEMPT", "") not in ("", "1")
    if is_rerun and event in PULL_REQUEST_EVENTS:
        facts = facts.changing(labels=reader.current_labels())
    checkout = Checkout(rules, root)
    facts = facts.model_copy(update=found | {"warnings": reader.warnings})
    facts = checkout.complete(facts, warn_of_gaps=True)
    toggled = payload.label if payload.action in ("labeled", "unlabeled") and not is_rerun else ""
    return ActionsRun(facts, checkout, base, toggled.strip().lower())


def _event(environ: Mapping[str, str]) -> str:
    if not (event := environ.get("GITHUB_EVENT_NAME", "").strip().lower()):
        raise InputError("GITHUB_EVENT_NAME is not set. Outside GitHub Actions, use `control-plane plan`")
    if event not in EVENTS:
        raise InputError(f"GITHUB_EVENT_NAME: {unknown('event', event, EVENTS)}")
    return event


def _payload(event: str, environ: Mapping[str, str]) -> Payload:
    if not (path := environ.get("GITHUB_EVENT_PATH")):
        if event in DIFF_EVENTS:
            raise InputError(f"GITHUB_EVENT_PATH is not set; point it at the payload of the {event} event")
        return Payload()
    text = read_text(path, "event payload")
    if not text.strip() and event not in DIFF_EVENTS:
        return Payload()
    where = f"the event payload {path}"
    return read_payload(event, parse_json(text, where), where)


class _Reader:
    """Look-ups that can fail. A failure widens the run and leaves a warning."""

    def __init__(self, rules: Rules, environ: Mapping[str, str], facts: Facts, payload: Payload, git: Git) -> None:
        self._rules, self._environ, self._payload, self._git = rules, environ, payload, git
        self._event, self._repository = facts.event, facts.repository or rules.repository
        self._no_head = "the repository has no commit"
        self.warnings: list[str] = []

    def head(self) -> Commit | None:
        try:
            return self._git.commit("HEAD")
        except ServiceError as error:
            self._no_head = str(error)
            return None

    def stand_in_sha(self) -> str:
        sha = self._environ.get("GITHUB_SHA", "")
        self.warnings.append(f"the checked-out commit is unknown ({self._no_head}), so GITHUB_SHA stands in")
        return sha if is_sha(sha) else NO_COMMIT

    def diff(self, head: Commit | None) -> Diff | None:
        try:
            return self._diff(head)
        except ServiceError as error:
            self.warnings.append(f"{UNKNOWN_DIFF}: {error}")
            return None

    def _diff(self, head: Commit | None) -> Diff:
        payload, event_sha = self._payload, self._environ.get("GITHUB_SHA", "")
        if self._event == "push" and NO_COMMIT in (payload.base_sha, payload.head_sha):
            raise ServiceError("the push created or deleted its branch")
        if self._event == "push" and not is_sha(payload.base_sha):
            raise ServiceError("the payload's `before` is not a commit")
        own, cause = None, self._no_head
        try:
            own = head and event_diff(self._git, self._event, payload, head, event_sha)
        except ServiceError as error:
            cause = str(error)
        if own and own.whole:
            return own
        if own:
            cause = "the clone lacks the merge queue's base branch (use fetch-depth: 0)"
            if not has_token(self._environ):
                self.warnings.append(f"earlier entries of the queue are not counted: {cause}, and there is no token")
                return own
        try:
            asked = self._ask(self._api_diff)
        except ControlPlaneError as error:
            raise ServiceError(f"{cause}; {error}") from None
        return own if own and {*own.paths} == {*asked.paths} else asked

    def current_labels(self) -> list[str]:
        try:
            return self._ask(self._api_labels)
        except ControlPlaneError as error:
            self.warnings.append(f"this re-run uses the labels of the first attempt, which may be stale: {error}")
            return self._payload.labels

    def _api_diff(self, api: "GitHub") -> Diff:
        from control_plane.sources.github_changes import api_diff

        return api_diff(api, self._repository, self._event, self._payload, self._rules.paths.submodules)

    def _api_labels(self, api: "GitHub") -> list[str]:
        from control_plane.sources.github_changes import labels

        return labels(api, self._repository, self._payload.number)

    def _ask(self, question: "Callable[[GitHub], T]") -> T:
        if not has_token(self._environ):
            raise ServiceError("there is no GITHUB_TOKEN to ask the API with")
        from control_plane.sources.deadline import within
        from control_plane.sources.github import GitHub

        return within(API_SECONDS, "asking GitHub", lambda: question(GitHub(self._environ)))
