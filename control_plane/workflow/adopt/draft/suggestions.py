"""Suggests rules that would leave more out. They go into a file that does not load until the user renames it."""

import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

import tomlkit

from control_plane.actions.expressions import parse, references
from control_plane.actions.workflow_file import events_of
from control_plane.discover.files import Files
from control_plane.discover.members import Member
from control_plane.discover.paths import folders_above, pattern_for
from control_plane.model.discovery import ROOT
from control_plane.model.graph import Graph
from control_plane.workflow.adopt.draft.conditions import EVENT, truth_of
from control_plane.workflow.adopt.draft.documents import unread_documents
from control_plane.workflow.adopt.draft.job_members import MemberFinder
from control_plane.workflow.adopt.draft.job_purposes import only_builds_or_tests
from control_plane.workflow.adopt.draft.patterns import EVERY_PATH
from control_plane.workflow.adopt.draft.spelling import comment, free_name, table
from control_plane.workflow.adopt.model import AdoptedJob, AdoptedWorkflow
from control_plane.workflow.named_paths import paths_named_in
from control_plane.workflow.workspace_pack import AdoptChoices, Choices, matching

OFF = ".off"

_HEADER = (
    "Suggested rules for {workflow}. They are off: to turn them on, remove `.off` from this file's name. "
    "They apply to pull requests alone, so a push still runs everything. Delete any that you do not want."
)
_CODE = "Every file but these documents, which no code or workflow names. If a build or a test reads one, take it out."
_MEMBERS = (
    "These jobs work on single members. A member is affected if it, a member that it needs, or a file of no member "
    "changes. If a job reads another member's files, list that member too."
)
_EDGES = "The code of these members names files of others, so a change to those affects them too."


def suggestions_file(folder: Path, workflow: str) -> Path:
    return folder / f"{Path(workflow).stem}-suggested.toml{OFF}"


def suggested_rules(
    workflow: AdoptedWorkflow,
    checkout: Path,
    files: Files,
    members: Mapping[str, Member],
    choices: Choices,
    *,
    taken_names: Collection[str],
    discovered: Collection[str],
) -> str:
    """Return the text of the suggestions, which is empty if there is none. `discovered` are the members to rely on."""
    if not {EVENT, "workflow_call"} & set(events_of(workflow.document)):
        return ""
    waiting = Graph({job.group: (*job.needs, *job.after) for job in workflow.jobs})
    jobs = _jobs_to_leave_out(workflow, waiting, files, checkout, choices.adopt)

    parts = []
    filtered = waiting.reversed().closure([job.group for job in workflow.jobs if _reads_outputs(job)])
    unfiltered = [job for job in jobs if job.group not in filtered]  # The workflow has its own idea of the others.
    folders = {member.package.folder for member in members.values()} - {ROOT}
    documents = unread_documents(files, workflow.name, folders, choices) if unfiltered else []
    if documents:
        code = free_name(f"{Path(workflow.name).stem} code changed", taken_names)
        patterns = [EVERY_PATH, *(f"!{document}" for document in documents)]
        parts.append(comment(_CODE) + table(["facts", code], {"paths": patterns}))
        rule = {"why": "only documents changed", "when": {"event": EVENT, code: False}}
        parts += [_switch(job, rule) for job in unfiltered]

    awaited = {group for groups in waiting.edges.values() for group in groups}
    finder = MemberFinder(workflow.document, members, files, choices.adopt)
    of_members = []
    taken = set(taken_names)
    for job in jobs:
        own = finder.members_of(job.node)
        if own and job.group not in awaited and set(own) <= set(discovered):
            # Were they named in the rule itself, each other member would lead to no job, and so affect them all.
            name = free_name(f"{job.group} members", taken)
            taken.add(name)
            why = "the change affects no member that it works on"
            rule = {"why": why, "when": {"event": EVENT}, "unless": {"affected": f"{{{name}}}"}}
            of_members += [table(["facts", name], {"value": own}), _switch(job, rule)]
    if of_members:
        parts += [comment(_MEMBERS), *of_members, *_edges_from_code(files, members, choices)]
    if not parts:
        return ""
    return "\n".join([comment(_HEADER.format(workflow=workflow.name)), *parts])


def _jobs_to_leave_out(
    workflow: AdoptedWorkflow, waiting: Graph[str], files: Files, checkout: Path, choices: AdoptChoices
) -> list[AdoptedJob]:
    """Return the jobs of pull requests that only build or test code, as do all that wait for them."""
    others = []
    for job in workflow.jobs:
        is_named_otherwise = choices.other_purposes.search(job.id) or choices.document_tools.search(job.id)
        if is_named_otherwise or not only_builds_or_tests(job.node, workflow.document, files, checkout, choices):
            others.append(job.group)
    needed = waiting.closure(others)
    jobs = [job for job in workflow.jobs if job.group not in needed]
    return [job for job in jobs if truth_of(parse(job.condition or "true")) is not False]


def _edges_from_code(files: Files, members: Mapping[str, Member], choices: Choices) -> list[str]:
    """Return the tables that give each member the files of other members which its code names."""
    by_folder = {member.package.folder: name for name, member in members.items() if member.package.folder != ROOT}
    holders = {}
    for path in files.paths:
        folders = [folder for folder in folders_above(path) if folder in by_folder]
        if folders:
            holders[path] = folders[0]
    tables = []
    for name, paths in paths_named_in(files, matching(choices.sources, files.paths), holders, by_folder).items():
        patterns = sorted({f"{pattern_for(holders[path])}/**" for path in paths})
        tables.append(table(["components", name], {"paths": patterns}))
    return [comment(_EDGES), *tables] if tables else []


def without_rules_for(text: str, groups: Collection[str]) -> str:
    """Return the text of the suggestions without the rules of some groups, or the facts that only those read."""
    written = tomllib.loads(text)
    withdrawn = set(groups).intersection(written.get("jobs", ()))
    if not withdrawn:
        return text
    for group in withdrawn:
        text = _without_table(text, "jobs", group)
    words = re.findall(r"\w+", text)
    for fact in written.get("facts", ()):
        if words.count(fact) == 1:
            text = _without_table(text, "facts", fact)
    return text


def _without_table(text: str, section: str, name: str) -> str:
    # tomlkit loses its place in a table that is written in several parts after one removal, so each parses anew.
    document = tomlkit.parse(text)
    document.get(section, {}).pop(name)
    return tomlkit.dumps(document)


def _reads_outputs(job: AdoptedJob) -> bool:
    return any(read[0] == "needs" and "outputs" in read for read in references(parse(job.condition or "true")))


def _switch(job: AdoptedJob, rule: Mapping[str, object]) -> str:
    return table(["jobs", job.group, "switch", "off"], rule, is_in_list=True)
