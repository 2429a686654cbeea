"""Gathers a run's facts from the Actions environment, the event payload, git and, if need be, the API."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from control_plane.clients.git import Git, is_sha
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, unknown
from control_plane.gather.changes.diffs import UNKNOWN_DIFF
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.triggers import listens_for_closed
from control_plane.gather.event.current_pull_request import refreshed_for_rerun, with_first_labels
from control_plane.gather.event.run_api import RunApi
from control_plane.gather.event.run_changes import Head, RunChanges, read_head
from control_plane.gather.event.secret_inputs import StandIns, keep_inputs_secret
from control_plane.gather.event.setup_job import setup_job_pattern
from control_plane.gather.payload.read import TAGS, Payload, load_payload, name_under, workflow_to_plan
from control_plane.gather.rules import checkout_root, workspace_of
from control_plane.model.facts import DIFF_EVENTS, EVENTS, MERGE_QUEUE, PULL_REQUEST_EVENTS, Facts
from control_plane.model.program import Program
from control_plane.planning.request.inputs import read_boolean
from control_plane.planning.settings import caller_of


@dataclass(frozen=True, kw_only=True)
class ActionsRun:
    """The running workflow's facts, and where they came from."""

    facts: Facts
    event_facts: Facts  # The same, before the checkout's were added.
    payload: Payload
    checkout: Checkout
    changes: RunChanges
    api: RunApi
    has_stale_labels: bool  # It is a re-run, and could not ask for them.
    toggled_label: str  # The label whose coming or going started this run, if one did.
    withheld: dict[str, str]  # The true values of the inputs that have a stand-in in `facts`.

    def facts_since(self, commit: str) -> Facts:
        """Return a push's facts, with all changes since an earlier commit of its branch. Raise ServiceError."""
        if commit == self.payload.base_sha:
            return self.facts
        diff = self.changes.since(commit)
        return self.checkout.complete(self.event_facts.changing(**self.changes.facts_of(diff)), warn_of_gaps=True)


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def read_run(rules: Program, environment: Environment) -> ActionsRun:
    """Gather the facts of the running workflow. A look-up that fails widens the run and leaves a warning."""
    _check_event(environment.event_name)
    payload = load_payload(environment.event_name, environment)
    stated = _stated_facts(rules, environment, payload)
    facts = StandIns(rules).put_into(stated)
    withheld = {name: value for name, value in stated.inputs.items() if value != facts.inputs[name]}
    keep_inputs_secret(rules, stated.inputs)

    workspace = workspace_of(environment)
    root = checkout_root(environment)
    git = Git(root, environment)
    head = read_head(git)
    api = RunApi(environment, facts.repository or rules.repository)
    changes = RunChanges(rules, environment, facts, payload, git, head, api)

    facts = _with_commit(facts, head, environment)
    if not rules.has_adopted(facts.workflow):  # There, each job's own `if` says what follows a pull request's end.
        facts = facts.changing(pr_state=_pull_request_state(facts, payload, root))
    if facts.pr_state == "open":
        facts = _with_changes(facts, rules, changes)

    has_stale_labels = False
    is_open_pull_request = facts.event in PULL_REQUEST_EVENTS and facts.pr_state == "open"
    if is_open_pull_request and environment.is_rerun:
        refreshed = refreshed_for_rerun(rules, facts, api)
        facts = refreshed.facts
        has_stale_labels = refreshed.has_stale_labels
    elif is_open_pull_request and payload.action == "opened" and environment.records_folder:
        facts = with_first_labels(facts, api)
    if facts.event == MERGE_QUEUE and rules.labels:
        facts = _with_queued_labels(facts, payload, api)
    if environment.token:  # Without one, no other run is read.
        workflows = [facts.workflow, *rules.paths.entry_workflows]
        facts = facts.changing(setup_job=setup_job_pattern(root, workflows, environment.job))

    checkout = Checkout(rules, root, workflow=facts.workflow, workspace=workspace, git=git)
    return ActionsRun(
        facts=checkout.complete(facts, warn_of_gaps=True),
        event_facts=facts,
        payload=payload,
        checkout=checkout,
        changes=changes,
        api=api,
        has_stale_labels=has_stale_labels,
        toggled_label=_toggled_label(payload, environment),
        withheld=withheld,
    )


def _check_event(event: str) -> None:
    if not event:
        raise InputError("GITHUB_EVENT_NAME is not set. Outside GitHub Actions, use `control-plane plan`")
    if event not in EVENTS:
        raise InputError(f"GITHUB_EVENT_NAME: {unknown('event', event, EVENTS)}")


def _stated_facts(rules: Program, environment: Environment, payload: Payload) -> Facts:
    """Return the facts that the environment and the payload give without any look-up."""
    repository = environment.repository or payload.repository
    stated = payload.as_facts() | {
        "inputs": {name: environment.variables.get(name.upper()) for name in rules.inputs},
        "repository": repository,
        "actor": environment.actor or payload.actor,
        "tag": payload.tag or name_under(TAGS, environment.ref),
        "workflow": workflow_to_plan(environment, repository),
        "run_id": environment.run_id or "0",
        "date": today(),
        "pr_number": payload.number,
        "forced": _is_forced(environment),
    }
    return Facts(event=environment.event_name).changing("the Actions environment", **stated)


def _is_forced(environment: Environment) -> bool:
    try:
        return read_boolean(environment.force)
    except ValueError as error:
        raise InputError(f"the input `force` (CONTROL_PLANE_FORCE): {error}") from None


def _with_commit(facts: Facts, head: Head, environment: Environment) -> Facts:
    if head.commit:
        return facts.changing(sha=head.commit.sha)
    if is_sha(environment.sha):
        facts = facts.changing(sha=environment.sha)
    fix = "if the checkout is in a subfolder, start the step there or give the Action's `path` input"
    return _warned(facts, f"the checked-out commit is unknown ({head.why_unknown}), so GITHUB_SHA stands in; {fix}")


def _pull_request_state(facts: Facts, payload: Payload, root: Path) -> str:
    """Return `merged` or `closed` if the pull request has ended and the workflow has no work for that, else `open`."""
    if not payload.closed or listens_for_closed(root, facts.workflow, payload.action):
        return "open"
    return "merged" if payload.merged else "closed"


def _with_changes(facts: Facts, rules: Program, changes: RunChanges) -> Facts:
    if caller_of(rules, facts):
        return _with_callers_changes(facts, rules, changes)
    if facts.event not in DIFF_EVENTS:
        return facts
    try:
        return facts.changing(**changes.facts_of(changes.of_checkout()))
    except ServiceError as error:
        return _warned(facts, f"{UNKNOWN_DIFF}: {error}")


def _with_callers_changes(facts: Facts, rules: Program, changes: RunChanges) -> Facts:
    """Add the paths that the calling repository changed. They can be known only if the run is that repository's."""
    caller = caller_of(rules, facts)
    repository = facts.repository or rules.repository
    is_callers_run = caller.lower() == repository.lower()
    if not is_callers_run:
        facts = facts.changing(workflow="")
    if facts.event not in DIFF_EVENTS:
        return facts

    warning = f"the changed paths of {caller} are unknown, so all of it counts as changed"
    if not is_callers_run:
        return _warned(facts, f"{warning}: the {facts.event} is that of {repository}")
    try:
        return facts.changing(**changes.of_caller().as_facts())
    except ServiceError as error:
        facts = facts.changing(paths_cut_off=isinstance(error, CutOff))
        return _warned(facts, f"{warning}: {error}")


def _with_queued_labels(facts: Facts, payload: Payload, api: RunApi) -> Facts:
    """Add the labels of a merge group's pull requests, which its payload lacks."""
    try:
        return facts.changing(labels=api.queued_labels(payload))
    except ServiceError as error:
        facts = facts.changing(labels_unknown=True)
        return _warned(facts, f"the labels of the queued pull requests are unknown: {error}")


def _warned(facts: Facts, warning: str) -> Facts:
    return facts.changing(warnings=[*facts.warnings, warning])


def _toggled_label(payload: Payload, environment: Environment) -> str:
    if payload.action not in ("labeled", "unlabeled") or environment.is_rerun:
        return ""
    return payload.label.strip().lower()
