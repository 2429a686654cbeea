"""Reads how the jobs of an adopted workflow hang together: what each one needs, and what lets it start."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.evaluate import CannotTell, Scope, holds
from control_plane.actions.expressions import Call, Expression, ExpressionError, Logical, parse
from control_plane.actions.guards import Condition, split_condition, status_functions
from control_plane.actions.workflow_file import entries, items, scalar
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

    @property
    def starts_only_after_success(self) -> bool:
        return self.is_skipped_in(Scope(contexts={}, statuses={"success": False}))

    def is_skipped_in(self, scope: Scope) -> bool:
        """Tell whether the job's own condition is sure to be false."""
        try:
            return not holds(self.whole_condition(), scope)
        except (CannotTell, ExpressionError):
            return False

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


def groups_of_guards(document: yaml.Node | None, groups: Iterable[str]) -> dict[str, str]:
    """Return, by job, the one of these groups that its guard reads. GitHub ignores the case."""
    by_name = {group.lower(): group for group in groups}
    read = {job.id: job.condition.group.lower() for job in guarded_jobs(document).values()}
    return {job: by_name[name] for job, name in read.items() if name in by_name}


def needs_graph(jobs: Mapping[str, GuardedJob]) -> Graph[str]:
    return Graph({job.id: job.needs for job in jobs.values()})


def _condition_of(job: yaml.Node) -> Condition:
    written = scalar(job, "if")
    try:
        return split_condition(written)
    except ExpressionError:
        return Condition(own=written)  # Whoever evaluates it reports the error.
