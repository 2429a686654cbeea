"""Gives a run its pull request's present labels, where its payload is likely to lack them."""

from dataclasses import dataclass

from control_plane.errors import ServiceError
from control_plane.gather.event.run_api import RunApi
from control_plane.model.facts import Facts
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class Refreshed:
    facts: Facts
    has_stale_labels: bool = False


def with_first_labels(facts: Facts, api: RunApi) -> Facts:
    """Add the labels that a pull request got as it was opened, so that the runs which they start can be idle."""
    try:
        current = api.pull_request(facts.pr_number)
    except ServiceError:
        return facts  # Those runs then do the work that the labels ask for.
    return facts.changing(labels=[*facts.labels, *(label.name for label in current.labels)])


def refreshed_for_rerun(rules: Program, facts: Facts, api: RunApi) -> Refreshed:
    """Replace the first attempt's labels and draft state. Raise ServiceError if they matter and GitHub fails."""
    try:
        current = api.pull_request(facts.pr_number)
    except ServiceError as error:
        if not _reads_labels_or_draft(rules):
            return Refreshed(facts=facts)
        if api.has_token:
            fix = "re-run the setup job once GitHub answers, and check that it has `pull-requests: read`"
            raise ServiceError(f"this re-run cannot read the pull request's present labels ({error}); {fix}") from None
        warning = f"this re-run uses the labels of the first attempt, which may be stale: {error}"
        return Refreshed(facts=facts.changing(warnings=[*facts.warnings, warning]), has_stale_labels=True)

    labels = [label.name for label in current.labels]
    return Refreshed(facts=facts.changing(labels=labels, draft=current.draft))


def _reads_labels_or_draft(rules: Program) -> bool:
    slots = {*rules.reads.outline, *rules.reads.finish}
    return bool(rules.labels) or "labels" in slots or "draft" in slots
