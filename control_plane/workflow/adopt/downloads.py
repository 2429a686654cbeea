"""Finds a step that downloads all of a run's artifacts, and so would get the setup job's record among them."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import yaml

from control_plane.actions.workflow_file import called_file, entries, scalar, steps_of
from control_plane.gather.history.record_name import RecordName
from control_plane.model.evidence import RunRole, Work
from control_plane.model.graph import Graph
from control_plane.workflow.adopt.neighbours import watches
from control_plane.workflow.generate.committed import Committed

_DOWNLOAD_COMMAND = re.compile(r"\bgh run download\b(?:\\\n|.)*")
_CHOOSING_OPTION = re.compile(r"\s(-n|-p|--name|--pattern)\b")


def job_that_takes_all_artifacts(workflow: Committed, others: Sequence[Committed]) -> str:
    """Name such a job in the workflow, in one that shares a run with it or in one that follows it, if there is one."""
    by_name = {other.name: other for other in (workflow, *others)}
    calls = Graph({name: _called_files(other) for name, other in by_name.items()})
    in_same_run = calls.closure(calls.reversed().closure([workflow.name]))
    for other in by_name.values():
        if other.name not in in_same_run and not watches(other, workflow):
            continue
        for job_id, job in entries(other.document, "jobs").items():
            if any(map(_would_take_record, steps_of(job))):
                return f"`{job_id}` in {other.name}"
    return ""


def _called_files(workflow: Committed) -> list[str]:
    return [called_file(scalar(job, "uses")) for job in entries(workflow.document, "jobs").values()]


def _would_take_record(step: yaml.Node) -> bool:
    action = scalar(step, "uses").partition("@")[0].lower()
    if action.endswith("download-artifact"):
        is_chosen = scalar(step, "with", "name") or scalar(step, "with", "artifact-ids")
        return not is_chosen and _matches_record(scalar(step, "with", "pattern"))
    if action == "actions/upload-artifact/merge":
        return _matches_record(scalar(step, "with", "pattern"))
    commands = _DOWNLOAD_COMMAND.findall(scalar(step, "run"))
    return not all(map(_CHOOSING_OPTION.search, commands))


def _matches_record(pattern: str) -> bool:
    name = RecordName(attempt=1, role=RunRole.WORKS, work=Work(plan="0", event="")).new_artifact_name()
    if pattern.startswith("!"):
        return not fnmatchcase(name, pattern.removeprefix("!"))
    return fnmatchcase(name, pattern or "*")
