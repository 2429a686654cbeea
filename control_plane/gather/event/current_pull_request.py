"""Compares a pull request's event with the pull request as it is now. A re-run replays its first attempt's payload."""

from dataclasses import dataclass

from control_plane.errors import ServiceError
from control_plane.gather.event.run_api import RunApi
from control_plane.gather.payload.read import Payload
from control_plane.model.facts import Facts
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class Refreshed:
    facts: Facts
    is_newest: bool = False  # The run is known to be for the pull request's present commit and labels.
    has_stale_labels: bool = False


def refreshed_for_rerun(rules: Program, facts: Facts, payload: Payload, api: RunApi) -> Refreshed:
    """Replace a re-run's labels and draft state. Raise ServiceError if the rules read those and GitHub fails."""
    try:
        current = api.pull_request(payload.number)
    except ServiceError as error:
        reads_state = bool(rules.labels) or not {"labels", "draft"}.isdisjoint(rules.reads.outline + rules.reads.finish)
        if not reads_state:
            return Refreshed(facts=facts)
        if api.has_token:
            fix = "re-run the setup job once GitHub answers, and check that it has `pull-requests: read`"
            raise ServiceError(f"this re-run cannot read the pull request's present labels ({error}); {fix}") from None
        warning = f"this re-run uses the labels of the first attempt, which may be stale: {error}"
        return Refreshed(facts=facts.changing(warnings=[*facts.warnings, warning]), has_stale_labels=True)

    facts = facts.changing(labels=[label.name for label in current.labels], draft=current.draft)
    return Refreshed(facts=facts, is_newest=current.head.sha == payload.head_sha)


def is_newest(facts: Facts, payload: Payload, api: RunApi) -> bool:
    """Tell whether a first attempt's event still describes the pull request. In any doubt, it does not."""
    try:
        current = api.pull_request(payload.number)
    except ServiceError:
        return False
    labels = {label.name.strip().lower() for label in current.labels}
    return current.head.sha == payload.head_sha and labels == set(facts.labels) and current.draft == facts.draft
