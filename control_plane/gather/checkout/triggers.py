"""Reads what starts a workflow, and finds the workflows of a checkout that plan with a pack."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.workflow_file import called_file, child, entries, items, scalar
from control_plane.gather.checkout.workflows import read_workflow
from control_plane.gather.rules import OWN_PACK
from control_plane.model.facts import DIFF_EVENTS, PULL_REQUEST_EVENTS, Facts
from control_plane.model.paths import WORKFLOW_FOLDER, Pattern
from control_plane.model.program import Program
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.planning.paths.matching import PatternList

_REF_FILTERS = ("branches", "branches-ignore", "tags", "tags-ignore")
_FILTERS = (*_REF_FILTERS, "paths", "paths-ignore", "types")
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
    kind, name = ("tags", facts.tag) if facts.tag else ("branches", facts.base_ref)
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
        written = settings if isinstance(settings, dict) else {}
        filters = {key: written[key] for key in _FILTERS if key in written}
        events[event] = {key: [*map(str, own)] if isinstance(own, list) else [str(own)] for key, own in filters.items()}
    return Triggers(events=events)


def file_triggers(document: yaml.Node | None) -> Triggers | None:
    """Return the triggers in a workflow file, or None if no event starts it."""
    on = child(document, "on")
    names = [event for event in list(entries(on)) or _texts(on) if event != "workflow_call"]
    if not names:
        return None
    events = {}
    for event in names:
        settings = entries(on, event)
        events[event] = {key: _texts(settings[key]) for key in _FILTERS if key in settings}
    form = frozenset(name.lower().replace("-", "_") for name in entries(on, "workflow_dispatch", "inputs"))
    return Triggers(events=events, dispatch_inputs=form)


def _texts(node: yaml.Node | None) -> list[str]:
    """Return a list's texts, or a lone text as a list."""
    texts = [scalar(item) for item in items(node)] or [scalar(node)]
    return list(filter(None, texts))


def planning_workflows(program: Program, root: Path, pack_root: Path) -> list[str]:
    """Return the checkout's workflows that run the planner with this pack, by themselves or through one they call."""
    folder = root / WORKFLOW_FOLDER
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    documents = {name: read_workflow(root, name) for name in files if name.endswith((".yml", ".yaml"))}
    planners = {name for name, document in documents.items() if _plans_with(program, pack_root, document)}
    found = []
    for name, document in documents.items():
        called = {called_file(scalar(job, "uses")) for job in entries(document, "jobs").values()}
        if name in planners or called & planners:
            found.append(name)
    return sorted(found, key=lambda name: name not in ("ci.yml", "ci.yaml"))


def _plans_with(program: Program, root: Path, document: yaml.Node | None) -> bool:
    folder = program.origin.folders[0].resolve()
    for rules in _packs_planned_with(document):
        if (root / (rules or OWN_PACK)).resolve() == folder or rules == folder.name:
            return True
    return False


def _packs_planned_with(document: yaml.Node | None) -> Iterator[str]:
    """Yield the pack that each setup step names, or empty text for one that takes the default."""
    for job in entries(document, "jobs").values():
        for step in items(job, "steps"):
            if is_setup_step(step, job):
                variables = [scalar(node, "env", "CONTROL_PLANE_RULES") for node in (step, job, document)]
                yield next(filter(None, [scalar(step, "with", "rules"), *variables]), "")


def is_setup_step(step: yaml.Node, job: yaml.Node) -> bool:
    """Tell whether a step of a job runs the planner."""
    if "configure_multi_arch_ci" in scalar(step, "run"):
        return True
    if scalar(step, "with", "command") not in ("", "plan"):
        return False
    # The Action may be kept under any name, so its `plan` output gives it away too.
    gives_plan = f"steps.{scalar(step, 'id')}.outputs.plan" in scalar(job, "outputs", "plan")
    return gives_plan or "/control-plane@" in scalar(step, "uses")
