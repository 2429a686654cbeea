"""Decides what becomes of each job: which get a guard and a group, which sum up others, and which the gate needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath
from string import ascii_letters, digits

from control_plane.actions.expressions import Call, Logical
from control_plane.actions.guards import status_functions
from control_plane.model.graph import Graph
from control_plane.model.program import Program
from control_plane.pack.compile.outputs import RESERVED_OUTPUTS
from control_plane.workflow.adopt.jobs import WrittenJob
from control_plane.workflow.adopt.model import AdoptedJob
from control_plane.workflow.adopt.summaries import allowed_failures, looks_like_summary, would_notice_setup
from control_plane.workflow.generate.parts import GATE, SETUP

_MAX_GROUP_NAME = 90
_ROWS_SUFFIX = "_matrix"  # Each group has an output of its own name, and one with this ending.


@dataclass(frozen=True, kw_only=True)
class Roles:
    guarded: tuple[AdoptedJob, ...]
    summaries: tuple[str, ...]
    untouched: tuple[str, ...]  # These read all of `needs`, and so cannot need the setup job.
    gated: tuple[str, ...]  # The jobs that the gate needs, besides the setup job.
    after_gate: tuple[str, ...]  # The jobs that wait for a summary job or for the gate.


def choose_roles(all_jobs: Mapping[str, WrittenJob], file_name: str, pack: Program | None) -> Roles:
    """Give a role to each job but the setup job and the gate. A job that was adopted earlier keeps its own."""
    jobs = {job.id: job for job in all_jobs.values() if job.id not in (SETUP, GATE)}
    needs = Graph({job.id: [need for need in job.needs if need != SETUP] for job in jobs.values()})
    summaries = _summaries(jobs, needs)
    after_gate = [job for job in needs.reversed().closure([GATE, *summaries]) if job not in (GATE, *summaries)]

    others = [job for job in jobs.values() if job.id not in summaries]
    untouched = [job.id for job in others if not job.condition.group and would_notice_setup(job)]
    groups = _groups([job for job in others if job.id not in untouched], file_name, pack)
    known = pack.jobs if pack else {}

    wanted = _awaited_by([jobs[summary] for summary in summaries], needs) if summaries else set(jobs)
    if GATE in all_jobs:
        wanted.update(_wanted_by_gate(all_jobs, groups, untouched))
    for job_id, group in groups.items():
        if group in known and known[group].is_required:
            wanted.add(job_id)
        elif group in known:
            wanted.discard(job_id)
    gated = needs.closure(wanted - {*summaries, *after_gate})

    guarded = []
    for job_id, group in groups.items():
        job = jobs[job_id]
        earlier = _nearest_groups(job_id, needs, groups)
        adopted = AdoptedJob(
            id=job_id,
            group=group,
            node=job.node,
            condition=job.condition.own,
            needs=earlier if starts_only_after_success(job) else (),
            after=() if starts_only_after_success(job) else earlier,
            required=known[group].is_required if group in known else job_id in gated,
            is_new=group not in known,
        )
        guarded.append(adopted)
    return Roles(
        guarded=tuple(guarded),
        summaries=tuple(summaries),
        untouched=tuple(untouched),
        gated=tuple(job for job in jobs if job in gated),
        after_gate=tuple(job for job in jobs if job in after_gate),
    )


def starts_only_after_success(job: WrittenJob) -> bool:
    """Tell whether a job is sure to be skipped if a job above it is."""
    if not status_functions(job.condition.own):
        return True
    own = job.own_expression
    parts = own.operands if isinstance(own, Logical) and own.operator == "&&" else (own,)
    return Call(function="success", arguments=()) in parts


def _summaries(jobs: Mapping[str, WrittenJob], needs: Graph[str]) -> list[str]:
    """Return the jobs that go on as summary jobs, each of which will wait for the gate."""
    candidates = []
    for job in jobs.values():
        if job.has_summary_guard or (not job.condition.group and looks_like_summary(job)):
            candidates.append(job.id)

    # Work that one waits for must come before the gate, and so must any summary job which that work needs.
    awaited_work = [job for job in needs.closure(candidates) if job not in candidates]
    before_gate = needs.closure(awaited_work)
    return [job for job in candidates if jobs[job].has_summary_guard or job not in before_gate]


def _awaited_by(summaries: list[WrittenJob], needs: Graph[str]) -> set[str]:
    """Return the jobs that must not fail if the summary jobs are to pass."""
    judged = []
    for summary in summaries:
        may_fail = allowed_failures(summary)
        judged += [need for need in needs.edges[summary.id] if need.lower() not in may_fail]
    return set(judged) - {GATE}


def _wanted_by_gate(jobs: Mapping[str, WrittenJob], groups: Mapping[str, str], untouched: list[str]) -> list[str]:
    """Return the jobs that were added since the gate was, and those without a group that it needs already."""
    added = [job_id for job_id, group in groups.items() if jobs[job_id].condition.group != group]
    return added + [job_id for job_id in untouched if job_id in jobs[GATE].needs]


def _nearest_groups(job_id: str, needs: Graph[str], groups: Mapping[str, str]) -> tuple[str, ...]:
    """Return the groups of a job's needs. A job that has no group stands for those that it needs itself."""
    edges = {job: ends for job, ends in needs.edges.items() if job == job_id or job not in groups}
    reached = Graph(edges).closure(edges[job_id])
    return tuple(groups[job] for job in reached if job in groups)


def _groups(jobs: list[WrittenJob], file_name: str, pack: Program | None) -> dict[str, str]:
    """Return each job's group. A renamed job keeps the one that its guard reads, and a copy of a job gets its own."""
    known = pack.jobs if pack else {}
    owners: dict[str, str] = {}
    for job in sorted(jobs, key=lambda job: job.id != job.condition.group):
        if job.condition.group:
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
