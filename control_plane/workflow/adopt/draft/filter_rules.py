"""Writes the rules that stand for a workflow's path filters."""

from collections.abc import Collection
from pathlib import Path

from control_plane.errors import InputError
from control_plane.gather.checkout.path_filters import digest_of_filters
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.pack.read.places import place
from control_plane.workflow.adopt.draft.conditions import EVENT
from control_plane.workflow.adopt.draft.job_filters import JobFilters
from control_plane.workflow.adopt.draft.pack_files import PackFiles
from control_plane.workflow.adopt.draft.spelling import comment, free_name, table
from control_plane.workflow.adopt.draft.triggers import TriggerFilters
from control_plane.workflow.adopt.model import AdoptedWorkflow

_TRIGGER = (
    "This was the path filter for pull requests in {workflow}, so edit it here. The fact is true if a changed path "
    "matches; the last pattern that matches a path decides. Otherwise every job is skipped, and the gate passes."
)
_COPY_MARK = "# Written by `control-plane adopt`, which writes it again after a change to the workflow's filters.\n"
_COPY = (
    "These rules copy the path filters of {workflow}, so that the plan can say why a job is skipped. Edit the filters "
    "there, and not here. After that the rules are off, and each job's own `if` decides alone, until you run `adopt`."
)


def add_skip_rules(files: PackFiles, workflow: str, found: TriggerFilters, pack: Program | None) -> None:
    """Add a skip rule for each list of patterns that the workflow's events have."""
    for patterns, events in found.events_by_patterns.items():
        for_event = events[0] if len(found.events_by_patterns) > 1 else ""
        words = f"{Path(workflow).stem} {for_event} paths"
        if pack and _has_skip_rule(pack, workflow, free_name(words, ()), patterns):
            continue
        name = free_name(words, taken_names(files))
        condition = {"workflow": workflow, "event": events, name: False}
        rule = {"why": f"no path that {workflow} runs for has changed", "when": condition}
        fact = comment(_TRIGGER.format(workflow=workflow)) + table(["facts", name], {"paths": patterns})
        files.append(f"{fact}\n{table(['skip'], rule, is_in_list=True)}")


def _has_skip_rule(pack: Program, workflow: str, name: str, patterns: tuple[str, ...]) -> bool:
    """Tell whether an earlier `adopt` wrote this rule, as it has if only the workflow's edit was undone."""
    if workflow not in pack.workflows or not pack.workflows[workflow].is_adopted or name not in pack.paths.filters:
        return False
    if tuple(pattern.text for pattern in pack.paths.filters[name]) != patterns:
        at = place(pack.origin, pack.facts[pack.names[name]].at)
        raise InputError(f"{at}: This is an earlier path filter of {workflow}. Remove it and its skip rule first.")
    return True


def stale_copy(files: PackFiles, workflow: AdoptedWorkflow, pack: Program, checkout: Path) -> Path | None:
    """Return the file that `adopt` wrote with a copy of the workflow's filters, if that copy no longer holds."""
    digest = _digest(workflow, checkout)
    for name, source in pack.checkout.items():
        if source.file == WORKFLOW_FOLDER + workflow.name and source.filters not in ("", digest):
            at = pack.facts[pack.names[name]].at
            path = files.folder / pack.origin.files[at.file].name
            if not files.texts.get(path, "").startswith(_COPY_MARK):
                raise InputError(
                    f"{place(pack.origin, at)}: The filters of {workflow.name} have changed, and this is not in the "
                    "file that `adopt` wrote. Remove this fact and the rules that test it."
                )
            return path
    return None


def write_copy(files: PackFiles, path: Path, workflow: AdoptedWorkflow, found: JobFilters, checkout: Path) -> None:
    """Write the file of rules that switch a group off where its job's own `if` would be false."""
    stem = Path(workflow.name).stem
    taken = set(taken_names(files))
    is_current = free_name(f"{stem} filters are current", taken)
    source = {"file": WORKFLOW_FOLDER + workflow.name, "filters": _digest(workflow, checkout)}
    why = f"the path filters of {workflow.name} have changed; run `control-plane adopt` on it again"
    warning = {"why": why, "when": {"workflow": workflow.name, is_current: False}}
    parts = [
        _COPY_MARK + comment(_COPY.format(workflow=workflow.name)),
        table(["facts", is_current], source),
        table(["warn"], warning, is_in_list=True),
    ]

    names = {}
    for each in dict.fromkeys(each for filters in found.by_group.values() for each in filters):
        names[each] = free_name(f"{stem} {each.filter.name} changed", taken)
        taken.add(names[each])
        parts.append(table(["facts", names[each]], {"paths": each.filter.patterns}))
    for group, filters in found.by_group.items():
        condition = {"event": EVENT, is_current: True} | {names[each]: False for each in filters}
        listed = " or ".join(each.filter.name for each in filters).replace("{", "{{").replace("}", "}}")
        rule = {"why": f"no changed path matches the filter {listed}", "when": condition}
        parts.append(table(["jobs", group, "switch", "off"], rule, is_in_list=True))
    files.texts[path] = "\n".join(parts)


def taken_names(files: PackFiles) -> Collection[str]:
    """Return the names that a new fact cannot have."""
    top = files.written()
    return {*top.table(), *top["facts"].table(), *top["inputs"].table()}


def _digest(workflow: AdoptedWorkflow, checkout: Path) -> str:
    return digest_of_filters(workflow.document, {job.id: job.condition for job in workflow.jobs}, checkout)
