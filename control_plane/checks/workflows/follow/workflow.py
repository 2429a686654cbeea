"""Holds one workflow file under check, and the folder that it is in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import yaml

from control_plane.actions.expressions import as_template
from control_plane.actions.workflow_file import child, entries, items, scalar, steps_of

T = TypeVar("T")


def without_case(named: Mapping[str, T]) -> dict[str, T]:
    """Put the keys in lower case. GitHub compares the names of jobs, steps, inputs and outputs that way."""
    return {name.lower(): value for name, value in named.items()}


@dataclass(frozen=True, kw_only=True)
class WrittenText:
    """A text in which GitHub evaluates expressions."""

    job: str  # Empty outside the jobs.
    node: yaml.Node
    template: str  # An `if` has the `${{ }}` that it may be written without.


@dataclass(eq=False, kw_only=True)
class Folder:
    """One repository's workflows."""

    path: Path
    repository: str  # OWNER/NAME, or "" if nothing says.
    workflows: "dict[str, Workflow]" = field(default_factory=dict)

    @property
    def checkout(self) -> Path:
        """Return the root of the repository, from which the paths of local actions start."""
        return self.path / ".." / ".."

    def is_of(self, repository: str) -> bool:
        """Tell whether this is the repository's folder. A fork or a copy goes by its remote's or checkout's name."""
        wanted = repository.rpartition("/")[2].lower()
        if self.repository:
            return wanted == self.repository.partition("/")[2].lower()
        last_folders = self.path.resolve().parts[-3:]  # As in NAME/.github/workflows.
        return any(name.lower() == wanted for name in last_folders)


@dataclass(frozen=True, kw_only=True)
class CallingJob:
    """A job that calls a reusable workflow."""

    workflow: "Workflow"
    job: str

    def passed_inputs(self) -> dict[str, yaml.Node]:
        """Return the job's `with`, by the names in lower case."""
        return without_case(entries(self.workflow.jobs[self.job], "with"))


@dataclass(eq=False, kw_only=True)
class Workflow:
    """One workflow file."""

    path: Path
    folder: Folder
    root: yaml.Node | None
    jobs: dict[str, yaml.Node] = field(init=False)
    callers: list[CallingJob] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.jobs = entries(self.root, "jobs")

    def name_seen_from(self, other: "Workflow") -> str:
        """Return the file's name or, if the other workflow is in another folder, its path."""
        if self.folder is other.folder:
            return self.path.name
        return str(self.path)

    def triggers(self) -> list[str]:
        """Return the events in `on`, which is a mapping, a list or one name."""
        on = child(self.root, "on")
        events = list(entries(on))
        events += [scalar(item) for item in items(on)]
        events.append(scalar(on))
        return [event for event in events if event]

    def inputs(self, trigger: str) -> dict[str, yaml.Node]:
        return without_case(entries(self.root, "on", trigger, "inputs"))

    def job_id(self, name: str) -> str:
        """Return a job's id as it is defined, given in any case, or empty text if there is no such job."""
        return self._job_ids.get(name.lower(), "")

    @cached_property
    def _job_ids(self) -> dict[str, str]:
        return {job.lower(): job for job in self.jobs}

    def steps(self, job: str) -> list[yaml.Node]:
        return steps_of(self.jobs[job])

    def env(self, job: str, step: yaml.Node | None) -> dict[str, yaml.Node]:
        """Return the variables that a step sees."""
        return entries(self.root, "env") | entries(self.jobs.get(job), "env") | entries(step, "env")

    def texts(self) -> Iterator[WrittenText]:
        """Yield each text in which GitHub evaluates expressions."""
        outside_jobs = [child(self.root, key) for key in ("run-name", "env", "concurrency")]
        for output in entries(self.root, "on", "workflow_call", "outputs").values():
            outside_jobs.append(child(output, "value"))
        for section in outside_jobs:
            for node in nodes_in(section):
                yield WrittenText(job="", node=node, template=scalar(node))

        for job, job_node in self.jobs.items():
            conditions = {child(part, "if") for part in (job_node, *self.steps(job))}
            for node in nodes_in(job_node):
                template = scalar(node)
                if node in conditions:
                    template = as_template(template)
                yield WrittenText(job=job, node=node, template=template)

    def with_callers(self) -> "list[Workflow]":
        """Return this workflow, and all that call it, directly or not."""
        found = [self]
        seen = {self}
        for workflow in found:
            for caller in workflow.callers:
                if caller.workflow not in seen:
                    seen.add(caller.workflow)
                    found.append(caller.workflow)
        return found

    def homes(self) -> list[Folder]:
        """Return the repositories in which this workflow can run. A called workflow runs in its caller's."""
        folders = []
        for workflow in self.with_callers():
            is_only_called = workflow.callers and workflow.triggers() == ["workflow_call"]
            if not is_only_called and workflow.folder not in folders:
                folders.append(workflow.folder)
        return folders or [self.folder]


def nodes_in(root: yaml.Node | None) -> Iterator[yaml.Node]:
    """Yield a node and all the values inside it, in order. One that aliases repeat comes once."""
    pending = [root] if root else []
    seen = set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending += reversed([*entries(node).values(), *items(node)])
