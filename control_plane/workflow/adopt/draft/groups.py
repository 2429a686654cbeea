"""Gives the pack a job group for each job of the workflow, and keeps its other workflows as they were."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from control_plane.errors import InputError
from control_plane.gather.checkout.triggers import planning_workflows
from control_plane.model.expressions import Rule
from control_plane.model.graph import Graph
from control_plane.model.program import Program
from control_plane.pack.read.places import place
from control_plane.workflow.adopt.draft.pack_files import PackFiles
from control_plane.workflow.adopt.draft.spelling import comment, item, table
from control_plane.workflow.adopt.model import AdoptedJob, AdoptedWorkflow

_GROUPS = (
    "One group for each job of {workflow}. A job starts if the plan runs its group and its own `if` holds. "
    '`needs` and `after` follow the workflow. A group runs unless a rule is against it, such as `when.event = "push"`.'
)


def declare_workflow(files: PackFiles, workflow: AdoptedWorkflow, pack: Program | None) -> None:
    """Mark the workflow as adopted, and list its groups."""
    groups = [job.group for job in workflow.jobs]
    described = pack.workflows.get(workflow.name) if pack else None
    if described is None:
        mark = comment(
            "`adopted` says that this file holds its own steps, so `control-plane workflow` never writes it."
        )
        files.append(mark + table(["workflows", workflow.name], {"adopted": True, "jobs": groups}))
        return
    if not described.is_adopted:
        _set(files, ("workflows", workflow.name), "adopted", True)
    if described.jobs is None or set(described.jobs) != set(groups):
        _set(files, ("workflows", workflow.name), "jobs", groups)


def add_groups(files: PackFiles, workflow: AdoptedWorkflow, pack: Program | None, *, is_first: bool) -> None:
    """Add the groups of the new jobs."""
    tables = []
    for job in workflow.jobs:
        if not job.is_new:
            continue
        values: dict[str, Any] = {key: groups for key, groups in _order_of(job).items() if groups}
        if not job.required:
            values["required"] = False
        if is_first and pack and pack.skip_passed:
            values["skip_passed"] = False  # The pack's own setting would leave out work that ran before.
        tables.append(table(["jobs", job.group], values))
    if tables and is_first:
        tables.insert(0, comment(_GROUPS.format(workflow=workflow.name)))
    if tables:
        files.append("\n".join(tables))


def follow_workflow(files: PackFiles, workflow: AdoptedWorkflow, pack: Program) -> list[str]:
    """Bring the groups that the pack has in line with the workflow's jobs, and say what that changed."""
    changed = []
    for job in workflow.jobs:
        if job.is_new:
            continue
        known = {"needs": pack.jobs[job.group].needs, "after": pack.jobs[job.group].after}
        for key, groups in _order_of(job).items():
            if set(groups) != set(known[key]):
                _set(files, ("jobs", job.group), key, groups or None)
                changed.append(f"The `{key}` of the group {job.group} now follows its job's `needs`.")

    for group in groups_without_job(workflow, pack):
        for groups_table in files.tables_at("jobs"):
            groups_table.pop(group, None)
        for name in pack.workflows:
            for entry in files.tables_at("workflows", name):
                if isinstance(entry.get("jobs"), list) and f"!{group}" in entry["jobs"]:
                    entry["jobs"].remove(f"!{group}")
                    if not entry["jobs"]:
                        del entry["jobs"]
        changed.append(f"The group {group} was removed, since {workflow.name} no longer has its job.")
    return changed


def newly_awaited(workflow: AdoptedWorkflow, pack: Program) -> list[str]:
    """Return the groups that a job has come to wait for since the last adoption, with all that those wait for."""
    awaited = {job.group: (*job.needs, *job.after) for job in workflow.jobs}
    added = []
    for group, earlier in awaited.items():
        known = (*pack.jobs[group].needs, *pack.jobs[group].after) if group in pack.jobs else ()
        added += [each for each in earlier if each not in known]
    return list(Graph(awaited).closure(added))


def keep_from_other_workflows(files: PackFiles, workflow: AdoptedWorkflow, pack: Program, checkout: Path) -> None:
    """Take the new groups out of each other workflow that would have all of the pack's."""
    left_out = [f"!{job.group}" for job in workflow.jobs if job.is_new]
    others = dict.fromkeys([*pack.workflows, *planning_workflows(pack, checkout, checkout)])
    for name in others:
        if name == workflow.name or not left_out:
            continue
        listed = files.written()["workflows"][name]["jobs"]
        words = listed.added_texts()
        if not listed or (words and words[0].startswith("!")):
            own_words = [word.text() for word in listed.own_items() if word.depth == 0]
            _set(files, ("workflows", name), "jobs", [*own_words, *left_out])


def exempt_from_run_rules(files: PackFiles, workflow: str, pack: Program) -> list[str]:
    """Keep the pack's `skip` and `error` rules from applying to a workflow that had none, and say so."""
    rules = [skip.rule for skip in pack.skips] + [notice.rule for notice in pack.notices if notice.is_error]
    general = [rule for rule in rules if not _names_a_workflow(rule)]
    for rule in general:
        if pack.origin.files[rule.at.file].parent.resolve() != files.folder.resolve():
            raise InputError(
                f"{place(pack.origin, rule.at)}: This inherited rule could stop runs of {workflow} that start today. "
                "Give that workflow a pack of its own, with --rules and a new folder."
            )
    if not general:
        return []

    for top in files.tables_at():
        for written in (*_as_list(top.get("skip")), *_as_list(top.get("error"))):
            clauses = _as_list(written.get("when"))
            if not clauses or not all("workflow" in clause for clause in clauses):
                exceptions = [clause.unwrap() for clause in _as_list(written.get("unless"))]
                written["unless"] = item([*exceptions, {"workflow": workflow}])
    return [f"The pack's `skip` and `error` rules gained an `unless`, so that they do not stop runs of {workflow}."]


def _names_a_workflow(rule: Rule) -> bool:
    return bool(rule.when) and all(any(test.slot == "workflow" for test in clause) for clause in rule.when or ())


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list) else [value]


def _order_of(job: AdoptedJob) -> dict[str, list[str]]:
    return {"needs": list(job.needs), "after": list(job.after)}


def groups_without_job(workflow: AdoptedWorkflow, pack: Program) -> Collection[str]:
    described = pack.workflows.get(workflow.name)
    if described is None or not described.is_adopted:
        return ()
    others = [other for other in pack.workflows.values() if other is not described]
    gone = set(described.jobs or ()) - {job.group for job in workflow.jobs}
    return sorted(group for group in gone if not any(other.has_group(group) for other in others))


def _set(files: PackFiles, keys: tuple[str, str], name: str, value: Any) -> None:
    """Set a key of a table, in the file that has that key, or else that table. None removes the key."""
    is_set = any(name in found for found in list(files.tables_at(*keys)))
    is_done = False
    for found in files.tables_at(*keys):
        if is_done or (is_set and name not in found):
            continue
        is_done = True
        if value is None:
            found.pop(name, None)
        elif isinstance(value, list) and isinstance(found.get(name), list):
            _edit_list(found[name], value)
        else:
            found[name] = item(value)
    if not is_done and value is not None:
        files.append(table(list(keys), {name: value}))


def _edit_list(written: Any, wanted: list[str]) -> None:
    """Remove and add single items, so that the comments beside the others stay."""
    for word in [word for word in written if word not in wanted]:
        written.remove(word)
    written.extend([word for word in wanted if word not in written])
