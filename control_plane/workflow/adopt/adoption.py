"""Works out all that adopting a workflow changes, in its file and in its pack. It writes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from control_plane.actions.workflow_file import child, parse_yaml
from control_plane.errors import InputError
from control_plane.gather.rules import load_rules
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.pack.read.folders import toml_files
from control_plane.workflow.adopt.changes import Change, changed_text
from control_plane.workflow.adopt.downloads import job_that_takes_all_artifacts
from control_plane.workflow.adopt.draft.rules import draft_rules
from control_plane.workflow.adopt.draft.triggers import FILTER_KEYS, overruled_filter
from control_plane.workflow.adopt.gate_job import gate_job, gate_values
from control_plane.workflow.adopt.job_edits import guard_job, join_summary
from control_plane.workflow.adopt.jobs import WrittenJob
from control_plane.workflow.adopt.model import AdoptedWorkflow, DraftedRules
from control_plane.workflow.adopt.neighbours import has_caller, name_of_gate, rival_of_gate, why_more_runs_would_matter
from control_plane.workflow.adopt.own_jobs import (
    add_gate,
    add_setup,
    move_pins,
    own_step,
    rename_gate,
    update_inputs,
    update_needs_of_gate,
)
from control_plane.workflow.adopt.roles import Roles, choose_roles
from control_plane.workflow.adopt.runners import hosted_runner, own_runner
from control_plane.workflow.adopt.setup_job import checkout_of, is_called, may_ask_for_contents, setup_job
from control_plane.workflow.adopt.source import Source, key_of
from control_plane.workflow.adopt.target import Target
from control_plane.workflow.generate.committed import Committed, other_workflows
from control_plane.workflow.generate.parts import GATE, SETUP, Yaml
from control_plane.workflow.generate.yaml_text import Noted

_FOR_OTHER_REPOSITORIES = (
    "No workflow of this repository calls this one, and a call from another would fail for want of the pack. "
    "Adopt the workflows that call it, or remove `workflow_call` if there are none."
)
_FILTERS_CANNOT_GO = "they are in flow style, or share an anchor with something that stays"


@dataclass(frozen=True, kw_only=True)
class Adoption:
    target: Target
    roles: Roles
    drafted: DraftedRules
    changes: tuple[Change, ...]
    adopted: Committed  # The workflow as it will be.
    has_own_runner: bool  # The new jobs do not run on one of GitHub's runners.
    downloader: str  # The job for whose sake the setup job uploads no record, if there is one.
    rival: str  # Another workflow that reports a check of the gate's name, if there is one.

    @property
    def files(self) -> dict[Path, str]:
        """The files to write. The workflow is last, so that it never names a pack which is not there."""
        files = dict(self.drafted.files)
        if self.changes:
            files[self.target.path] = self.target.byte_order_mark + self.adopted.text
        return files


def plan_adoption(target: Target) -> Adoption:
    """Return the edited workflow and its drafted rules. Raise InputError, with the line, if that is not safe."""
    source = target.source
    others = other_workflows(target.root, target.path.name)
    if SETUP not in target.jobs and is_called(source.document) and not has_caller(target.committed, others):
        raise source.refusal(key_of(source.document, "on"), _FOR_OTHER_REPOSITORIES)
    pack = _existing_pack(target)
    if pack and SETUP in target.jobs:
        overruled = overruled_filter(source.document, target.path.name, pack)
        if overruled:
            raise source.refusal(*overruled)
    roles = choose_roles(source, target.jobs, target.path.name, pack, is_copy=target.is_copy)
    if not roles.guarded:
        reason = "No job can have a guard, since each sums up others or reads all of `needs`. Add one that does work."
        raise source.refusal(key_of(source.document, "jobs"), reason)
    projects_runner = own_runner(target.jobs.values())
    runner = projects_runner or hosted_runner(target.jobs.values())
    downloader = job_that_takes_all_artifacts(target.committed, others)
    changes = [
        *move_pins(source, target.action),
        *_changes_to_setup(target, runner, keeps_record=not downloader),
        *_changes_to_jobs(source, target.jobs, roles),
        *_changes_to_gate(target, roles, others, runner),  # It follows any line that the last job gains.
    ]
    text = changed_text(source, changes)

    workflow = AdoptedWorkflow(
        name=target.path.name,
        document=source.document,
        jobs=roles.guarded,
        is_new=SETUP not in target.jobs,
        why_path_filters_stay=_why_path_filters_stay(target, roles, others),
    )
    drafted = draft_rules(workflow, target.folder, target.root)
    removals = list(_removals_of_filters(source, drafted.moved_filters))
    if removals:
        try:
            text = changed_text(source, [*removals, *changes])
            changes += removals
        except InputError:
            workflow = replace(workflow, why_path_filters_stay=_FILTERS_CANNOT_GO)
            drafted = draft_rules(workflow, target.folder, target.root)

    adopted = Committed(name=target.path.name, text=text, document=parse_yaml(text, source.where))
    return Adoption(
        target=target,
        roles=roles,
        drafted=drafted,
        changes=tuple(changes),
        adopted=adopted,
        has_own_runner=bool(projects_runner),
        downloader=downloader,
        rival=rival_of_gate(adopted, others),
    )


def _existing_pack(target: Target) -> Program | None:
    if os.path.isdir(target.folder) and toml_files(target.folder):
        return load_rules(Path(os.path.relpath(target.folder)), target.root)
    return None


def _changes_to_setup(target: Target, runner: Any, *, keeps_record: bool) -> Iterator[Change]:
    source = target.source
    inputs: Yaml = {"workflow": WORKFLOW_FOLDER + target.path.name}
    if not keeps_record and not child(own_step(source.document, SETUP), "with", "record"):
        inputs["record"] = Noted(False, "A job downloads all of the run's artifacts.")
    if SETUP in target.jobs:
        yield from update_inputs(source, SETUP, inputs)
        return
    inputs = {"rules": target.rules} | inputs
    job = setup_job(source.document, inputs=inputs, action=target.action, checkout=checkout_of(source), runner=runner)
    yield add_setup(source, job)


def _changes_to_gate(target: Target, roles: Roles, others: Sequence[Committed], runner: Any) -> Iterator[Change]:
    source = target.source
    conditions = [target.jobs[job_id].condition.own for job_id in roles.gated]
    if GATE in target.jobs:
        yield from update_needs_of_gate(source, roles.gated)
        inputs = {"workflow": WORKFLOW_FOLDER + target.path.name, "values": gate_values(conditions)}
        yield from update_inputs(source, GATE, inputs)
        if target.is_copy and rival_of_gate(target.committed, others):
            yield rename_gate(source, name_of_gate(target.committed, others))
        return
    job = gate_job(
        file_name=target.path.name,
        needs=roles.gated,
        conditions=conditions,
        action=target.action,
        checkout=checkout_of(source),
        runner=runner,
        is_called=not may_ask_for_contents(source.document),
    )
    name = name_of_gate(target.committed, others)
    if name != GATE:
        job = {"name": name} | job
    yield add_gate(source, job)


def _changes_to_jobs(source: Source, jobs: Mapping[str, WrittenJob], roles: Roles) -> Iterator[Change]:
    for adopted in roles.guarded:
        yield from guard_job(source, jobs[adopted.id], adopted.group)
    for job_id in roles.summaries:
        yield from join_summary(source, jobs[job_id])


def _why_path_filters_stay(target: Target, roles: Roles, others: Sequence[Committed]) -> str:
    """Say what would happen for a change that the filters keep out today, if the workflow started for it."""
    if roles.untouched:
        return f"the job `{roles.untouched[0]}` has no guard, and would start for every change"
    for job in target.jobs.values():
        if job.has_line_end_after_condition:
            return f"the guard of `{job.id}` may not hold it back"
    return why_more_runs_would_matter(target.committed, others)


def _removals_of_filters(source: Source, events: Sequence[str]) -> Iterator[Change]:
    for event in events:
        filters = child(source.document, "on", event)
        for key in FILTER_KEYS:
            if filters and child(filters, key):
                yield Change(keys=("on", event, key), value=None, splices=(source.remove_entry(filters, key),))
