"""Reads from the running workflow all that each job group's result depends on, besides its rows and the tree."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.expressions import ANY_KEY, ExpressionError, references
from control_plane.actions.guarded_jobs import guarded_jobs
from control_plane.actions.waiting import asks_for_status, may_follow_a_skip, without_waits
from control_plane.actions.workflow_file import entries, scalar
from control_plane.common.files import read_bytes
from control_plane.errors import clip
from control_plane.gather.checkout.event_reads import (
    EventRead,
    UnknownReads,
    expressions_of,
    has_step,
    reads_of_job,
    reads_of_script,
)
from control_plane.gather.checkout.group_jobs import FoundJob, WorkflowJobs
from control_plane.gather.checkout.handovers import Handovers
from control_plane.gather.checkout.outside import outside_effect
from control_plane.gather.checkout.plan_reads import PlanRead, plan_reads, reads_by_other_steps
from control_plane.gather.checkout.workflows import read_workflow
from control_plane.model.key_facts import GroupFacts
from control_plane.model.paths import ACTION_FILES, WORKFLOW_FOLDER
from control_plane.model.program import Program

MAX_SCRIPT_BYTES = 2**20

# A job that has passed did start, on some runner. So what only decides that is no input to its result.
_KEYS_WITHOUT_WORK = ("if", "name", "needs", "concurrency", "continue-on-error", "timeout-minutes")
_OUTPUTS_ABOUT_THE_RUN = ("idle", "newest_run", "plan_changed")

Parts = list[tuple[str, yaml.Node]]


def group_facts(
    rules: Program,
    root: Path,
    workflow: str,
    used_paths: dict[str, list[str]],
    digest: Callable[[EventRead], str],
    github: Mapping[str, Any] | None = None,
) -> dict[str, GroupFacts]:
    """Return the facts of each group that the workflow has a job for.

    `digest` hashes what a read finds, and `github` is what is known of that context.
    """
    is_adopted = rules.has_adopted(workflow)
    jobs = WorkflowJobs(rules, root, read_workflow(root, workflow), is_adopted=is_adopted)
    groups = [group for group, own_jobs in jobs.by_group.items() if own_jobs]
    scripts = {group: _scripts(root, used_paths.get(group, [])) for group in groups}
    effects = {group: _effect_of_group(root, jobs, group, scripts[group]) for group in groups}
    handovers = Handovers(rules, root, jobs, effects, github or {}) if is_adopted else None
    reader = _WorkflowReader(rules, root, workflow, jobs, handovers)

    found = {}
    for group in groups:
        facts = GroupFacts(
            jobs=[described for job in jobs.by_group[group] for described in jobs.describe(group, job)],
            outside_effect=effects[group],
            takes_from=handovers.groups_taken_from(group) if handovers else [],
            cannot_start=bool(handovers and handovers.cannot_start(group)),
        )
        try:
            event, outputs = reader.reads_of_group(group)
            for path, script in scripts[group].items():
                event.update(reads_of_script(script, path))
            reads = {"event_reads": {str(read): digest(read) for read in sorted(event)}, "outputs": sorted(outputs)}
            found[group] = facts.model_copy(update=reads)
        except (UnknownReads, ExpressionError) as error:
            found[group] = facts.model_copy(update={"doubt": clip(str(error), 300)})
    return found


def _effect_of_group(root: Path, jobs: WorkflowJobs, group: str, scripts: Mapping[str, str]) -> str:
    effects = (outside_effect(root, jobs.document, job.node, scripts.values()) for job in jobs.by_group[group])
    return next(filter(None, effects), "")


def _scripts(root: Path, paths: list[str]) -> dict[str, str]:
    """Return the text of the repository's own files that some steps name. Raise InputError."""
    scripts = {}
    for path in paths:
        file = root / path
        is_workflow_or_action = path.startswith(WORKFLOW_FOLDER) or file.name in ACTION_FILES
        if not is_workflow_or_action and file.is_file() and file.stat().st_size <= MAX_SCRIPT_BYTES:
            scripts[path] = read_bytes(file).decode(errors="replace")
    return scripts


class _WorkflowReader:
    """Finds what the jobs of each group read. It raises UnknownReads for anything that no key can cover."""

    def __init__(
        self, rules: Program, root: Path, workflow: str, jobs: WorkflowJobs, handovers: Handovers | None
    ) -> None:
        """`handovers` is given for an adopted workflow."""
        self._rules = rules
        self._root = root
        self._workflow = workflow
        self._handovers = handovers
        self.jobs = jobs

        graph = rules.producers()
        self._producers = {group: graph.closure([group]) for group in rules.jobs}  # Each group is among its own.
        order = rules.awaited()
        self._awaited = {group: order.closure([group]) for group in rules.jobs}
        self._groups = {group.lower(): group for group in rules.jobs}
        self._outputs = {name.lower(): name for name in rules.outputs}
        self._needs = {name: self.jobs.needed_work(name) for name in self.jobs.nodes}
        self._other_readers = self._find_other_readers()

    def reads_of_group(self, group: str) -> tuple[set[EventRead], set[str]]:
        """Return what a group's jobs read from the event, and which of the pack's outputs they read."""
        if self._rules.jobs[group].verified_by:
            raise UnknownReads("`chain` chooses among its rows while the run goes on")
        other_reader = self._other_readers.get(group) or self._other_readers.get(ANY_KEY)
        if other_reader:
            raise UnknownReads(f"the job {other_reader} does more or less as {group} runs, and is not one of its jobs")

        event: set[EventRead] = set()
        outputs: set[str] = set()
        for job in self.jobs.by_group[group]:
            parts = self._parts_with_work(group, job)
            if self._handovers:
                self._handovers.check(group, job)
            else:
                self._check_neighbours(group, job)
            self._check_place_is_not_read(group, job, parts)
            reads = reads_of_job(self._root, self._workflow, job.node, parts)
            if reads.variables:
                raise UnknownReads(f"the job {job.id} reads {min(reads.variables)}, which is not in the tree")
            event |= reads.event
            outputs.update(self._outputs_read(group, job, parts))
        return event, outputs

    def _parts_with_work(self, group: str, job: FoundJob) -> Parts:
        skipped_keys = set(_KEYS_WITHOUT_WORK)
        if self._handovers:
            skipped_keys.remove("if")  # It decides whether the jobs after this one get anything from it.
        if self.jobs.takes_rows(group, job):
            skipped_keys.add("strategy")
        own = [(key, node) for key, node in entries(job.node).items() if key not in skipped_keys]
        shared = [(key, node) for key, node in entries(self.jobs.document).items() if key in ("env", "defaults")]
        return own + shared

    def _check_neighbours(self, group: str, job: FoundJob) -> None:
        """Refuse a job that takes from, or gives to, a job of which the pack does not know that."""
        jobs = self.jobs
        for need in self._needs[job.id]:
            if jobs.group_of.get(need) not in self._producers[group]:
                self._check_only_waits(job.id, need)

        for other, needs in self._needs.items():
            if job.id in needs and other not in jobs.helpers and not self._is_built_on(other, group):
                self._check_only_waits(other, job.id)

        if not has_step(self._root, job.node, "download-artifact"):
            return
        for earlier in jobs.needs.closure([job.id]):
            if earlier not in jobs.group_of and has_step(self._root, jobs.nodes.get(earlier), "upload-artifact"):
                raise UnknownReads(f"the job {job.id} may download what the job {earlier} uploads")

    def _check_only_waits(self, job_id: str, need: str) -> None:
        """Refuse a need of a job that is not its producer, unless it is in `after` and gives the job nothing."""
        jobs = self.jobs
        group = jobs.group_of.get(job_id)
        if group is None or jobs.group_of.get(need) not in self._awaited[group]:
            raise UnknownReads(f"the job {job_id} needs {need}, and the pack does not say so")

        node = jobs.nodes[job_id]
        if not may_follow_a_skip(scalar(node, "if")):
            raise UnknownReads(f"the job {job_id} is skipped with {need}, since its `if` lacks `!cancelled()`")
        if self._reads_result_of(job_id, need):
            raise UnknownReads(f"the job {job_id} reads what became of {need}, which is not in its group's `needs`")
        downloads = has_step(self._root, node, "download-artifact")
        if downloads and has_step(self._root, jobs.nodes[need], "upload-artifact"):
            raise UnknownReads(f"the job {job_id} may download what the job {need} uploads")

    def _reads_result_of(self, job_id: str, need: str) -> bool:
        """Tell whether a job would do something else if a job that it waits for were left out, or had failed."""
        names = (need.lower(), ANY_KEY) if need in self.jobs.needs.edges[job_id] else ()
        for key, node in self._parts_without_waits(job_id):
            for expression in expressions_of(node, key):
                if key == "if" and asks_for_status(expression):
                    return True
                for reference in references(expression):
                    context, name = (*reference, ANY_KEY)[:2]
                    if context == "needs" and name in names:
                        return True
        return False

    def _parts_without_waits(self, job_id: str) -> Parts:
        """Return a job's keys. Its `if` lacks the tests that hold both when a group passes and when it is left out."""
        parts = entries(self.jobs.nodes[job_id])
        group = self.jobs.group_of.get(job_id)
        if group and self._rules.jobs[group].after and "if" in parts:
            condition = without_waits(scalar(parts["if"]), self.jobs.setups, self._rules.jobs[group].after)
            parts = parts | {"if": yaml.ScalarNode(parts["if"].tag, condition)}
        return list(parts.items())

    def _is_built_on(self, job_id: str, group: str) -> bool:
        """Tell whether the pack knows that a job belongs to this group, or to one that needs it."""
        own_group = self.jobs.group_of.get(job_id)
        return own_group is not None and group in self._producers[own_group]

    def _check_place_is_not_read(self, group: str, job: FoundJob, parts: Parts) -> None:
        """Refuse a job that takes its shard from its place in the matrix, which moves when rows are left out."""
        if not self.jobs.takes_rows(group, job):
            return
        for key, node in parts:
            for expression in expressions_of(node, key):
                if any(reference[0] == "strategy" for reference in references(expression)):
                    raise UnknownReads(f"the job {job.id} reads `strategy`, which changes if a row is left out")

    def _outputs_read(self, group: str, job: FoundJob, parts: Parts) -> Iterator[str]:
        for read in plan_reads(self._root, self.jobs, parts):
            output = read.output
            if output == "plan" and read.keys[:1] == ("outputs",):
                output = (*read.keys, ANY_KEY)[1]

            if output in self._outputs:
                yield self._outputs[output]
            elif self._group_read_by(read) != group and output != "idle" and not _says_what_is_copied(read):
                raise UnknownReads(f"the job {job.id} reads {read.written}, which may differ with no change to its row")

    def _group_read_by(self, read: PlanRead) -> str:
        """Return the group whose action or rows a read gives, ANY_KEY if it may be any, or else empty text."""
        if read.output in ("plan", ANY_KEY):
            return self._groups.get(read.group, read.group)
        if not read.output or read.output in self._outputs or read.output in _OUTPUTS_ABOUT_THE_RUN:
            return ""
        # Any other output is a step output, which can be made from the whole finished plan.
        return self._groups.get(read.output) or self._groups.get(read.output.removesuffix("_matrix"), ANY_KEY)

    def _jobs_that_may_read_the_plan(self) -> list[str]:
        """Return the jobs to look at. In an adopted workflow, many read all of `needs`, and never get the plan."""
        if not self._handovers:
            return list(self.jobs.nodes)
        jobs = guarded_jobs(self.jobs.document).values()
        near_the_plan = [job for job in jobs if self.jobs.helpers.intersection([job.id, *job.needs])]
        return [job.id for job in near_the_plan if not job.is_summary]

    def _find_other_readers(self) -> dict[str, str]:
        """Return, by group, a job of no group or of another that would do less if this one were left out."""
        readers: dict[str, str] = {}
        for name in self._jobs_that_may_read_the_plan():
            parts = self._parts_without_waits(name)
            parts = [part for part in parts if part[0] not in ("concurrency", "continue-on-error")]
            reads = plan_reads(self._root, self.jobs, parts)
            if name in self.jobs.helpers:
                reads = reads_by_other_steps(self._root, self.jobs, name)
            try:
                groups = [self._group_read_by(read) for read in reads]
            except ExpressionError:
                groups = [ANY_KEY]
            for group in filter(None, groups):
                # A producer is never left out while a group that needs it runs.
                if not self._is_built_on(name, group):
                    readers.setdefault(group, name)
        return readers


def _says_what_is_copied(read: PlanRead) -> bool:
    return read.output == "plan" and (read.keys[:1] == ("stages",) or read.keys[:2] == ("savings", "baseline_run_id"))
