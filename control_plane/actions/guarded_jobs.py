"""Reads how the jobs of an adopted workflow hang together: what each one needs, and what lets it start."""

from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import Call, Expression, ExpressionError, Logical, parse
from control_plane.actions.guards import Condition, split_condition, status_functions
from control_plane.actions.workflow_file import entries, items, scalar
from control_plane.model.graph import Graph


@dataclass(frozen=True, kw_only=True)
class GuardedJob:
    id: str
    node: yaml.Node
    needs: tuple[str, ...]  # Each is spelt as that job's own id is, since GitHub ignores the case.
    condition: Condition

    @property
    def calls_workflow(self) -> bool:
        return bool(scalar(self.node, "uses"))

    def whole_condition(self) -> Expression:
        """Return all that must hold besides the guard, with any implied `success()`. Raise ExpressionError."""
        own = parse(self.condition.own or "true")
        if status_functions(self.condition.own):
            return own
        return Logical(operator="&&", operands=(Call(function="success", arguments=()), own))


def guarded_jobs(document: yaml.Node | None) -> dict[str, GuardedJob]:
    """Return every job of a workflow by its id, whether or not it has a guard."""
    nodes = entries(document, "jobs")
    ids = {job_id.lower(): job_id for job_id in nodes}
    jobs = {}
    for job_id, node in nodes.items():
        written = [scalar(node, "needs"), *map(scalar, items(node, "needs"))]
        needs = tuple(ids[need.lower()] for need in written if need.lower() in ids)
        jobs[job_id] = GuardedJob(id=job_id, node=node, needs=needs, condition=_condition_of(node))
    return jobs


def needs_graph(jobs: Mapping[str, GuardedJob]) -> Graph[str]:
    return Graph({job.id: job.needs for job in jobs.values()})


def _condition_of(job: yaml.Node) -> Condition:
    written = scalar(job, "if")
    try:
        return split_condition(written)
    except ExpressionError:
        return Condition(own=written)  # Whoever evaluates it reports the error.
