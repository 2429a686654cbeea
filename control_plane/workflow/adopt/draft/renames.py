"""Follows an adopted workflow whose file was given another name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.workflow.adopt.draft.pack_files import PackFiles
from control_plane.workflow.adopt.draft.spelling import table
from control_plane.workflow.adopt.model import AdoptedWorkflow


def earlier_name(workflow: AdoptedWorkflow, pack: Program, checkout: Path) -> str:
    """Return the name under which the pack has the workflow's groups, if that file is gone. Otherwise it is empty."""
    if workflow.is_new or workflow.name in pack.workflows:
        return ""
    for name, described in pack.workflows.items():
        has_its_groups = any(job.group in (described.jobs or ()) for job in workflow.jobs)
        if described.is_adopted and has_its_groups and not (checkout / WORKFLOW_FOLDER / name).exists():
            return name
    return ""


def rename_workflow(files: PackFiles, old: str, new: str) -> None:
    """Give the new name to the workflow's entry, and to each rule and fact that names the workflow."""
    entry: dict[str, Any] = {}
    for workflows in files.tables_at("workflows"):
        if old in workflows:
            entry |= workflows.pop(old).unwrap()
    for top in files.tables_at():
        _replace_texts(top, {old: new, WORKFLOW_FOLDER + old: WORKFLOW_FOLDER + new})
    files.append(table(["workflows", new], entry))


def _replace_texts(part: Any, replacements: Mapping[str, str]) -> None:
    if not isinstance(part, dict | list):
        return
    for key in list(part) if isinstance(part, dict) else range(len(part)):
        if isinstance(part[key], str) and part[key] in replacements:
            part[key] = replacements[part[key]]
        else:
            _replace_texts(part[key], replacements)
