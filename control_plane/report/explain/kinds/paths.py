"""Explains a path, by planning a change to that path alone."""

from posixpath import normpath
from typing import Any

from control_plane.errors import InputError, clip
from control_plane.model.discovery import ManifestChanges
from control_plane.model.facts import DIFF_EVENTS
from control_plane.model.states import SavingMode
from control_plane.pack.read.places import place_of_item
from control_plane.planning.paths.matching import matches
from control_plane.report.document import Bullets, Heading, count, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.chains import affected_through_others, how_it_touches, last_match
from control_plane.report.explain.decisions import cost_words
from control_plane.report.explain.evidence import COMPONENT_LISTS, shown
from control_plane.report.explain.kinds.facts import places_alike, values_by_place, with_reason
from control_plane.report.explain.run import Refusal, Run, on_places
from control_plane.report.what_if.paths import owner_of

_MAX_COMPONENTS = 5


def explain_path(run: Run, given: str) -> Answer:
    """Say what a path belongs to, and what would run if nothing else changed."""
    callers_folder = ""  # Where the checkout holds the repository that called this run.
    if run.settings.caller:
        callers_folder = run.planner.classifier.caller_folder(run.settings.caller) + "/"
    path = normpath(given.replace("\\", "/")).removeprefix(callers_folder)
    if path.split("/")[0] in ("", ".", ".."):
        raise InputError(f"{clip(given, 80)!r} is not a path in the repository. Write it from the root, without '..'.")

    event = run.facts.event if run.facts.event in DIFF_EVENTS else "pull_request"
    names = _names_of(run, path)
    if names is None:
        why = "symbolic links show it under too many names to list, so the diff is unknown"
        return Answer(verdict="affects everything", summary=[Line("Why", why)])
    # A change to the path gives its rows other keys, so what this run found to have passed does not count.
    edits: dict[str, Any] = {"changed_paths": names, "event": event, "key_facts": None, "evidence": None}
    if run.facts.manifest_changes:
        edits["manifest_changes"] = _through_one_file(run.facts.manifest_changes, path)
    alone = run.edited(**edits)
    if isinstance(alone, Refusal):
        return Answer(verdict="a change to it alone is refused", summary=[Line("Why", alone.message)])

    path_in_checkout = callers_folder + path
    summary = [Line("Why", _main_reason(alone, path_in_checkout))]
    summary += [Line("Why", owner) for owner in _owners(alone, path_in_checkout, names[1:])]
    if names[1:]:
        summary.append(Line("Why", f"symbolic links also show it as {listed(names[1:], 4)}"))
    if run.facts.changed_paths:
        summary.append(Line("Changed", "yes" if path in run.facts.changed_paths else "no"))
    details = (Heading("If it is the only path that changes"), Bullets(_consequences(alone)))
    return Answer(verdict=_verdict(alone), summary=summary, details=details)


def _through_one_file(changes: ManifestChanges, path: str) -> ManifestChanges | None:
    """Return what the run's change to one shared file does, or None if that file was not compared."""
    if path not in changes.compared:
        return None
    members = [member for member in changes.members if path in changes.files_behind(member)]
    return changes.model_copy(update={"members": members})


def _names_of(run: Run, path: str) -> list[str] | None:
    """Return a path, and then the other names that symbolic links give it. Return None if they are too many."""
    if run.through_links is None:
        return [path]
    only_this_path = run.facts.changing(changed_paths=[path], added_paths=None, deleted_paths=None)
    return run.through_links(only_this_path).changed_paths


def _is_ignored(alone: Run) -> bool:
    change = alone.evaluation.change
    is_in_component = any(name in alone.program.components.entries for name in change.touched)
    return bool(change.ignored) and not is_in_component


def _verdict(alone: Run) -> str:
    change = alone.evaluation.change
    if change.affects_everything:
        return "affects everything"
    if _is_ignored(alone):
        return "ignored"
    touched = listed(change.touched or change.sources or _changed_members(alone), 4)
    return f"touches {touched or 'nothing'}"


def _changed_members(alone: Run) -> list[str]:
    return list(dict.fromkeys(member.component for member in alone.evaluation.change.members))


def _main_reason(alone: Run, path: str) -> str:
    """Say why a path affects everything or is ignored. Return empty text if it does neither."""
    change = alone.evaluation.change
    if change.control:
        return "it is part of the running workflow or of the rules, or is used by them, and they decide what runs"
    if change.all_members:
        return change.all_members
    if change.unowned and change.touched:
        return "no component that has it leads to a job, so nothing can be ruled out"
    if change.unowned:
        return "it is in no component and is not ignored, so nothing can be ruled out"
    if _is_ignored(alone):
        return _why_ignored(alone, path)
    return ""


def _why_ignored(alone: Run, path: str) -> str:
    paths = alone.program.paths
    pattern = last_match(paths.ignore, path)
    if pattern and not pattern.negated:
        at = place_of_item(alone.program.origin, "ignore", pattern.text)
        return alone.cite(f"it matches the ignore pattern {pattern.text}", at)
    for owner in paths.owners:
        matching = [pattern for pattern in owner.patterns if matches(pattern, path)]
        if any(not pattern.negated for pattern in matching):
            return alone.cite(f"the pattern {matching[-1].text} takes it out of the component {owner.name}", owner.at)
    return "it is a workflow that none of the pack's workflows calls"


def _owners(alone: Run, path: str, other_names: list[str]) -> list[str]:
    """Return a line for each component, stage and job group that has the path, or one of its other names."""
    change = alone.evaluation.change
    lines = []
    for name in list(change.touched)[:_MAX_COMPONENTS]:
        lines.append(_how_it_is_owned(alone, name, path, other_names))
    lines += [f"{member.component} {member.why}" for member in change.members[:_MAX_COMPONENTS]]
    lines += [f"the stage {stage} is built from it" for stage in change.sources]
    lines += [f"the job group {group} uses it" for group in change.used]
    return lines


def _how_it_is_owned(alone: Run, component: str, path: str, other_names: list[str]) -> str:
    """Say how a path touches one component, and by which pattern."""
    line = f"it {how_it_touches(alone, component, path)}"
    owner = owner_of(alone.program, component)
    if owner is None:
        return line
    for name in (path, *other_names):
        pattern = last_match(owner.patterns, name)
        if pattern is None:
            continue
        if name != path:
            line = f"as {name}, it {how_it_touches(alone, component, name)}"
        line += f", by the pattern {pattern.text}"
        break
    return alone.cite(line, owner.at)


def _consequences(alone: Run) -> list[str]:
    if alone.skip:
        return [alone.cite(f"the whole run is skipped: {alone.skip.reason}", alone.skip.at)]
    evaluation = alone.evaluation
    lines = []

    components = affected_through_others(evaluation)
    if components:
        lines.append(f"it affects {count(len(components), 'other component')}: {listed(components)}")
    all_stages = evaluation.reused.stages
    stages = [stage for stage in all_stages if stage in evaluation.impact.stages]
    if stages:
        lines.append(f"it affects {len(stages)} of {count(len(all_stages), 'stage')}: {listed(stages, 12)}")
    lines += _facts_of_components(alone)

    running = [group for group, decision in evaluation.reused.jobs.items() if decision.rows]
    lines.append(f"the job groups that run: {listed(running, 12) or 'none'}")
    if evaluation.outline.policy.pruning == SavingMode.REPORT and evaluation.pruned.groups:
        lines.append(f"of these, pruning would skip: {listed(evaluation.pruned.groups, 12)}")
    cost = cost_words(evaluation.plan.cost)
    if cost:
        lines.append(f"the run takes: {cost}")
    return lines


def _facts_of_components(alone: Run) -> list[str]:
    """Return a line for each flag or list of catalog entries that follows from the changed components."""
    lines = []
    for name, slot in alone.public_facts().items():
        fact = alone.program.facts[slot]
        values = values_by_place(alone, slot)
        is_flag = all(isinstance(value, bool) for value in values.values())
        if fact.reads.isdisjoint(COMPONENT_LISTS) or not (is_flag or fact.kind.catalog):
            continue
        for places in places_alike(alone, slot):
            value = with_reason(alone, slot, places[0], shown(values[places[0]]))
            lines.append(f"{name}{on_places(places)}: {value}")
    return lines
