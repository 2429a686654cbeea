"""Gathers the facts that come from files in the checkout."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from control_plane.actions.workflow_file import entries, jobs_of, steps_of
from control_plane.adapters.base import adapter_for
from control_plane.clients.git import Git, enclosing_repository
from control_plane.errors import CutOff, InputError, ServiceError
from control_plane.gather.changes.diffs import UNKNOWN_DIFF
from control_plane.gather.checkout.component_files import component_files
from control_plane.gather.checkout.links import Links, links_on_disk
from control_plane.gather.checkout.named_files import named_files
from control_plane.gather.checkout.pack_paths import pack_paths
from control_plane.gather.checkout.setup_steps import is_setup_step
from control_plane.gather.checkout.used_paths import used_paths
from control_plane.gather.checkout.values import read_values
from control_plane.gather.checkout.workflows import action_file, reachable, read_used, read_workflow
from control_plane.model.facts import Facts
from control_plane.model.paths import ACTION_FILES, WORKFLOW_FOLDER, places_of
from control_plane.model.program import Program
from control_plane.planning.settings import caller_of


class Checkout:
    """One checkout, as one pack sees it. Each file is read once, and only if some facts need it."""

    def __init__(
        self, rules: Program, root: Path, *, workflow: str = "", workspace: Path | None = None, git: Git | None = None
    ) -> None:
        """`workflow` is the running one, and `workspace` the folder that a real run's checkouts share."""
        self.root = root
        self.adapter = adapter_for(rules, root)
        self._rules = rules
        self._workflow = workflow
        self._workspace = workspace
        self._gaps: list[str] = []
        self.git = git or Git(root)
        self._reachable = cache(partial(reachable, root))
        self._used_paths = cache(partial(used_paths, rules, root))
        self._action_around = cache(partial(_action_around, root))

    def complete(self, facts: Facts, *, warn_of_gaps: bool = False) -> Facts:
        """Add what the checkout holds, unless the facts already record one."""
        if facts.checkout is None:
            facts = self.through_links(facts)
        warnings = list(facts.warnings)
        found: dict[str, Any] = {}
        if facts.checkout is None:
            found["checkout"] = self._values
            if warn_of_gaps:
                warnings += self._gaps
            found |= self._unstated_facts(facts, warnings)
        found |= self.adapter.run_facts(facts, self._workspace or self.root, warnings)
        return facts.changing(**found, warnings=warnings)

    def through_links(self, facts: Facts) -> Facts:
        """Add the other names of each changed path. If they are too many to list, the change is unknown."""
        if not facts.changed_paths or caller_of(self._rules, facts):
            return facts
        try:
            return facts.changing(**self.links.widen_change(facts))
        except CutOff as error:
            facts = facts.changing(warnings=[*facts.warnings, f"{UNKNOWN_DIFF}: {error}"])
            return facts.changing(changed_paths=None, added_paths=None, deleted_paths=None, paths_cut_off=True)

    def _unstated_facts(self, facts: Facts, warnings: list[str]) -> dict[str, Any]:
        """Return those of the checkout's facts that a fixture does not state itself."""
        found: dict[str, Any] = {}
        if facts.workflows is None:
            found |= self.workflows(facts.changed_paths or (), warnings, facts.workflow)
        if not facts.used_paths:
            found["used_paths"] = self._used_paths(facts.workflow or self._workflow)
        if facts.workflow_jobs is None:
            found["workflow_jobs"] = self._jobs_of(facts.workflow)
        if facts.component_files is None:
            found["component_files"] = self._component_files
        if not facts.pack_paths:
            found["pack_paths"] = self._pack_paths + self._deleted_rule_files(facts)
        return found

    def workflows(self, changed: Iterable[str], warnings: list[str], running: str = "") -> dict[str, Any]:
        """Return the facts about the workflows and local actions that CI runs. They matter only if one changed."""
        running = running or self._workflow
        if not self._has_entry and not self._has_workflow(running):
            return {}
        touched = self._touched(changed)
        if not touched:
            return {}

        paths = self._rules.paths
        starts = list(paths.entry_workflows)
        if not self._has_entry:
            starts += paths.known_workflows
        if running:
            starts.append(running)
        try:
            reached = self._reachable(tuple(starts))
            reached_by_running = reached
            if running in paths.entry_workflows and self._has_workflow(running):
                reached_by_running = self._reachable((running,))
        except InputError as error:
            warnings.append(f"every changed workflow counts as relevant, because one cannot be read: {error}")
            return {"workflows": sorted({*touched, *paths.known_workflows})}
        others = [name for name in reached if name not in reached_by_running]
        return {"workflows": reached, "other_workflows": others}

    def whole_facts(self, workflow: str) -> dict[str, Any]:
        """Return the facts that say what any path means to a run of this workflow. Raise InputError."""
        problems: list[str] = []
        found: dict[str, Any] = {"workflows": None, "other_workflows": []}
        found |= self.workflows([f"{WORKFLOW_FOLDER}any.yml"], problems, workflow)
        if problems:
            raise InputError(problems[0])
        return found | {"used_paths": self._used_paths(workflow), "pack_paths": self._pack_paths}

    def places_that_plan(self, facts: Facts) -> list[str]:
        """Return the files and folders that decide what a run records, and what its jobs are called. Raise InputError.

        They are the pack, the workflow, all that it calls, and the files that its setup job names.
        """
        places = list(facts.pack_paths)
        for name in self._reachable((facts.workflow,)):
            places += places_of(name)
            for job in jobs_of(read_used(self.root, name)):
                if any(is_setup_step(self.root, job, step) for step in steps_of(job)):
                    places += named_files(self.root, [job])
        return places

    @cached_property
    def links(self) -> Links:
        """Return the repository's symbolic links. Where git cannot list them, a real run looks at the files."""
        if enclosing_repository(self.root):
            with suppress(ServiceError):
                return Links(self.git.links())
        if self._workspace:
            return Links(links_on_disk(self.root))
        return Links({})

    def _jobs_of(self, workflow: str) -> list[str] | None:
        """Return the ids of a workflow's jobs, if the pack has a group for which it must have one."""
        if not workflow or not self._rules.groups_needing_a_job(workflow):
            return None
        document = read_workflow(self.root, workflow)
        if not document:
            return None
        return list(entries(document, "jobs"))

    def _has_workflow(self, name: str) -> bool:
        return os.path.isfile(self.root / WORKFLOW_FOLDER / name)

    def _touched(self, changed: Iterable[str]) -> set[str]:
        """Return the workflows and local actions that hold these paths, whether or not CI runs them."""
        touched = set()
        for path in changed:
            folder, _, name = path.rpartition("/")
            if path.startswith(WORKFLOW_FOLDER):
                touched.add(path.removeprefix(WORKFLOW_FOLDER))
            if name in ACTION_FILES:
                touched.add(f"{folder or '.'}/")
            else:
                touched.add(self._action_around(folder))
        return touched - {""}

    @cached_property
    def _has_entry(self) -> bool:
        """Tell whether the checkout has one of the workflows that the pack calls its entries."""
        return any(self._has_workflow(name) for name in self._rules.paths.entry_workflows)

    @cached_property
    def _pack_paths(self) -> list[str]:
        repository = self.root
        if not self._workspace:  # A dry run may start anywhere in its repository.
            repository = enclosing_repository(self.root) or self.root
        return pack_paths(self._rules.origin, repository.resolve())

    def _deleted_rule_files(self, facts: Facts) -> list[str]:
        """Return the deleted files of a pack at the repository's root, which is listed file by file."""
        present = _toml_files_at_root(self._pack_paths)
        if not present:
            return []
        return sorted(_toml_files_at_root(facts.changed_paths or ()) - present)

    @cached_property
    def _component_files(self) -> dict[str, list[str]] | None:
        return component_files(self._rules, self.root)

    @cached_property
    def _values(self) -> dict[str, str]:
        return read_values(self._rules, self.root, self._gaps)


def _action_around(root: Path, folder: str) -> str:
    """Return the nearest local action that holds a folder, or empty text if none does."""
    while folder:
        if action_file(root / folder):
            return f"{folder}/"
        folder = folder.rpartition("/")[0]
    return ""


def _toml_files_at_root(paths: Iterable[str]) -> set[str]:
    return {path for path in paths if "/" not in path and path.lower().endswith(".toml")}
