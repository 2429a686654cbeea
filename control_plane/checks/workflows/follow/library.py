"""The workflows under check, the repositories that they belong to, and which of them calls which."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import yaml

from control_plane.actions.expressions import as_template
from control_plane.actions.workflow_file import called_file, child, entries, items, scalar, steps_of
from control_plane.clients.git import Git
from control_plane.errors import InputError, ServiceError
from control_plane.gather.checkout.workflows import read_yaml

T = TypeVar("T")


def without_case(named: Mapping[str, T]) -> dict[str, T]:
    """Put the keys in lower case. GitHub compares the names of jobs, steps, inputs and outputs that way."""
    return {name.lower(): value for name, value in named.items()}


def needs_of(job: yaml.Node) -> list[str]:
    names = [scalar(node) for node in items(job, "needs")] or [scalar(job, "needs")]
    return [name for name in names if name]


@dataclass(frozen=True, kw_only=True)
class WrittenText:
    """A text in which GitHub evaluates expressions."""

    job: str  # Empty outside the jobs.
    node: yaml.Node
    template: str  # An `if` has the `${{ }}` that it may be written without.


@dataclass(eq=False)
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
        names = [self.repository.partition("/")[2]] if self.repository else self.path.resolve().parts[-3:]
        return repository.rpartition("/")[2].lower() in map(str.lower, names)


@dataclass(eq=False)
class Workflow:
    """One workflow file."""

    path: Path
    folder: Folder
    root: yaml.Node | None
    jobs: dict[str, yaml.Node] = field(init=False)
    callers: "list[tuple[Workflow, str]]" = field(default_factory=list)  # Each with the job that calls.

    def __post_init__(self) -> None:
        self.jobs = entries(self.root, "jobs")

    def name_seen_from(self, other: "Workflow") -> str:
        return self.path.name if self.folder is other.folder else str(self.path)

    def triggers(self) -> list[str]:
        on = child(self.root, "on")
        return [event for event in (*entries(on), *map(scalar, items(on)), scalar(on)) if event]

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
        sections = [child(self.root, key) for key in ("run-name", "env", "concurrency")]
        outputs = entries(self.root, "on", "workflow_call", "outputs").values()
        for section in (*sections, *(child(output, "value") for output in outputs)):
            for node in nodes_in(section):
                yield WrittenText(job="", node=node, template=scalar(node))
        for job, job_node in self.jobs.items():
            conditions = {child(part, "if") for part in (job_node, *self.steps(job))}
            for node in nodes_in(job_node):
                template = as_template(scalar(node)) if node in conditions else scalar(node)
                yield WrittenText(job=job, node=node, template=template)

    def with_callers(self) -> "list[Workflow]":
        """Return this workflow, and all that call it, directly or not."""
        found = [self]
        seen = {self}
        for workflow in found:
            for caller, _ in workflow.callers:
                if caller not in seen:
                    seen.add(caller)
                    found.append(caller)
        return found

    def homes(self) -> list[Folder]:
        """Return the repositories in which it can run. A called workflow runs in its caller's."""
        starters = [own for own in self.with_callers() if not own.callers or own.triggers() != ["workflow_call"]]
        return list(dict.fromkeys(starter.folder for starter in starters)) or [self.folder]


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


class Library:
    """Every folder given to `--workflows`."""

    def __init__(self, options: Sequence[str], pack_repository: str) -> None:
        folders = {folder.path.resolve(): folder for folder in map(_read_folder, options)}
        self.folders = list(folders.values())
        self._pack_repository = pack_repository
        self.workflows = [workflow for folder in self.folders for workflow in folder.workflows.values()]
        for workflow in self.workflows:
            for job in workflow.jobs:
                callee = self.callee(workflow, job)
                if callee:
                    callee.callers.append((workflow, job))

    def callee(self, workflow: Workflow, job: str) -> Workflow | None:
        folder = self.called_folder(workflow, job)
        return folder.workflows.get(called_file(scalar(workflow.jobs[job], "uses"))) if folder else None

    def called_folder(self, workflow: Workflow, job: str) -> Folder | None:
        """Return where the workflow that a job calls should be, or None if that is no folder under check."""
        uses = scalar(workflow.jobs[job], "uses").strip()
        if uses.startswith(("./", "$/")):
            return workflow.folder
        file = called_file(uses)
        folder = self.folder_of(uses.partition("/.github/")[0], file, workflow.folder) if file else None
        # A repository that calls itself by name means another commit than the one at hand.
        return None if folder is workflow.folder else folder

    def folder_of(self, repository: str, file: str, asking: Folder) -> Folder | None:
        """Return the folder of a repository that `asking` names. One that nothing identifies is told by its files."""
        exact = [folder for folder in self.folders if folder.repository.lower() == repository.lower()]
        named = exact or [folder for folder in self.folders if folder.is_of(repository)]
        if named:
            return named[0]
        unnamed = [folder for folder in self.folders if not folder.repository and folder is not asking]
        likely = [folder for folder in unnamed if file in folder.workflows]
        if not likely and repository.lower() == self._pack_repository.lower() and file not in asking.workflows:
            likely = unnamed
        return likely[0] if len(likely) == 1 else None


def _read_folder(option: str) -> Folder:
    named = None if Path(option).is_dir() else re.fullmatch(r"([\w.-]+/[\w.-]+)=(.+)", option)
    path = Path(named[2] if named else option)
    files = sorted(file for file in path.glob("*") if file.suffix.lower() in (".yml", ".yaml"))
    if not files:
        raise InputError(f"--workflows: {path} holds no workflow; give a folder such as .github/workflows")
    folder = Folder(path, named[1] if named else _origin(path))
    folder.workflows = {file.name: Workflow(file, folder, read_yaml(file)) for file in files}
    return folder


def _origin(path: Path) -> str:
    """Return the repository that a checkout's own `.github/workflows` was cloned from, if that is on a server."""
    git = Git(path)
    try:
        if git.run("rev-parse", "--show-prefix").strip() != ".github/workflows/":
            return ""
    except ServiceError:
        return ""
    return git.origin_repository()
