"""Reads what starts a workflow, and finds the workflows of a checkout that plan with a pack."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.workflow_file import called_file, child, entries, items, one_or_many, scalar
from control_plane.gather.checkout.setup_steps import is_setup_step
from control_plane.gather.checkout.workflows import read_workflow, workflow_names
from control_plane.gather.rules import OWN_PACK
from control_plane.model.facts import DIFF_EVENTS, PULL_REQUEST_EVENTS, Facts
from control_plane.model.paths import Pattern
from control_plane.model.program import Program
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.planning.paths.matching import PatternList

_REF_FILTERS = ("branches", "branches-ignore", "tags", "tags-ignore")
_FILTERS = (*_REF_FILTERS, "paths", "paths-ignore", "types")
_MAIN_WORKFLOWS = ("ci.yml", "ci.yaml")
_NEW_PULL_REQUEST = {"opened", "synchronize", "labeled"}  # What happens to a pull request that waits for its checks.


@dataclass(frozen=True, kw_only=True)
class Triggers:
    """The `on` of one workflow."""

    events: Mapping[str, Mapping[str, list[str]]]  # Each with its filters.
    dispatch_inputs: frozenset[str] | None = None  # What its form offers, if that is known.

    def take(self, facts: Facts) -> bool:
        """Tell whether the event starts the workflow, and its filters let the run through."""
        filters = self.events.get(facts.event)
        if filters is None:
            return False
        if facts.event in PULL_REQUEST_EVENTS and _NEW_PULL_REQUEST.isdisjoint(filters.get("types", ["opened"])):
            return False
        return _takes_ref(filters, facts) and _takes_paths(filters, facts)


def _takes_ref(filters: Mapping[str, list[str]], facts: Facts) -> bool:
    kind = "tags" if facts.tag else "branches"
    name = facts.tag or facts.base_ref
    if kind in filters:
        return not name or _is_listed(name, filters[kind])
    if f"{kind}-ignore" in filters:
        return not name or not _is_listed(name, filters[f"{kind}-ignore"])
    # If it filters only the other kind, it does not run for this one.
    return filters.keys().isdisjoint(_REF_FILTERS)


def _takes_paths(filters: Mapping[str, list[str]], facts: Facts) -> bool:
    if facts.tag or not facts.changed_paths:
        return True
    if "paths" in filters:
        return bool(_patterns(filters["paths"]).select(facts.changed_paths))
    ignored = _patterns(filters.get("paths-ignore", [])).select(facts.changed_paths)
    return not ignored.issuperset(facts.changed_paths)


def _is_listed(name: str, texts: list[str]) -> bool:
    return bool(_patterns(texts).select([name]))


def _patterns(texts: list[str]) -> PatternList:
    patterns: list[Pattern] = []
    for text in texts:
        with suppress(ValueError):
            patterns += compile_pattern(text)
    return PatternList(patterns)


def declared_triggers(on: Mapping[str, Any]) -> Triggers:
    """Return the triggers that a pack gives a workflow. With none, it is taken to run for every change."""
    events: dict[str, dict[str, list[str]]] = {}
    for event, settings in (on or dict.fromkeys(DIFF_EVENTS)).items():
        events[event] = _declared_filters(settings)
    return Triggers(events=events)


def _declared_filters(settings: Any) -> dict[str, list[str]]:
    if not isinstance(settings, dict):
        return {}
    filters = {}
    for key, value in settings.items():
        if key in _FILTERS:
            values = value if isinstance(value, list) else [value]
            filters[key] = [str(each) for each in values]
    return filters


def file_triggers(document: yaml.Node | None) -> Triggers | None:
    """Return the triggers in a workflow file, or None if no event starts it."""
    on = child(document, "on")
    names = [event for event in list(entries(on)) or one_or_many(on) if event != "workflow_call"]
    if not names:
        return None
    events = {}
    for event in names:
        settings = entries(on, event)
        events[event] = {key: one_or_many(settings[key]) for key in _FILTERS if key in settings}
    form = frozenset(name.lower().replace("-", "_") for name in entries(on, "workflow_dispatch", "inputs"))
    return Triggers(events=events, dispatch_inputs=form)


def planning_workflows(program: Program, root: Path, pack_root: Path) -> list[str]:
    """Return the checkout's workflows that run the planner with this pack, by themselves or through one they call."""
    documents = {}
    for name in workflow_names(root):
        if name.endswith((".yml", ".yaml")):
            documents[name] = read_workflow(root, name)
    planners = set()
    for name, document in documents.items():
        if any(_is_this_pack(rules, program, pack_root) for rules in _packs_planned_with(root, document)):
            planners.add(name)
    found = []
    for name, document in documents.items():
        called = {called_file(scalar(job, "uses")) for job in entries(document, "jobs").values()}
        if name in planners or called & planners:
            found.append(name)
    return sorted(found, key=lambda name: name not in _MAIN_WORKFLOWS)


def _is_this_pack(rules: str, program: Program, root: Path) -> bool:
    """Tell whether a step's `rules` names this pack, by its folder or as a built-in one."""
    folder = program.origin.folders[0].resolve()
    return rules == folder.name or (root / rules).resolve() == folder


def _packs_planned_with(root: Path, document: yaml.Node | None) -> Iterator[str]:
    for job in entries(document, "jobs").values():
        for step in items(job, "steps"):
            if is_setup_step(root, job, step):
                yield _pack_of(step, job, document)


def _pack_of(step: yaml.Node, job: yaml.Node, document: yaml.Node | None) -> str:
    """Return the pack that a setup step names, or else the folder of the repository's own."""
    choices = [scalar(step, "with", "rules")]
    choices += [scalar(part, "env", "CONTROL_PLANE_RULES") for part in (step, job, document)]
    return next(filter(None, choices), f"./{OWN_PACK}")


def listens_for_closed(root: Path, workflow: str, action: str) -> bool:
    """Tell whether a workflow has work for closed pull requests, as one that makes backports does."""
    if action == "closed":
        return True
    document = read_workflow(root, workflow) if workflow else None
    for event in PULL_REQUEST_EVENTS:
        types = [scalar(document, "on", event, "types"), *map(scalar, items(document, "on", event, "types"))]
        if "closed" in types:
            return True
    return False
