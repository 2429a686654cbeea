"""Drafts the pack of an adopted workflow. It writes no file."""

from pathlib import Path

import tomlkit

from control_plane.pack.read.folders import FORMAT, toml_files
from control_plane.workflow.adopt.model import AdoptedWorkflow, DraftedRules


def draft_rules(workflow: AdoptedWorkflow, folder: Path, checkout: Path) -> DraftedRules:
    """Return the files that give the pack in `folder` a job group for each new job of the workflow."""
    new_jobs = [job for job in workflow.jobs if job.is_new]
    if not new_jobs:
        return DraftedRules()
    path = folder / "pack.toml"
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    if not (folder.is_dir() and toml_files(folder)):
        document["format"] = FORMAT
    workflows = document.setdefault("workflows", tomlkit.table(is_super_table=True))
    entry = workflows.setdefault(workflow.name, {"adopted": True})
    entry["jobs"] = [job.group for job in workflow.jobs]
    groups = document.setdefault("jobs", tomlkit.table(is_super_table=True))
    for job in new_jobs:
        group = tomlkit.table()
        if job.needs:
            group["needs"] = list(job.needs)
        if job.after:
            group["after"] = list(job.after)
        if not job.required:
            group["required"] = False
        groups[job.group] = group
    return DraftedRules(files={path: tomlkit.dumps(document)})
