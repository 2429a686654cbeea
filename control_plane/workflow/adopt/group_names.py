"""Names the job group of each adopted job."""

from collections.abc import Iterator
from itertools import count
from pathlib import PurePath
from string import ascii_letters, digits

from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS
from control_plane.workflow.adopt.jobs import WrittenJob

_MAX_GROUP_NAME = 90
_ROWS_SUFFIX = "_matrix"  # Each group has an output of its own name, and one with this ending.


def groups_of(jobs: list[WrittenJob], file_name: str, pack: Program | None, *, is_copy: bool) -> dict[str, str]:
    """Return each job's group. A renamed job keeps the one that its guard reads, and a copy of a job gets its own.

    So does each job of a copied file, since the rules of the original's groups were not written for it.
    """
    known = pack.jobs if pack else {}
    owners: dict[str, str] = {}
    for job in sorted(jobs, key=lambda job: job.id != job.condition.group):
        if job.condition.group and not is_copy:
            owners.setdefault(job.condition.group, job.id)
    if pack and file_name in pack.workflows:
        for job in jobs:
            if job.id in (pack.workflows[file_name].jobs or ()) and job.id not in owners.values():
                owners.setdefault(job.id, job.id)

    groups = {job_id: group for group, job_id in owners.items()}
    taken = {name.lower() for name in (*known, *owners, *RESERVED_OUTPUTS, *(pack.outputs if pack else ()))}
    ids = {job.id.lower() for job in jobs}
    for job in jobs:
        if job.id in groups:
            continue
        # The gate takes a job for the group of its own name, so a group never has another job's id.
        unusable = taken | (ids - {job.id.lower()})
        groups[job.id] = next(name for name in _names_for(job.id, file_name) if _is_free(name, unusable, taken))
        taken.add(groups[job.id].lower())
    return {job.id: groups[job.id] for job in jobs}


def _names_for(job_id: str, file_name: str) -> Iterator[str]:
    """Yield names for a job's group, the best first."""
    yield job_id
    stem = "".join(letter for letter in PurePath(file_name).stem if letter in f"{ascii_letters}{digits}_-")
    with_stem = f"{stem}-{job_id}".lstrip(f"{digits}-") or "job"
    yield with_stem
    for number in count(2):
        yield f"{with_stem[: _MAX_GROUP_NAME - 10]}-{number}"


def _is_free(name: str, unusable: set[str], groups: set[str]) -> bool:
    name = name.lower()
    shares_an_output = name + _ROWS_SUFFIX in groups or name.removesuffix(_ROWS_SUFFIX) in groups
    return len(name) <= _MAX_GROUP_NAME and name not in unusable and not shares_an_output
