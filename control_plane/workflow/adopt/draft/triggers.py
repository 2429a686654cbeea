"""Turns a workflow's `on.paths` and `paths-ignore` into the patterns of skip rules."""

from dataclasses import dataclass, field

from control_plane.actions.workflow_file import child, entries, events_of, one_or_many
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.paths import PushBase
from control_plane.model.program import Program
from control_plane.workflow.adopt.draft.patterns import Untranslatable, from_github
from control_plane.workflow.adopt.model import AdoptedWorkflow
from control_plane.workflow.adopt.source import key_of, line_of

_EVENTS = (*PULL_REQUEST_EVENTS, "push")  # GitHub applies path filters to no other.
_KEYS = ("paths", "paths-ignore")


@dataclass(frozen=True, kw_only=True)
class TriggerFilters:
    events_by_patterns: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def trigger_filters(workflow: AdoptedWorkflow, pack: Program | None) -> TriggerFilters:
    """Translate the path filter of each event, or say why it stays."""
    found = TriggerFilters()
    for event, settings in entries(workflow.document, "on").items():
        keys = [key for key in _KEYS if key in entries(settings)]
        if not keys or event not in _EVENTS:
            continue
        subject = f"{workflow.name}:{line_of(key_of(settings, keys[0]))}: `on.{event}.{keys[0]}`"
        try:
            _check_that_it_can_move(workflow, event, pack)
            if len(keys) > 1:
                raise Untranslatable("GitHub refuses `paths` beside `paths-ignore`")
            patterns = from_github(one_or_many(settings, keys[0]), are_ignored=keys[0] != "paths")
        except Untranslatable as reason:
            found.kept.append(f"{subject} stays, because {reason}. A run that it keeps from starting has no gate.")
            continue
        found.events_by_patterns.setdefault(patterns, []).append(event)
        found.changed.append(f"{subject} is now a skip rule, so the gate reports on every change.")
    return found


def _check_that_it_can_move(workflow: AdoptedWorkflow, event: str, pack: Program | None) -> None:
    """Raise Untranslatable if a run that starts and skips its jobs, or one that does more, could do harm."""
    document = workflow.document
    if workflow.why_path_filters_stay:
        raise Untranslatable(workflow.why_path_filters_stay.rstrip("."))
    if "workflow_call" in events_of(document):
        raise Untranslatable("other workflows call this one, and the filter is not for their runs")
    if event != "push":
        return

    jobs = entries(document, "jobs")
    for job_id, job in jobs.items():
        if child(job, "environment"):
            raise Untranslatable(f"the job {job_id} deploys, and a rule would run it whenever the diff is unknown")
    may_cancel = any(child(part, "concurrency") for part in (document, *jobs.values()))
    if may_cancel and pack and pack.paths.push_base is PushBase.BEFORE:
        raise Untranslatable("with the pack's `push_base`, a skipped run could cancel work that no later run repeats")
