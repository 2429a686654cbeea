"""Suggests rules that would leave more out. They go into a file that does not load until the user renames it."""

from collections.abc import Collection, Mapping
from pathlib import Path

from control_plane.actions.expressions import parse, references
from control_plane.discover.files import Files
from control_plane.discover.members import Member
from control_plane.model.discovery import ROOT
from control_plane.model.graph import Graph
from control_plane.workflow.adopt.draft.conditions import EVENT, truth_of
from control_plane.workflow.adopt.draft.documents import unread_documents
from control_plane.workflow.adopt.draft.job_purposes import members_of_job, only_builds_or_tests
from control_plane.workflow.adopt.draft.patterns import EVERY_PATH
from control_plane.workflow.adopt.draft.spelling import comment, free_name, table
from control_plane.workflow.adopt.model import AdoptedJob, AdoptedWorkflow
from control_plane.workflow.workspace_pack import AdoptChoices

OFF = ".off"

_HEADER = (
    "Suggested rules for {workflow}. They are off: to turn them on, remove `.off` from this file's name. "
    "They apply to pull requests alone, so a push still runs everything. Delete any that you do not want. "
    "If you later add a job that needs one of these jobs, it is left out with that one."
)
_CODE = "Every file but these documents, which no code or workflow names. If a build or a test reads one, take it out."
_MEMBERS = (
    "These jobs work on single members. A member is affected if it, a member that it needs, or a file of no member "
    "changes. If a job reads another member's files, list that member too."
)


def suggestions_file(folder: Path, workflow: str) -> Path:
    return folder / f"{Path(workflow).stem}-suggested.toml{OFF}"


def suggested_rules(
    workflow: AdoptedWorkflow,
    checkout: Path,
    files: Files,
    members: Mapping[str, Member],
    choices: AdoptChoices,
    *,
    taken_names: Collection[str],
    discovered: Collection[str],
) -> str:
    """Return the text of the suggestions, which is empty if there is none. `discovered` are the members to rely on."""
    waiting = Graph({job.group: (*job.needs, *job.after) for job in workflow.jobs})
    filtered = waiting.reversed().closure([job.group for job in workflow.jobs if _reads_outputs(job)])
    plain = {}
    for job in workflow.jobs:
        is_named_otherwise = choices.other_purposes.search(job.id) or choices.document_tools.search(job.id)
        if not is_named_otherwise and only_builds_or_tests(job.node, workflow.document, files, checkout, choices):
            plain[job.group] = job

    # Leaving a job out leaves out all that wait for it. One that the workflow filters itself needs no second rule.
    needed = waiting.closure([job.group for job in workflow.jobs if job.group not in plain])
    jobs = [job for job in plain.values() if job.group not in needed and job.group not in filtered]
    jobs = [job for job in jobs if truth_of(parse(job.condition or "true")) is not False]

    parts = []
    folders = {member.package.folder for member in members.values()} - {ROOT}
    documents = unread_documents(checkout, files.paths, folders, choices) if jobs else []
    if documents:
        code = free_name(f"{Path(workflow.name).stem} code changed", taken_names)
        patterns = [EVERY_PATH, *(f"!{document}" for document in documents)]
        parts.append(comment(_CODE) + table(["facts", code], {"paths": patterns}))
        rule = {"why": "only documents changed", "when": {"event": EVENT, code: False}}
        parts += [_switch(job, rule) for job in jobs]

    awaited = {group for groups in waiting.edges.values() for group in groups}
    of_members = []
    taken = set(taken_names)
    for job in jobs:
        own = members_of_job(job.node, workflow.document, members, choices)
        if own and job.group not in awaited and set(own) <= set(discovered):
            # Were they named in the rule itself, each other member would lead to no job, and so affect them all.
            name = free_name(f"{job.group} members", taken)
            taken.add(name)
            why = "the change affects no member that it works on"
            rule = {"why": why, "when": {"event": EVENT}, "unless": {"affected": f"{{{name}}}"}}
            of_members += [table(["facts", name], {"value": own}), _switch(job, rule)]
    if of_members:
        parts += [comment(_MEMBERS), *of_members]
    if not parts:
        return ""
    return "\n".join([comment(_HEADER.format(workflow=workflow.name)), *parts])


def _reads_outputs(job: AdoptedJob) -> bool:
    return any(read[0] == "needs" and "outputs" in read for read in references(parse(job.condition or "true")))


def _switch(job: AdoptedJob, rule: Mapping[str, object]) -> str:
    return table(["jobs", job.group, "switch", "off"], rule, is_in_list=True)
