"""Finds the name under which GitHub lists the job that is planning. A record counts only if that job made it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from control_plane.actions.job_names import JobName
from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.errors import InputError
from control_plane.gather.checkout.setup_steps import is_setup_step
from control_plane.gather.checkout.workflows import reachable, read_used
from control_plane.planning.outputs.job_patterns import name_pattern

USUAL_SETUP_JOB = "setup"


def setup_job_pattern(root: Path, workflows: Sequence[str], job_id: str) -> str:
    """Return a pattern for the running job's name, without its callers. One of `workflows` has the job, or calls it."""
    job_id = job_id or USUAL_SETUP_JOB
    candidates = []
    with suppress(InputError):  # The id is the name, unless a file that cannot be read gives another.
        for job in _jobs_with_id(root, workflows, job_id):
            if any(is_setup_step(root, job, step) for step in items(job, "steps")):
                return _pattern_of(job, job_id)
            candidates.append(job)
    if candidates:
        return _pattern_of(candidates[0], job_id)
    return job_id


def _jobs_with_id(root: Path, workflows: Sequence[str], job_id: str) -> Iterator[yaml.Node]:
    """Yield the jobs that have steps and this id. A workflow and one that it calls may each have one."""
    for start in filter(None, workflows):
        for name in dict.fromkeys([start, *reachable(root, [start])]):
            job = entries(read_used(root, name), "jobs").get(job_id)
            if job is not None and not scalar(job, "uses"):
                yield job


def _pattern_of(job: yaml.Node, job_id: str) -> str:
    name = scalar(job, "name") or job_id
    pattern = name_pattern(name)
    if child(job, "strategy", "matrix") is not None and "${{" not in name:
        pattern += " (*"  # GitHub adds the leg's values.
    return JobName(pattern).own_part.text
