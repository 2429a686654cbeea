"""Decides what becomes of each job: which get a guard and a group, which sum up others, and which the gate needs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from control_plane.actions.alls_green import allowed_failures
from control_plane.model.graph import Graph
from control_plane.model.program import Program
from control_plane.workflow.adopt.group_names import groups_of
from control_plane.workflow.adopt.jobs import WrittenJob
from control_plane.workflow.adopt.model import AdoptedJob
from control_plane.workflow.adopt.source import Source, key_of
from control_plane.workflow.adopt.summaries import looks_like_summary, takes_skips_for_passes, would_notice_setup
from control_plane.workflow.generate.parts import GATE, SETUP


@dataclass(frozen=True, kw_only=True)
class Roles:
    guarded: tuple[AdoptedJob, ...]
    summaries: tuple[str, ...]
    untouched: tuple[str, ...]  # These read all of `needs`, and so cannot need the setup job.
    gated: tuple[str, ...]  # The jobs that the gate needs, besides the setup job.
    after_gate: tuple[str, ...]  # The jobs that wait for a summary job or for the gate.


def choose_roles(
    source: Source, all_jobs: Mapping[str, WrittenJob], file_name: str, pack: Program | None, *, is_copy: bool = False
) -> Roles:
    """Give a role to each job but the setup job and the gate. A job that was adopted earlier keeps its own."""
    jobs = {job.id: job for job in all_jobs.values() if job.id not in (SETUP, GATE)}
    needs = Graph({job.id: [need for need in job.needs if need != SETUP] for job in jobs.values()})
    summaries = _summaries(jobs, needs)
    after_gate = [job for job in needs.reversed().closure([GATE, *summaries]) if job not in (GATE, *summaries)]

    others = [job for job in jobs.values() if job.id not in summaries]
    untouched = [job.id for job in others if not job.condition.group and would_notice_setup(job)]
    for job_id in untouched:
        if takes_skips_for_passes(jobs[job_id]):
            raise source.refusal(
                key_of(jobs[job_id].node, "if"),
                f"If `{SETUP}` failed, the needs of `{job_id}` would be skipped, and this `if` would start it as "
                "though they had passed. Name each need that the job reads, in place of all of `needs`.",
            )
    groups = groups_of([job for job in others if job.id not in untouched], file_name, pack, is_copy=is_copy)
    known = pack.jobs if pack else {}

    wanted = _awaited_by([jobs[summary] for summary in summaries], needs)
    wanted.update(_without_verdict([job for job in jobs if job not in after_gate], summaries, needs))
    if GATE in all_jobs:
        for job_id in _wanted_by_gate(all_jobs, groups, untouched):
            if not any(_passed_on_skips([job_id], jobs, summaries, needs)):
                wanted.add(job_id)
    for job_id, group in groups.items():
        if group in known and known[group].is_required:
            wanted.add(job_id)
        elif group in known:
            wanted.discard(job_id)
    wanted -= {*summaries, *after_gate}
    gated = needs.closure(wanted)
    for job_id, summary in _passed_on_skips(gated, jobs, summaries, needs):
        raise source.refusal(
            key_of(source.jobs, job_id),
            f"The gate needs `{job_id}`, so a skip by its `if` would also skip the jobs that follow `{summary}`. "
            f"If you mean that, add it to the `needs` of `{summary}`. If not, give its group `required = false`.",
        )
    needs = _with_ways_through_gate(needs, gated, summaries)
    producers = _producers(jobs, needs, groups)
    # The gate needs every job above a wanted one, to evaluate its `if`. But `always()` may let those fail.
    required = producers.closure(wanted)

    guarded = []
    for job_id, group in groups.items():
        job = jobs[job_id]
        earlier = _nearest_with_group(needs.edges[job_id], needs, groups)
        adopted = AdoptedJob(
            id=job_id,
            group=group,
            node=job.node,
            condition=job.condition.own,
            needs=tuple(groups[other] for other in producers.edges[job_id]),
            after=tuple(groups[other] for other in earlier if other not in producers.edges[job_id]),
            required=known[group].is_required if group in known else job_id in required,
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


def _summaries(jobs: Mapping[str, WrittenJob], needs: Graph[str]) -> list[str]:
    """Return the jobs that go on as summary jobs, each of which will wait for the gate."""
    candidates = []
    for job in jobs.values():
        if job.has_summary_guard or (not job.condition.group and looks_like_summary(job)):
            candidates.append(job.id)

    held_up = [job for job in candidates if _newly_above_followers(candidates, job, candidates, needs)]
    candidates = [job for job in candidates if jobs[job].has_summary_guard or job not in held_up]

    # Work that one waits for must come before the gate, and so must any summary job which that work needs.
    awaited_work = [job for job in needs.closure(candidates) if job not in candidates]
    before_gate = needs.closure(awaited_work)
    return [job for job in candidates if jobs[job].has_summary_guard or job not in before_gate]


def _newly_above_followers(
    job_ids: Iterable[str], summary: str, summaries: Collection[str], needs: Graph[str]
) -> list[str]:
    """Return the jobs on which the work after a summary job would come to depend, if the gate needed these."""
    if all(job in summaries for job in needs.reversed().closure([summary])):
        return []
    above = needs.closure([summary])
    return [job for job in needs.closure(job_ids) if job not in above and job not in (GATE, *summaries)]


def _passed_on_skips(
    job_ids: Collection[str], jobs: Mapping[str, WrittenJob], summaries: list[str], needs: Graph[str]
) -> Iterator[tuple[str, str]]:
    """Yield each job whose own `if` could skip the work after a summary job, such as a release, with that summary job.

    That is what would happen if the gate needed these jobs, since a skip passes down the whole chain of needs.
    """
    for summary in summaries:
        for job_id in _newly_above_followers(job_ids, summary, summaries, needs):
            if jobs[job_id].condition.own:
                yield job_id, summary


def _with_ways_through_gate(needs: Graph[str], gated: Collection[str], summaries: list[str]) -> Graph[str]:
    """Add what each summary job depends on through the gate alone, so that the plan keeps it for the work after it."""
    edges = dict(needs.edges)
    for summary in summaries:
        edges[summary] = [*edges[summary], *_newly_above_followers(gated, summary, summaries, needs)]
    return Graph(edges)


def _awaited_by(summaries: list[WrittenJob], needs: Graph[str]) -> set[str]:
    """Return the jobs that must not fail if the summary jobs are to pass."""
    judged = []
    for summary in summaries:
        may_fail = allowed_failures(summary.node)
        judged += [need for need in needs.edges[summary.id] if need.lower() not in may_fail]
    return set(judged) - {GATE}


def _without_verdict(job_ids: list[str], summaries: list[str], needs: Graph[str]) -> list[str]:
    """Return the jobs of which no summary job says whether they must pass.

    Summary jobs that depend on most jobs leave out the rest on purpose. Those of a part, such as one matrix, do not.
    """
    above_summaries = needs.closure(summaries)
    work = [job for job in job_ids if job not in summaries]
    left_out = [job for job in work if job not in above_summaries]
    if 2 * len(left_out) <= len(work):
        return []
    return [
        job for job in left_out if not any(_newly_above_followers([job], one, summaries, needs) for one in summaries)
    ]


def _wanted_by_gate(jobs: Mapping[str, WrittenJob], groups: Mapping[str, str], untouched: list[str]) -> list[str]:
    """Return the jobs that were added since the gate was, and those without a group that it needs already."""
    added = [job_id for job_id, group in groups.items() if jobs[job_id].condition.group != group]
    return added + [job_id for job_id in untouched if job_id in jobs[GATE].needs]


def _producers(jobs: Mapping[str, WrittenJob], needs: Graph[str], groups: Mapping[str, str]) -> Graph[str]:
    """Return, for each job, the jobs with a group that the plan must keep if it is to start."""
    edges: dict[str, list[str]] = {}
    for job in [jobs[job_id] for job_id in needs.order() if job_id in jobs]:
        edges[job.id] = _nearest_with_group(filter(job.condition.is_lost_with, needs.edges[job.id]), needs, groups)
        if not job.condition.needs_success:
            continue
        # A skip passes down the whole chain of needs, even past a job that starts all the same.
        for other in needs.closure([job.id]):
            if other in groups and other not in Graph(edges).closure([job.id]):
                edges[job.id].append(other)
    return Graph(edges)


def _nearest_with_group(job_ids: Iterable[str], needs: Graph[str], groups: Mapping[str, str]) -> list[str]:
    """Return these jobs, where one that has no group stands for those that it needs itself."""
    without_group = Graph({job: ends for job, ends in needs.edges.items() if job not in groups})
    return [job for job in without_group.closure(job_ids) if job in groups]
