"""Replaces the URLs that a plan expected with those that producers reported."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from control_plane.errors import ControlPlaneError, InputError
from control_plane.model.plan import JobGroupDecision, Plan, Row
from control_plane.model.program import Artifact, Job, Program
from control_plane.model.values import text
from control_plane.report.document import first
from control_plane.workflow.chain.chosen_rows import MAX_NAMED_ROWS, matching_rows, producers_of_rows, rows_using
from control_plane.workflow.chain.reported_urls import Consumer, NoUrl, RowPlatforms, Source, reported_url
from control_plane.workflow.chain.reports import Report
from control_plane.workflow.results import JobResult, Share, jobs_of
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
    decision = plan.jobs[group]
    job = rules.jobs[group]
    kept = matching_rows(job, group, decision, wanted_cells)
    if decision.action != "run":
        return decision
    _check_pack(rules, group, decision)
    producers = decision.needs
    if wanted_cells:
        producers = producers_of_rows(rules, job, decision, kept)

    binder = _Binder(rules, job, decision, kept)
    for name in producers:
        binder.bind(_Producer(rules, plan, name, needs, shares.get(name, []), (legs or {}).get(name)))
    if binder.problems:
        raise row_failures(group, binder.problems)
    return decision.model_copy(update={"matrix": list(binder.rows.values()), "needs": producers})


class _Producer:
    """A group that another needs, with what its jobs did in this run."""

    def __init__(
        self,
        rules: Program,
        plan: Plan,
        name: str,
        needs: Mapping[str, JobResult],
        shares: list[Share],
        legs: list[Report] | None,
    ) -> None:
        self.name = name
        self.is_prebuilt = name in plan.jobs and plan.jobs[name].action == "prebuilt"
        self._rules = rules
        self._plan = plan
        self._needs = needs
        self._shares = shares
        self._legs = legs

    def problem(self, *, must_have_a_job: bool) -> str:
        """Return why nothing can be taken from this producer, or empty text."""
        jobs = jobs_of(self._shares)
        if must_have_a_job and not jobs and not self.is_prebuilt:
            return f"{self.name} is not among this job's needs; add it, or give --map JOB={self.name}"
        absent = [job for job in jobs if job not in self._needs]
        if absent:
            return f"--map names {', '.join(absent)}, which this job's needs lack; correct one or the other"
        passing = ("success", "skipped") if self.is_prebuilt else ("success",)
        failed = [f"{job}: {self._needs[job].shown}" for job in jobs if self._needs[job].result not in passing]
        if failed:
            return f"{self.name} did not succeed ({', '.join(failed)})"
        return ""

    def sources(self) -> list[Source]:
        """Return the producer's legs if they left reports, and otherwise its jobs."""
        sources = []
        if self._legs is None:
            for share in self._shares:
                platforms = frozenset([share.platform]) - {""}
                sources.append(Source(output=self._needs[share.job].output, platforms=platforms))
            return sources

        job = self._rules.jobs[self.name]
        row_platforms = RowPlatforms(self._rules, job, self._plan.jobs[self.name])
        for leg in self._legs:
            source = Source(
                output=leg.output,
                platforms=row_platforms.of(leg.row),
                row=leg.row,
                name=job.row_name(leg.row),
                runner=_runner(job, leg.row),
            )
            sources.append(source)
        return sources


class _Binder:
    """Puts reported URLs into copies of a group's kept rows, and gathers what goes wrong."""

    def __init__(self, rules: Program, job: Job, decision: JobGroupDecision, kept: set[int]) -> None:
        self.rows = {position: dict(decision.matrix[position]) for position in sorted(kept)}
        self.problems: dict[str, list[str]] = defaultdict(list)  # Each message, with the names of the rows it stops.
        self._job = job
        self._platforms = RowPlatforms(rules, job, decision)
        self._artifacts: dict[str, Artifact] = {}  # By row key, the artifacts whose URL is to be replaced.
        self._users: dict[str, set[int]] = {}  # By row key, the positions of the rows that hold that URL.
        for key, name in job.consumed.items():
            if rules.artifacts[name].output and key not in decision.supplied:
                self._artifacts[key] = rules.artifacts[name]
                self._users[key] = kept & rows_using(rules, job, decision, key)

        # What lets a verified group through is its tests or, where it has none, its build.
        self._verifier = job.verified_by
        if job.verified_by and job.verified_by not in decision.needs:
            self._verifier = job.rows_from

    def bind(self, producer: _Producer) -> None:
        """Check that the producer did its work, and take the URLs that it reported."""
        keys = [key for key, artifact in self._artifacts.items() if artifact.producer == producer.name]
        problem = producer.problem(must_have_a_job=bool(keys) or producer.name == self._verifier)
        if problem:
            users: set[int] = set()
            for key in keys:
                users |= self._users[key]
            self._fail(problem, users or self.rows)
            return
        if keys:
            sources = producer.sources()
            for key in keys:
                self._bind_key(key, producer, sources)

    def _bind_key(self, key: str, producer: _Producer, sources: list[Source]) -> None:
        artifact = self._artifacts[key]
        # A prebuilt producer's files are where the plan says, unless a job that copied them reports a place.
        if producer.is_prebuilt and not any(source.output(artifact.output) for source in sources):
            return
        for position in sorted(self._users[key]):
            row = self.rows[position]
            consumer = Consumer(row=row, platforms=self._platforms.of(row), runner=_runner(self._job, row))
            try:
                row[key] = reported_url(artifact, consumer, sources)
            except NoUrl as error:
                self._fail(f"{producer.name} {error}", [position])

    def _fail(self, message: str, positions: Iterable[int]) -> None:
        for position in sorted(positions):
            self.problems[message].append(self._job.row_name(self.rows[position]))


def _check_pack(rules: Program, group: str, decision: JobGroupDecision) -> None:
    """Refuse a plan that another pack made. A URL that only that pack consumes would stay unbound."""
    job = rules.jobs[group]
    producers = set(rules.producers().edges[group])
    producers.update(rules.artifacts[name].producer for name in job.consumed.values())
    strange_producers = set(decision.needs) - producers
    strange_keys = decision.matrix[0].keys() - job.cells.keys()
    strange = sorted(strange_producers | strange_keys)
    if strange:
        raise InputError(f"the rules do not know {', '.join(strange)} of {group}; {WRONG_PACK}")


def _runner(job: Job, row: Row) -> str:
    return text(row.get(job.runner_key, job.runner))


def rows_by_stage(rules: Program, group: str, rows: list[Row]) -> dict[str, list[Row]]:
    """Return the rows of each stage that has any, for a workflow that builds the stages in order."""
    job = rules.jobs[group]
    key = key_of(rules, job, job.stage)
    stages: dict[str, list[Row]] = {}
    for row in rows:
        stages.setdefault(text(row.get(key, "")), []).append(row)
    strange = sorted(stages.keys() - rules.stages.entries.keys())
    if strange:
        raise ControlPlaneError(
            f"the plan builds the stage {strange[0]!r}, which has no job because the rules' `stages` lack it; "
            "add it there, and write the workflow again"
        )
    return stages


def row_failures(group: str, problems: Mapping[str, list[str]]) -> ControlPlaneError:
    """Return an error with a line for each problem, which names the rows that it stops."""
    lines = []
    for message, row_names in problems.items():
        listed = ", ".join(first(row_names, MAX_NAMED_ROWS))
        lines.append(f"{group} [{listed}]: {message}")
    return ControlPlaneError(*lines)
