"""Finds what the jobs of an adopted workflow take from each other: a success, outputs or artifacts.

Their conditions and steps were written for runs in which no job is left out. So the file, and not the pack, says which
jobs must run together.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from control_plane.actions.expressions import ANY_KEY, Call, ExpressionError, references, walk
from control_plane.actions.guarded_jobs import groups_of_guards, guarded_jobs, jobs_that_cannot_start, needs_graph
from control_plane.actions.job_names import JobName
from control_plane.actions.workflow_file import entries, scalar
from control_plane.gather.checkout.event_reads import UnknownReads, expressions_of, has_step
from control_plane.gather.checkout.group_jobs import FoundJob, WorkflowJobs
from control_plane.gather.checkout.workflows import read_workflow
from control_plane.model.program import Program
from control_plane.planning.outputs.job_patterns import name_pattern, pattern_of


class Handovers:
    """What each job of one adopted workflow takes from those before it."""

    def __init__(
        self, rules: Program, root: Path, jobs: WorkflowJobs, effects: Mapping[str, str], github: Mapping[str, Any]
    ) -> None:
        """`effects` says why each group may reach outside its run, and `github` is what is known of that context."""
        self._root = root
        self._jobs = jobs
        self._effects = effects
        self._producers = rules.producers()
        self._written = guarded_jobs(jobs.document)
        self._graph = needs_graph(self._written)
        self._unable = jobs_that_cannot_start(self._written, github)

    def cannot_start(self, group: str) -> bool:
        """Tell whether the workflow's own conditions skip all of a group's jobs, unless some job fails."""
        return all(job.id in self._unable for job in self._jobs.by_group[group])

    def groups_taken_from(self, group: str) -> list[str]:
        """Return the groups that must not be left out while this one runs."""
        givers = [giver for job in self._jobs.by_group[group] for giver in self._givers(job.id)]
        return sorted({self._jobs.group_of.get(giver, group) for giver in givers} - {group})

    def check(self, group: str, job: FoundJob) -> None:
        """Raise UnknownReads if a key cannot hold what a job takes, or a proof cannot be tied to the job."""
        for giver in self._givers(job.id):
            self._check_giver(group, job.id, giver)
        for other in self._written:
            if other not in self._jobs.group_of:
                self._check_job_without_group(group, job, other)

    def _check_giver(self, group: str, job_id: str, giver: str) -> None:
        producer = self._jobs.group_of.get(giver)
        if producer is None:
            raise UnknownReads(f"the job {job_id} needs {giver}, which has no guard")
        if not self._written[job_id].condition.needs_success:
            raise UnknownReads(f"the job {job_id} takes from {giver}, and may start whether or not that has passed")
        may_fail = scalar(self._written[giver].node, "continue-on-error") not in ("", "false")
        if may_fail and (self._reads(job_id, giver) or self._may_download(job_id, giver)):
            raise UnknownReads(f"the job {job_id} takes from {giver}, whose `continue-on-error` hides a failure")
        if producer not in self._producers.closure([group]):
            raise UnknownReads(f"the job {job_id} needs {giver}, and the pack does not say so")
        if self._effects[producer] and self._reads(job_id, giver, besides=("if",)):
            cause = f"which its key does not settle, since {self._effects[producer]}"
            raise UnknownReads(f"the job {job_id} works with the outputs of {giver}, {cause}")

    def _check_job_without_group(self, group: str, job: FoundJob, other: str) -> None:
        if self._is_work(other) and other not in self._unable and job.id in self._givers(other):
            raise UnknownReads(f"the job {other} needs {job.id}, and has no guard")
        # Only the jobs of rows are told from each other by the run's record.
        name = scalar(self._written[other].node, "name") or other
        for described in self._jobs.describe(group, job):
            pattern = pattern_of(described, {}, 0).name
            if JobName(name).fits(pattern) or JobName(pattern).fits(name_pattern(name)):
                raise UnknownReads(f"the name of the job {job.id} cannot be told from that of {other}")

    def _is_work(self, job_id: str) -> bool:
        return job_id not in self._jobs.helpers and not self._written[job_id].is_summary

    def _above(self, job_id: str) -> list[str]:
        return list(self._graph.closure(self._written[job_id].needs))

    def _givers(self, job_id: str) -> list[str]:
        """Return the earlier jobs without which a job would not start, or might do something else."""
        earlier = [other for other in self._above(job_id) if self._is_work(other)]
        try:
            if Call(function="success", arguments=()) in walk(self._written[job_id].condition.besides_guard()):
                return earlier
            # What a summary job or the gate says is made from all the jobs before it.
            helpers = [need for need in self._written[job_id].needs if not self._is_work(need)]
            if any(self._reads(job_id, need) for need in helpers if need not in self._jobs.setups):
                return earlier
            return [other for other in earlier if self._reads(job_id, other) or self._may_download(job_id, other)]
        except (ExpressionError, UnknownReads):
            return earlier

    def _reads(self, job_id: str, need: str, *, besides: tuple[str, ...] = ()) -> bool:
        """Tell whether a job reads the result or the outputs of another."""
        job = self._written[job_id]
        if need not in job.needs:
            return False
        for key, node in entries(job.node).items():
            for expression in () if key in besides else expressions_of(node, key):
                for reference in references(expression):
                    context, name = (*reference, ANY_KEY)[:2]
                    if context == "needs" and name in (need.lower(), ANY_KEY):
                        return True
        return False

    def _may_download(self, job_id: str, other: str) -> bool:
        return self._may_use(job_id, "download-artifact") and self._may_use(other, "upload-artifact")

    def _may_use(self, job_id: str, action: str) -> bool:
        """Tell whether a job uses an action, or does something that cannot be looked into."""
        group = self._jobs.group_of.get(job_id)
        node = self._written[job_id].node
        return group is None or bool(self._effects[group]) or has_step(self._root, node, action)


def groups_that_cannot_start(rules: Program, root: Path, workflow: str, github: Mapping[str, Any]) -> set[str]:
    """Return the groups of an adopted workflow that have a job which its own conditions skip in this run."""
    document = read_workflow(root, workflow)
    unable = jobs_that_cannot_start(guarded_jobs(document), github)
    return {group for job, group in groups_of_guards(document, rules.jobs).items() if job in unable}
