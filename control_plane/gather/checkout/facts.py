"""Facts that come from files in the checkout."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from control_plane.actions.workflow_file import entries
from control_plane.adapters.base import adapter_for
from control_plane.clients.git import Git, enclosing_repository
from control_plane.errors import InputError, ServiceError
from control_plane.gather.checkout.component_files import component_files
from control_plane.gather.checkout.links import Links, links_on_disk
from control_plane.gather.checkout.pack_paths import pack_paths
from control_plane.gather.checkout.used_paths import used_paths
from control_plane.gather.checkout.values import read_values
from control_plane.gather.checkout.workflows import action_file, reachable, read_workflow
from control_plane.model.facts import Facts
from control_plane.model.paths import ACTION_FILES, WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.planning.settings import caller_of


class Checkout:
    """Each file is read once, and only if some facts need it."""

    def __init__(
        self, rules: Program, root: Path, *, workflow: str = "", workspace: Path | None = None, git: Git | None = None
    ) -> None:
        """`workflow` is the running one, and `workspace` the folder that a real run's checkouts share."""
        self._rules, self.root, self.adapter = rules, root, adapter_for(rules, root)
        self._workflow, self._workspace = workflow, workspace
        self._gaps: list[str] = []
        self._git = git or Git(root)
        self._reachable = cache(partial(reachable, root))
        self._used_paths = cache(partial(used_paths, rules, root))
        self._actions = {"": ""}

    def complete(self, facts: Facts, *, warn_of_gaps: bool = False) -> Facts:
        """Adds what the checkout holds, unless the facts already record one."""
        warnings = list(facts.warnings)
        found: dict[str, Any] = {}
        if facts.checkout is None:
            if facts.changed_paths and not caller_of(self._rules, facts):
                facts = facts.changing(**self.links.widen_change(facts))
            found["checkout"] = self._values
            warnings += self._gaps if warn_of_gaps else []
            if facts.stages is None:
                found |= self._own_formats
                warnings += found.pop("warnings", ())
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
        found |= self.adapter.run_facts(facts, self._workspace or self.root, warnings)
        return facts.changing(**found, warnings=warnings)

    def workflows(self, changed: Iterable[str], warnings: list[str], running: str = "") -> dict[str, Any]:
        """Return the facts about the workflows and local actions that CI runs. They matter only if one changed."""
        running = running or self._workflow
        touched = self._touched(changed) if self._has_workflows(running) else set()
        if not touched:
            return {}
        paths = self._rules.paths
        starts = (*paths.entry_workflows, *(() if self._has_entry else paths.known_workflows), running)
        try:
            reached = self._reachable(tuple(filter(None, starts)))
            own = reached
            if running in paths.entry_workflows and os.path.isfile(self.root / WORKFLOW_FOLDER / running):
                own = self._reachable((running,))
        except InputError as error:
            warnings.append(f"every changed workflow counts as relevant, because one cannot be read: {error}")
            return {"workflows": sorted({*touched, *paths.known_workflows})}
        return {"workflows": reached, "other_workflows": [name for name in reached if name not in own]}

    @cached_property
    def links(self) -> Links:
        """Return the repository's symbolic links. Where git cannot list them, a real run looks at the files."""
        if enclosing_repository(self.root):
            with suppress(ServiceError):
                return Links(self._git.links())
        return Links(links_on_disk(self.root) if self._workspace else {})

    def _jobs_of(self, workflow: str) -> list[str] | None:
        """Return the ids of a workflow's jobs, if the pack has a group for which it must have one."""
        if not workflow or not self._rules.groups_needing_a_job(workflow):
            return None
        document = read_workflow(self.root, workflow)
        return list(entries(document, "jobs")) if document else None

    def _has_workflows(self, running: str) -> bool:
        return self._has_entry or (bool(running) and os.path.isfile(self.root / WORKFLOW_FOLDER / running))

    def _touched(self, changed: Iterable[str]) -> set[str]:
        """The workflows and local actions that hold these paths, whether or not CI runs them."""
        touched = set()
        for path in changed:
            folder, _, name = path.rpartition("/")
            if path.startswith(WORKFLOW_FOLDER):
                touched.add(path.removeprefix(WORKFLOW_FOLDER))
            touched.add(f"{folder or '.'}/" if name in ACTION_FILES else self._action_around(folder))
        return touched - {""}

    def _action_around(self, folder: str) -> str:
        if folder not in self._actions:
            parts = folder.split("/")
            outwards = ("/".join(parts[:end]) for end in range(len(parts), 0, -1))
            self._actions[folder] = next((f"{name}/" for name in outwards if action_file(self.root / name)), "")
        return self._actions[folder]

    @cached_property
    def _has_entry(self) -> bool:
        return any((self.root / WORKFLOW_FOLDER / name).is_file() for name in self._rules.paths.entry_workflows)

    @cached_property
    def _pack_paths(self) -> list[str]:
        # A dry run may start anywhere in its repository.
        repository = self.root if self._workspace else enclosing_repository(self.root) or self.root
        return pack_paths(self._rules.origin, repository.resolve())

    def _deleted_rule_files(self, facts: Facts) -> list[str]:
        """A pack at the repository's root is listed file by file, which would miss one that the change deletes."""

        def at_root(paths: Iterable[str]) -> set[str]:
            return {path for path in paths if "/" not in path and path.lower().endswith(".toml")}

        present = at_root(self._pack_paths)
        return sorted(at_root(facts.changed_paths or ()) - present) if present else []

    @cached_property
    def _component_files(self) -> dict[str, list[str]] | None:
        return component_files(self._rules, self.root)

    @cached_property
    def _own_formats(self) -> dict[str, Any]:
        return self.adapter.checkout_facts()

    @cached_property
    def _values(self) -> dict[str, str]:
        return read_values(self._rules, self.root, self._gaps)
