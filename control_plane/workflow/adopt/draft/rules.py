"""Drafts the pack of an adopted workflow. It writes no file."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from control_plane.common.files import read_text, read_toml
from control_plane.discover.files import WorkingFiles
from control_plane.discover.members import Member, component_name
from control_plane.errors import InputError
from control_plane.gather.rules import load_rules
from control_plane.model.catalog import COMPONENTS
from control_plane.model.program import Program
from control_plane.pack.compile.workflows import WORKFLOW_NAME
from control_plane.pack.read.folders import FORMAT, built_in_packs
from control_plane.planning.paths.matching import folders_of
from control_plane.workflow.adopt.draft import filter_rules, groups, renames
from control_plane.workflow.adopt.draft.job_filters import job_filters
from control_plane.workflow.adopt.draft.pack_files import PackFiles
from control_plane.workflow.adopt.draft.spelling import comment
from control_plane.workflow.adopt.draft.suggestions import suggested_rules, suggestions_file, without_rules_for
from control_plane.workflow.adopt.draft.triggers import trigger_filters
from control_plane.workflow.adopt.model import AdoptedWorkflow, DraftedRules
from control_plane.workflow.generate.draft import WORKSPACE_TEMPLATES
from control_plane.workflow.new_pack import STARTER
from control_plane.workflow.workspace_pack import discover_value, read_choices
from control_plane.workflow.workspaces import Survey, find_workspaces

_TOP = f"""\
# Which jobs each CI run starts. Their steps stay in the workflow.
# Try a change with `control-plane plan --changed PATH`. After you add or remove a job, run `control-plane adopt` again.

format = {FORMAT}

# Remove the # to leave out each job that has already passed with the same files. Each run says what that would save.
# skip_passed = true
"""
_DISCOVER = (
    "The workspace's members and their edges are read in each run. This skips nothing by itself: "
    'a job waits for a member with `when.affected = "{member}"`.'
)


@dataclass(kw_only=True)
class _Report:
    moved_filters: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def draft_rules(workflow: AdoptedWorkflow, folder: Path, checkout: Path) -> DraftedRules:
    """Return the files with which the pack in `folder` runs just the jobs that the workflow ran without it."""
    if not WORKFLOW_NAME.fullmatch(workflow.name):
        raise InputError(f"{workflow.name}: Rules cannot name this file. Rename it with letters, digits, . _ and -.")
    return _Draft(workflow, folder, checkout).rules()


class _Draft:
    """One workflow on its way into a pack, which may be new."""

    def __init__(self, workflow: AdoptedWorkflow, folder: Path, checkout: Path) -> None:
        self._workflow = workflow
        self._checkout = checkout
        self._files = PackFiles(folder)
        self._tree = WorkingFiles(checkout)
        self._choices = read_choices(built_in_packs() / STARTER / WORKSPACE_TEMPLATES)
        self._report = _Report()
        self._pack = load_rules(folder, checkout) if self._files.texts else None
        old_name = renames.earlier_name(workflow, self._pack, checkout) if self._pack else ""
        if old_name:
            renames.rename_workflow(self._files, old_name, workflow.name)
            self._pack = self._files.load(checkout)
            self._report.changed.append(f"The rules for {old_name} are now those of {workflow.name}.")
        described = self._pack.workflows.get(workflow.name) if self._pack else None
        self._is_first = described is None or not described.is_adopted

    def rules(self) -> DraftedRules:
        survey = find_workspaces(self._tree, self._choices.foreign_folders) if self._is_first else Survey()
        stale_copy = None
        unloaded: dict[Path, str] = {}
        if self._pack and not self._is_first:
            unloaded = self._withdraw_suggestions(self._pack)
        if self._pack:
            stale_copy = filter_rules.stale_copy(self._files, self._workflow, self._pack, self._checkout)
            self._make_room(self._pack, stale_copy)
        else:
            self._start_pack(survey)
        groups.declare_workflow(self._files, self._workflow, self._pack)
        if self._workflow.is_new:
            self._move_trigger_filters()
        groups.add_groups(self._files, self._workflow, self._pack, is_first=self._is_first)
        if self._is_first or stale_copy:
            self._copy_step_filters(stale_copy)

        program = self._files.load(self._checkout)
        files = self._files.changed() | unloaded
        if self._is_first:
            files |= self._suggestions(program, survey)
        report = self._report
        return DraftedRules(
            files=files,
            moved_filters=tuple(report.moved_filters),
            changed=tuple(report.changed),
            kept=tuple(report.kept),
        )

    def _start_pack(self, survey: Survey) -> None:
        self._files.append(_TOP)
        members = [member for workspace in survey.workspaces for member in workspace.inner_members]
        doubts = [doubt for workspace in survey.workspaces for doubt in workspace.doubts]
        if doubts:
            self._report.kept.append(f"The pack has no `discover`, because the workspace cannot be read: {doubts[0]}.")
        elif members:
            hint = comment(_DISCOVER.format(member=component_name(members[0].package.folder)))
            self._files.append(f"{hint}discover = {discover_value(survey.workspaces)}\n")
            ecosystems = ", ".join(workspace.ecosystem for workspace in survey.workspaces)
            self._report.changed.append(f"The pack finds the workspace's members with `discover`: {ecosystems}.")

    def _make_room(self, pack: Program, stale_copy: Path | None) -> None:
        """Edit what the pack has already, so that neither this workflow nor any other does more or less than before."""
        if stale_copy:
            self._files.texts[stale_copy] = ""
        self._report.changed += groups.follow_workflow(self._files, self._workflow, pack)
        groups.keep_from_other_workflows(self._files, self._workflow, pack, self._checkout)
        if self._is_first:
            self._report.changed += groups.exempt_from_run_rules(self._files, self._workflow.name, pack)

    def _withdraw_suggestions(self, pack: Program) -> dict[Path, str]:
        """Take back the rules that would leave a job out with a new need. Return their file if it is off."""
        withdrawn = [*groups.newly_awaited(self._workflow, pack), *groups.groups_without_job(self._workflow, pack)]
        off = suggestions_file(self._files.folder, self._workflow.name)
        on = off.with_suffix("")
        if on in self._files.texts:
            text = without_rules_for(self._files.texts[on], withdrawn)
            if text != self._files.texts[on]:
                self._report.changed.append(
                    f"{on.name} lost its rules for jobs that are gone, or that others now need."
                )
                self._files.texts[on] = text
        if not off.is_file():
            return {}
        read_toml(off)  # The user may have edited it, and this names the line of a mistake.
        text = without_rules_for(read_text(off), withdrawn)
        return {off: text} if text != read_text(off) else {}

    def _move_trigger_filters(self) -> None:
        found = trigger_filters(self._workflow)
        filter_rules.add_skip_rules(self._files, self._workflow.name, found, self._pack)
        for events in found.events_by_patterns.values():
            self._report.moved_filters += events
        self._report.changed += found.changed
        self._report.kept += found.kept

    def _copy_step_filters(self, stale_copy: Path | None) -> None:
        found = job_filters(self._workflow, self._checkout, folders_of(self._tree.paths))
        self._report.changed += found.changed
        self._report.kept += found.kept
        if found.by_group or stale_copy:
            path = stale_copy or self._files.free_path(f"{Path(self._workflow.name).stem}-filters")
            filter_rules.write_copy(self._files, path, self._workflow, found, self._checkout)

    def _suggestions(self, program: Program, survey: Survey) -> dict[Path, str]:
        path = suggestions_file(self._files.folder, self._workflow.name)
        if os.path.lexists(path) or os.path.lexists(path.with_suffix("")):
            return {}
        members: dict[str, Member] = {}
        for workspace in survey.workspaces:
            members |= {component_name(member.package.folder): member for member in workspace.members}
        discovered = program.discovery.catalogs.get(COMPONENTS, {})
        # An `ignore` or a component of the pack's own could hide a file from a member's job.
        has_only_members = not program.paths.ignore and set(program.components.entries) <= set(discovered)
        text = suggested_rules(
            self._workflow,
            self._checkout,
            self._tree,
            members,
            self._choices,
            taken_names=filter_rules.taken_names(self._files),
            discovered=discovered if has_only_members else (),
        )
        return {path: text} if text else {}
