"""Finds the workflows that a dry run's event starts, so that it plans what a real run would."""

import os
from functools import cached_property
from pathlib import Path

from control_plane.errors import InputError, nearest, unknown
from control_plane.gather.checkout.triggers import Triggers, declared_triggers, file_triggers, planning_workflows
from control_plane.gather.checkout.workflows import read_workflow, workflow_names
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.pack.read.folders import built_in_packs
from control_plane.planning.settings import caller_of, fixed_inputs


class Workflows:
    """The workflows that plan with one pack: those that it describes or, if it has none, those of the checkout."""

    def __init__(self, program: Program, root: Path, *, pack_root: Path | None = None) -> None:
        """`pack_root` is the checkout that holds the pack, where `root` has only a copy of some files."""
        self._program = program
        self._root = root
        self._pack_root = pack_root or root

    @property
    def are_at_home(self) -> bool:
        """Tell whether they are this folder's. Away from its repository, a built-in pack stands for no workflow."""
        return not self._program.workflows or bool(self._here)

    def started(self, facts: Facts) -> list[str]:
        """Return those that the event starts, the main one first. Facts that name a workflow start no other."""
        if facts.workflow:
            return []
        is_call = bool(caller_of(self._program, facts))
        known = [name for name in self._triggers if self._is_callers(name) == is_call]
        # A child pack inherits its parent's workflows, which its own repository need not have.
        usable = [name for name in known if name in self._here] or known
        names = [name for name in usable if facts.event in self._triggers[name].events]
        # Adopting a second workflow must not change which one fixtures are for.
        names.sort(key=self._program.has_adopted)
        if facts.event == "workflow_dispatch":
            return [name for name in names if self._can_be_given(name, facts)]
        # A dry run's branch may be a guess, so one that no filter takes rules nothing out.
        return [name for name in names if self.take(name, facts)] or names

    def take(self, name: str, facts: Facts) -> bool:
        """Tell whether a workflow's triggers let the run through."""
        return self._triggers[name].take(facts)

    @property
    def are_known(self) -> bool:
        """Tell whether any workflow is known to plan with the pack."""
        return bool(self._triggers)

    def with_triggers(self) -> dict[str, Triggers]:
        """Return the triggers of this repository's workflows, with those that plan and that the pack leaves out."""
        found = {name: own for name, own in self._triggers.items() if name in self._here}
        for name in planning_workflows(self._program, self._root, self._pack_root):
            triggers = file_triggers(read_workflow(self._root, name))
            if triggers is not None:
                found.setdefault(name, triggers)
        return found

    @cached_property
    def _here(self) -> set[str]:
        """Return the described workflows whose file the checkout has, or that the user's own pack declares."""
        found = set()
        for name, workflow in self._program.workflows.items():
            folder = self._program.origin.folders[workflow.pack].resolve()
            is_built_in = folder.is_relative_to(built_in_packs().resolve())
            if not is_built_in or os.path.isfile(self._root / WORKFLOW_FOLDER / name):
                found.add(name)
        return found

    def _is_callers(self, name: str) -> bool:
        return name in self._program.workflows and self._program.workflows[name].is_callers

    def _can_be_given(self, name: str, facts: Facts) -> bool:
        """Tell whether a dispatch with these inputs can be one of this workflow. A release's, say, is not CI's."""
        form = self._triggers[name].dispatch_inputs
        if form is None:
            return not facts.inputs
        fixed = fixed_inputs(self._program, name, facts.event) if name in self._program.workflows else {}
        return all(key in form or fixed.get(key) == value for key, value in facts.inputs.items())

    @cached_property
    def _triggers(self) -> dict[str, Triggers]:
        """Return each workflow's triggers. Its file knows them best, and the pack where there is no file."""
        found = {}
        for name in self._program.workflows or planning_workflows(self._program, self._root, self._pack_root):
            triggers = file_triggers(read_workflow(self._root, name))
            if triggers is None and name in self._program.workflows:
                triggers = declared_triggers(self._program.workflows[name].on)
            if triggers is not None:
                found[name] = triggers
        return found


def workflow_notes(program: Program, facts: Facts) -> list[str]:
    """Say why the plan of a dry run that names a workflow may not be what that workflow does."""
    if not facts.workflow or not program.workflows:
        return []
    if facts.workflow not in program.workflows:
        return [f"the rules do not describe {facts.workflow}, so this plan has every job group and none of its inputs"]
    events = program.workflows[facts.workflow].on
    if events and facts.event not in events and "workflow_call" not in events:
        return [f"{facts.event} does not start {facts.workflow}, which runs on {', '.join(events)}; give --event"]
    return []


def check_workflow(given: str, program: Program, root: Path) -> None:
    """Refuse a --workflow that neither the pack nor the checkout has. It would quietly give the plan of no workflow."""
    name = given.strip().replace("\\", "/").rpartition("/")[2]
    known = [*program.workflows, *workflow_names(root), *program.paths.known_workflows]
    if program.workflows and name not in known:
        offered = [*program.workflows, nearest(name, known)]
        raise InputError(f"--workflow: {unknown('workflow', name, offered)}")
