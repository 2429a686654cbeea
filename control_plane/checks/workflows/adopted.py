"""Finds where an adopted workflow and its pack have grown apart: in its guards, its gate, or its jobs' needs."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from control_plane.actions.guarded_jobs import groups_of_guards, guarded_jobs
from control_plane.actions.guards import without_braces
from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.findings import Finding, Severity
from control_plane.common.files import read_text
from control_plane.errors import InputError
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.pack.read.places import place
from control_plane.workflow.adopt.draft.triggers import overruled_filter
from control_plane.workflow.adopt.jobs import read_jobs
from control_plane.workflow.adopt.neighbours import rival_of_gate
from control_plane.workflow.adopt.own_jobs import own_step, planned_file
from control_plane.workflow.adopt.roles import choose_roles
from control_plane.workflow.adopt.source import Source, key_of, line_of
from control_plane.workflow.condition_values import names_to_hand_over
from control_plane.workflow.generate.committed import Committed, other_workflows
from control_plane.workflow.generate.parts import GATE, SETUP
from control_plane.workflow.summary_jobs import judged_by_summaries, unrequired_but_judged


def check_adopted(rules: Program, root: Path, name: str) -> list[Finding]:
    """Check one workflow that the pack marks as adopted. `root` is the checkout."""
    path = f"{WORKFLOW_FOLDER}{name}"
    if not (root / path).is_file():
        message = f"there is no {path} here; check from its repository, or rename or remove this workflow"
        return [Finding(place=place(rules.origin, rules.workflows[name].at), message=message)]
    try:
        source = Source(read_text(root / path), path)
        return [*_AdoptedFile(rules, name, source).findings(), *_clashes_with_other_files(source, root, name)]
    except InputError as error:
        return [Finding(place="", message=str(error), severity=Severity.BAD_INPUT)]


def _clashes_with_other_files(source: Source, root: Path, name: str) -> Iterator[Finding]:
    others = other_workflows(root, name)
    for other in others:
        if planned_file(other.document) == name:
            path = WORKFLOW_FOLDER + other.name
            yield Finding(place=path, message=f"this copy follows the plan of {name}; run `control-plane adopt {path}`")
    workflow = Committed(name=name, text=source.text, document=source.document)
    rival = rival_of_gate(workflow, others)
    if workflow.gate_name and rival:
        cause = f"{rival} also reports the check `{workflow.gate_name}`, so the quicker of the two would allow a merge"
        at = f"{source.where}:{line_of(key_of(source.jobs, GATE))}"
        yield Finding(place=at, message=f"{cause}; give one of those jobs another `name`")


class _AdoptedFile:
    def __init__(self, rules: Program, name: str, source: Source) -> None:
        self._rules = rules
        self._name = name
        self._source = source
        self._roles = choose_roles(source, read_jobs(source), name, rules)
        self._jobs = guarded_jobs(source.document)
        self._groups = [group for group in rules.jobs if rules.workflows[name].has_group(group)]
        self._group_of = groups_of_guards(source.document, self._groups)
        self._adopt_again = f"run `control-plane adopt {source.where}` again"

    def findings(self) -> Iterator[Finding]:
        missing = [job for job in (SETUP, GATE) if not own_step(self._source.document, job)]
        if missing:
            yield self._finding(None, f"the job {missing[0]} that `adopt` wrote is gone; {self._adopt_again}")
            return
        yield from self._bad_guards()
        yield from self._groups_without_a_job()
        yield from self._jobs_outside_the_gate()
        yield from self._bad_own_jobs()
        yield from self._needs_that_the_pack_lacks()
        overruled = overruled_filter(self._source.document, self._name, self._rules)
        if overruled:
            yield self._finding(*overruled)

    def _bad_guards(self) -> Iterator[Finding]:
        for adopted in self._roles.guarded:
            job = self._jobs[adopted.id]
            if not job.condition.group:
                message = f"{job.id} has no guard, so no rule can leave it out; {self._adopt_again}"
                yield self._finding(self._key_of(job.id), message, Severity.WARNING)
            elif job.id not in self._group_of:
                cause = f"the guard of {job.id} reads {job.condition.group}, which is no job group of this workflow"
                yield self._finding(key_of(job.node, "if"), f"{cause}, so it never starts; {self._adopt_again}")
            elif SETUP not in job.needs:
                message = f"the guard of {job.id} reads the plan, but {SETUP} is not in its `needs`; add it"
                yield self._finding(self._key_of(job.id), message)

    def _groups_without_a_job(self) -> Iterator[Finding]:
        for group in self._groups:
            if group in self._group_of.values():
                continue
            job = self._rules.jobs[group]
            outcome = "the gate fails" if job.is_required else "its work is lost"
            cause = f"no job of {self._source.where} has the guard of {group}, so {outcome} whenever it is planned"
            fix = "remove the group if its job is gone, or give that job its guard"
            severity = Severity.PROBLEM if job.is_required else Severity.WARNING
            yield Finding(place=place(self._rules.origin, job.at), message=f"{cause}; {fix}", severity=severity)

    def _jobs_outside_the_gate(self) -> Iterator[Finding]:
        added = [job.id for job in self._roles.guarded if job.is_new and job.id not in self._roles.after_gate]
        for job_id in dict.fromkeys([*self._roles.gated, *added]):
            if job_id not in self._jobs[GATE].needs:
                message = f"{job_id} is outside the gate, since {GATE} does not need it; {self._adopt_again}"
                yield self._finding(self._key_of(job_id), message)
        for job_id, summary in judged_by_summaries(self._jobs).items():
            group = self._group_of.get(job_id)
            if group and not self._rules.jobs[group].is_required:
                yield self._finding(self._key_of(job_id), unrequired_but_judged(job_id, group, summary))
        for job_id in self._roles.after_gate:
            group = self._group_of.get(job_id)
            if group and self._rules.jobs[group].is_required:
                cause = f"{job_id} comes after the gate, which fails whenever it is planned"
                yield self._finding(self._key_of(job_id), f"{cause}; set jobs.{group}.required = false")

    def _bad_own_jobs(self) -> Iterator[Finding]:
        document = self._source.document
        gate = self._jobs[GATE]
        if without_braces(scalar(gate.node, "if")).lower() != "always()":
            cause = "GitHub counts a gate that is skipped as a pass"
            yield self._finding(key_of(gate.node, "if") or self._key_of(GATE), f"{cause}; give it `if: always()`")
        if SETUP not in gate.needs:
            yield self._finding(self._key_of(GATE), f"the gate has no plan, since it does not need {SETUP}; add it")

        for job_id in (SETUP, GATE):
            step = own_step(document, job_id)
            if scalar(step, "with", "workflow").removeprefix("./") != self._source.where:
                message = f"{job_id} must know the file that it stands in; give it `workflow: {self._source.where}`"
                yield self._finding(child(step, "with", "workflow") or step, message)

        step = own_step(document, GATE)
        lines = scalar(step, "with", "values").lower().splitlines()
        handed_over = {line.partition(":")[0].strip() for line in lines}
        for job_id in gate.needs:
            for name in names_to_hand_over([self._jobs[job_id].condition.own]):
                if handed_over.isdisjoint([name, name.partition(".")[0]]):
                    cause = f"the gate fails if {job_id} is skipped by {name}, since it is not given that value"
                    yield self._finding(key_of(self._jobs[job_id].node, "if"), f"{cause}; {self._adopt_again}")

    def _needs_that_the_pack_lacks(self) -> Iterator[Finding]:
        """Warn of each job that GitHub would skip with another, in a run for which the plan has it."""
        producers = self._rules.producers()
        for job in self._roles.guarded:
            if job.is_new:
                continue
            known = producers.closure([job.group])
            for needed in job.needs:
                if needed in self._groups and needed not in known:
                    cause = f"if the plan runs {job.group} without {needed}, GitHub skips {job.id}"
                    fix = f"add {needed} to jobs.{job.group}.needs"
                    yield self._finding(key_of(job.node, "needs"), f"{cause}; {fix}", Severity.WARNING)

    def _key_of(self, job_id: str) -> yaml.Node | None:
        return key_of(self._source.jobs, job_id)

    def _finding(self, node: yaml.Node | None, message: str, severity: Severity = Severity.PROBLEM) -> Finding:
        return Finding(place=f"{self._source.where}:{line_of(node)}", message=message, severity=severity)
