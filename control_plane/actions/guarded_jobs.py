"""Reads how the jobs of an adopted workflow hang together: what each one needs, and what lets it start."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.evaluate import PartlyKnown, Scope, Unknown
from control_plane.actions.expressions import ExpressionError
from control_plane.actions.guards import Condition, split_condition
from control_plane.actions.workflow_file import entries, one_or_many, scalar
from control_plane.model.graph import Graph

_LEFT_OUT = re.compile(r"\bneeds\.gate\.outputs\.left_out\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class GuardedJob:
    id: str
    node: yaml.Node
    needs: tuple[str, ...]  # Each is spelt as that job's own id is, since GitHub ignores the case.
    condition: Condition

    @property
    def is_summary(self) -> bool:
        """Tell whether the job stands aside when the gate says that the plan left jobs out."""
        return not self.condition.group and _LEFT_OUT.search(self.condition.own) is not None

    def is_skipped_in(self, scope: Scope) -> bool:
        """Tell whether the job's own condition is sure to be false."""
        return self.condition.settled_in(scope) is False


def guarded_jobs(document: yaml.Node | None) -> dict[str, GuardedJob]:
    """Return every job of a workflow by its id, whether or not it has a guard."""
    nodes = entries(document, "jobs")
    ids = {job_id.lower(): job_id for job_id in nodes}
    jobs = {}
    for job_id, node in nodes.items():
        needs = tuple(ids[need.lower()] for need in one_or_many(node, "needs") if need.lower() in ids)
        jobs[job_id] = GuardedJob(id=job_id, node=node, needs=needs, condition=_condition_of(node))
    return jobs


def groups_of_guards(document: yaml.Node | None, groups: Iterable[str]) -> dict[str, str]:
    """Return, by job, the one of these groups that its guard reads. GitHub ignores the case."""
    by_name = {group.lower(): group for group in groups}
    read = {job.id: job.condition.group.lower() for job in guarded_jobs(document).values()}
    return {job: by_name[name] for job, name in read.items() if name in by_name}


def needs_graph(jobs: Mapping[str, GuardedJob]) -> Graph[str]:
    return Graph({job.id: job.needs for job in jobs.values()})


def jobs_that_cannot_start(jobs: Mapping[str, GuardedJob], github: Mapping[str, Any]) -> set[str]:
    """Return the jobs that their own conditions skip, unless some job fails. `github` may be partly known."""
    graph = needs_graph(jobs)
    above = {job.id: graph.closure(job.needs) for job in jobs.values()}
    contexts = {"github": PartlyKnown(name="github", known=github)}
    unable: set[str] = set()
    for job in sorted(jobs.values(), key=lambda job: len(above[job.id])):
        success = Unknown("the run has only begun") if unable.isdisjoint(above[job.id]) else False
        if job.is_skipped_in(scope_without_failure(contexts, success=success)):
            unable.add(job.id)
    return unable


def scope_without_failure(contexts: Mapping[str, Any], *, success: bool | Unknown) -> Scope:
    """Return what a job's `if` reads in a run that is not cancelled, and in which nothing fails."""
    return Scope(contexts=contexts, statuses={"success": success, "failure": False, "cancelled": False, "always": True})


def _condition_of(job: yaml.Node) -> Condition:
    written = scalar(job, "if")
    try:
        return split_condition(written)
    except ExpressionError:
        return Condition(own=written)  # Whoever evaluates it reports the error.
