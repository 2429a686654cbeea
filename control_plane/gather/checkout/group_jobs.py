"""Finds the jobs of the running workflow that do each job group's work."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from control_plane.actions.guarded_jobs import groups_of_guards
from control_plane.actions.job_names import stage_job_id
from control_plane.actions.legs import name_of_leg, static_legs
from control_plane.actions.workflow_file import called_file, child, entries, jobs_of, needs_of, scalar, steps_of
from control_plane.gather.checkout.setup_steps import action_command, is_setup_step
from control_plane.gather.checkout.used_paths import groups_read_by
from control_plane.gather.checkout.workflows import read_workflow
from control_plane.model.graph import Graph
from control_plane.model.key_facts import WorkflowJob
from control_plane.model.program import Program

_COMMAND_IN_SCRIPT = re.compile(r"\bcontrol-plane\s+(gate|wait)\b")


@dataclass(frozen=True, kw_only=True)
class FoundJob:
    id: str
    node: yaml.Node
    stage: str = ""  # Set if it builds only this stage.


class WorkflowJobs:
    """The jobs of one workflow, sorted by what each does for the plan."""

    def __init__(self, rules: Program, root: Path, document: yaml.Node | None, *, is_adopted: bool = False) -> None:
        self._rules = rules
        self._root = root
        self.document = document
        self.nodes = entries(document, "jobs")
        self.needs = Graph({name: needs_of(node) for name, node in self.nodes.items()})
        guarded = groups_of_guards(document, rules.jobs) if is_adopted else {}
        self.setups = {name for name, node in self.nodes.items() if name not in guarded and self._plans(node)}

        # The jobs that only serve the plan: its setup, its gate, and those that run `chain` or `wait`.
        self.helpers = set(self.setups)
        self.by_group: dict[str, list[FoundJob]] = {group: [] for group in rules.jobs}
        self.group_of: dict[str, str] = {}
        for name, node in self.nodes.items():
            if name not in rules.jobs and name not in guarded and commands_of(root, node) & {"chain", "gate", "wait"}:
                self.helpers.add(name)
        if is_adopted:
            for name, group in guarded.items():
                self._add(group, FoundJob(id=name, node=self.nodes[name]))
        else:
            for group in rules.jobs:
                self._add_group(group)
            self._add_jobs_named_otherwise()

    def describe(self, group: str, found: FoundJob) -> list[WorkflowJob]:
        """Return what a job's names are made of, and how many jobs GitHub lists under each."""
        has_matrix = child(found.node, "strategy", "matrix") is not None
        takes_rows = has_matrix and self.takes_rows(group, found)
        called = scalar(found.node, "uses")
        count = self._jobs_in_call(called) if called else 1
        job = WorkflowJob(
            name=scalar(found.node, "name") or found.id,
            takes_rows=takes_rows,
            stage=found.stage,
            has_own_matrix=has_matrix and not takes_rows,
            calls_workflow=bool(called),
            count=count,
        )
        if not job.has_own_matrix:
            return [job]

        legs = static_legs(found.node)
        if not legs or "${{" not in job.name:
            return [job.model_copy(update={"count": count * len(legs)})]
        names = Counter(name_of_leg(job.name, leg) for leg in legs)
        return [
            job.model_copy(update={"name": name, "has_own_matrix": False, "count": count * legs_with_name})
            for name, legs_with_name in names.items()
        ]

    def takes_rows(self, group: str, found: FoundJob) -> bool:
        """Tell whether a job's matrix is the group's rows and nothing else, from the plan or from `chain`."""
        matrix = entries(found.node, "strategy", "matrix")
        rows = scalar(matrix.get("include"))
        if set(matrix) != {"include"}:
            return False
        chains = [need for need in self.needs.edges[found.id] if self._chains(need, group)]
        from_chain = any(f"needs.{chain}.outputs." in rows for chain in chains)
        return from_chain or bool(
            re.search(rf"\.jobs\.{re.escape(group)}\.matrix\b|\.{re.escape(group)}_matrix\b", rows)
        )

    def needed_work(self, name: str) -> list[str]:
        """Return the jobs that a job needs. A helper, such as the gate, stands for those that it needs itself."""
        passed_through = {name, *(self.helpers - self.setups)}
        edges = {job: needs for job, needs in self.needs.edges.items() if job in passed_through}
        return [job for job in Graph(edges).closure([name]) if job != name and job not in self.helpers]

    def _add_group(self, group: str) -> None:
        stages = self._rules.stages.entries if self._rules.jobs[group].stage else ()
        of_stages = {stage_job_id(group, stage): stage for stage in stages}
        stage_jobs = {name: stage for name, stage in of_stages.items() if name in self.nodes}
        for name, stage in stage_jobs.items():
            self._add(group, FoundJob(id=name, node=self.nodes[name], stage=stage))

        if group not in self.nodes:
            return
        if stage_jobs and stage_jobs.keys() <= set(self.needs.edges[group]):
            self.group_of[group] = group  # It only stands for the jobs of the stages.
        else:
            self._add(group, FoundJob(id=group, node=self.nodes[group]))

    def _add_jobs_named_otherwise(self) -> None:
        """Add each job whose condition or matrix reads one group's outputs."""
        for name, node in self.nodes.items():
            groups = set(groups_read_by(self._rules, node))
            if name not in self.group_of and name not in self.helpers and len(groups) == 1:
                self._add(groups.pop(), FoundJob(id=name, node=node))

    def _add(self, group: str, found: FoundJob) -> None:
        self.by_group[group].append(found)
        self.group_of[found.id] = group

    def _chains(self, name: str, group: str) -> bool:
        node = self.nodes.get(name)
        return any(scalar(step, "with", "job") == group for step in steps_of(node)) and name in self.helpers

    def _plans(self, node: yaml.Node) -> bool:
        called = called_file(scalar(node, "uses"))
        jobs = jobs_of(read_workflow(self._root, called)) if called else [node]
        return any(is_setup_step(self._root, job, step) for job in jobs for step in steps_of(job))

    def _jobs_in_call(self, uses: str) -> int:
        """Count the jobs of a called workflow, or return 0 if it makes some while it runs."""
        jobs = entries(read_workflow(self._root, called_file(uses)), "jobs").values()
        if any(child(job, "strategy", "matrix") or child(job, "uses") for job in jobs):
            return 0
        return len(jobs)


def commands_of(root: Path, job: yaml.Node | None) -> set[str]:
    """Return the commands of control-plane that a job runs through the Action, and any `gate` or `wait` in a script."""
    commands = set()
    for step in steps_of(job):
        commands.add(action_command(root, job, step))
        commands.update(_COMMAND_IN_SCRIPT.findall(scalar(step, "run")))
    return commands - {""}


def runs_gate_or_wait(step: yaml.Node) -> bool:
    return _COMMAND_IN_SCRIPT.search(scalar(step, "run")) is not None
