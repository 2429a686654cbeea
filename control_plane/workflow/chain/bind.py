"""Replaces the URLs that a plan expected with those that producers reported."""

from collections.abc import Iterable, Mapping, Sequence

from control_plane.common.secrets import hide_secrets
from control_plane.errors import ControlPlaneError, InputError, unknown
from control_plane.model.plan import JobGroupDecision, Plan, Row
from control_plane.model.program import Artifact, Job, Program
from control_plane.model.values import text
from control_plane.report.document import first
from control_plane.workflow.chain.reported_urls import RowPlatforms, Source, reported_url
from control_plane.workflow.chain.reports import Report
from control_plane.workflow.results import JobResult, Share
from control_plane.workflow.rows import key_of

WRONG_PACK = "give --rules the pack that made the plan"


def chain(
    rules: Program,
    plan: Plan,
    group: str,
    needs: Mapping[str, JobResult],
    shares: Mapping[str, list[Share]],
    legs: Mapping[str, list[Report]] | None = None,
    wanted_cells: Sequence[tuple[str, str]] = (),
) -> JobGroupDecision:
    """Return the group's decision with the reported URLs in its rows.

    `shares` has the jobs of each group, and `legs` what the rows of a producer's matrix reported. With
    `wanted_cells`, only the rows that have all those keys and values are kept.
    """
    decision, job = plan.jobs[group], rules.jobs[group]
    kept = _matching_rows(job, group, decision, wanted_cells)
    if decision.action != "run":
        return decision
    reported = _reported_artifacts(rules, group, decision)
    users = {
        key: [index for index in _users(decision, key, list(reported)) if index in kept]
        for key in reported
        if key not in decision.supplied
    }
    producers = _producers_of_rows(rules, job, decision, kept) if wanted_cells else decision.needs
    rows = [dict(row) for row in decision.matrix]
    platforms = RowPlatforms(rules, job, decision)
    problems: dict[str, list[str]] = {}

    def fail(message: str, indexes: Iterable[int]) -> None:
        problems.setdefault(message, []).extend(job.row_name(rows[index]) for index in indexes)

    # What lets a verified group through is its tests or, where it has none, its build.
    must_pass = job.verified_by and (job.verified_by if job.verified_by in decision.needs else job.rows_from)
    for producer in producers:
        prebuilt = producer in plan.jobs and plan.jobs[producer].action == "prebuilt"
        keys = [key for key in users if reported[key][0] == producer]
        names = list(dict.fromkeys(share.job for share in shares.get(producer, [])))
        problem = _job_problem(producer, names, needs, may_skip=prebuilt)
        if not names and not prebuilt and (keys or producer == must_pass):
            problem = f"{producer} is not among this job's needs; add it, or give --map JOB={producer}"
        if problem:
            fail(problem, sorted({index for key in keys for index in users[key]}) or sorted(kept))
            continue
        sources = _sources(rules, plan, producer, needs, shares, legs or {}) if keys else []
        for key in keys:
            artifact = reported[key][1]
            # A prebuilt producer's files are where the plan says, unless a job that copied them reports a place.
            if prebuilt and not any(source.output(artifact.output) for source in sources):
                continue
            for index in users[key]:
                row = rows[index]
                try:
                    row[key] = reported_url(artifact, row, platforms.of(row), _runner(job, row), sources)
                except ValueError as error:
                    fail(f"{producer} {error}", [index])
    if problems:
        raise row_failures(group, problems)
    return decision.model_copy(update={"matrix": [rows[index] for index in sorted(kept)], "needs": producers})


def _matching_rows(
    job: Job, group: str, decision: JobGroupDecision, wanted_cells: Sequence[tuple[str, str]]
) -> set[int]:
    """Return the indexes of the rows that have every wanted key and value."""
    rows = decision.matrix
    if not wanted_cells:
        return set(range(len(rows)))
    if not rows:
        raise InputError(f"--row: {group} has no rows, because its action in the plan is {decision.action!r}.")
    for key, _ in wanted_cells:
        if key not in rows[0]:
            names = ", ".join(first([f"[{job.row_name(row)}]" for row in rows], 20))
            raise InputError(f"--row: {unknown('row key', key, rows[0])} The rows of {group} are {names}.")
    matching = {index for index, row in enumerate(rows) if all(text(row[key]) == value for key, value in wanted_cells)}
    if not matching:
        choices = [" ".join(f"{key}={text(row[key])}" for key in dict(wanted_cells)) for row in rows]
        listed = ", ".join(first([f"[{choice}]" for choice in dict.fromkeys(choices)], 20))
        raise InputError(hide_secrets(f"--row: no row of {group} matches. Its rows have {listed}."))
    return matching


def _producers_of_rows(rules: Program, job: Job, decision: JobGroupDecision, kept: set[int]) -> list[str]:
    """Return the group's producers, less those that only make artifacts which none of the kept rows uses."""
    artifact_producers = set()
    used = {*job.needs, job.rows_from, job.verified_by}
    # A URL that the plan could not spell is bound by `output`, so only such keys say that a row has its URL.
    reported_keys = [key for key, name in job.consumed.items() if rules.artifacts[name].output]
    for key, name in job.consumed.items():
        producer = rules.artifacts[name].producer
        artifact_producers.add(producer)
        if key not in decision.supplied and kept.intersection(_users(decision, key, reported_keys)):
            used.add(producer)
    return [producer for producer in decision.needs if producer in used or producer not in artifact_producers]


def _sources(
    rules: Program,
    plan: Plan,
    producer: str,
    needs: Mapping[str, JobResult],
    shares: Mapping[str, list[Share]],
    legs: Mapping[str, list[Report]],
) -> list[Source]:
    """Return the producer's legs if they left reports, and otherwise its jobs."""
    if producer not in legs:
        return [
            Source(output=needs[share.job].output, platforms=frozenset(filter(None, [share.platform])))
            for share in shares.get(producer, [])
        ]
    job = rules.jobs[producer]
    platforms = RowPlatforms(rules, job, plan.jobs[producer])
    return [
        Source(
            output=leg.output,
            platforms=platforms.of(leg.row),
            row=leg.row,
            name=job.row_name(leg.row),
            runner=_runner(job, leg.row),
        )
        for leg in legs[producer]
    ]


def _runner(job: Job, row: Row) -> str:
    return text(row.get(job.runner_key, job.runner))


def rows_by_stage(rules: Program, group: str, rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each stage that has any, for a workflow that builds the stages in order."""
    key = key_of(rules, rules.jobs[group], rules.jobs[group].stage)
    stages: dict[str, list[Row]] = {}
    for row in rows:
        stages.setdefault(text(row.get(key, "")), []).append(row)
    if strange := sorted(stages.keys() - rules.stages.records.keys()):
        raise ControlPlaneError(
            f"the plan builds the stage {strange[0]!r}, which has no job because the rules' `stages` lack it; "
            "add it there, and write the workflow again"
        )
    return stages


def _reported_artifacts(rules: Program, group: str, decision: JobGroupDecision) -> dict[str, tuple[str, Artifact]]:
    """The producer and the artifact of each row key whose URL comes from a job's output."""
    consumed = {key: rules.artifacts[name] for key, name in rules.jobs[group].consumed.items()}
    # With another pack, a URL that only the plan's own pack consumes would stay unbound.
    producers = {*rules.producers().edges[group], *(artifact.producer for artifact in consumed.values())}
    if strange := sorted(
        ({*decision.needs} - producers) | (decision.matrix[0].keys() - rules.jobs[group].cells.keys())
    ):
        raise InputError(f"the rules do not know {', '.join(strange)} of {group}; {WRONG_PACK}")
    return {key: (artifact.producer, artifact) for key, artifact in consumed.items() if artifact.output}


def _job_problem(producer: str, names: list[str], needs: Mapping[str, JobResult], *, may_skip: bool) -> str:
    if absent := [name for name in names if name not in needs]:
        return f"--map names {', '.join(absent)}, which this job's needs lack; correct one or the other"
    passing = ("success", "skipped") if may_skip else ("success",)
    bad = [f"{name}: {needs[name].shown}" for name in names if needs[name].result not in passing]
    return f"{producer} did not succeed ({', '.join(bad)})" if bad else ""


def row_failures(group: str, problems: Mapping[str, list[str]]) -> ControlPlaneError:
    return ControlPlaneError(
        *(f"{group} [{', '.join(first(names, 20))}]: {message}" for message, names in problems.items())
    )


def _users(decision: JobGroupDecision, key: str, url_keys: list[str]) -> list[int]:
    """The rows that consume `key`. If the plan could not spell its URL, they are those with no URL at all."""
    rows = list(enumerate(decision.matrix))
    return [i for i, row in rows if row.get(key)] or [i for i, row in rows if not any(map(row.get, url_keys))]
