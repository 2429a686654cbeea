"""The workflows under check, the repositories that they belong to, and which of them calls which."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from control_plane.clients.git import Git
from control_plane.common.files import read_text
from control_plane.errors import InputError, ServiceError
from control_plane.gather.workflows import called_file, child, entries, items, parse_yaml, scalar


@dataclass(eq=False)
class Folder:
    """One repository's workflows."""

    path: Path
    repository: str  # OWNER/NAME, or "" if nothing says.
    workflows: "dict[str, Workflow]" = field(default_factory=dict)

    def is_of(self, repository: str) -> bool:
        """A fork or a copy goes by its name, which is that of its remote or of its checkout's folder."""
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

    def triggers(self) -> list[str]:
        on = child(self.root, "on")
        return [*entries(on), *map(scalar, items(on)), *filter(None, [scalar(on)])]

    def inputs(self, trigger: str) -> dict[str, yaml.Node]:
        return {name.lower(): node for name, node in entries(self.root, "on", trigger, "inputs").items()}

    def env(self, job: str, step: yaml.Node | None) -> dict[str, yaml.Node]:
        """The variables that a step sees."""
        return entries(self.root, "env") | entries(self.jobs.get(job), "env") | entries(step, "env")

    def homes(self) -> list[Folder]:
        """The repositories in which it can run. A called workflow runs in its caller's."""
        found, seen, pending = [], {self}, [self]
        while pending:
            workflow = pending.pop()
            if not workflow.callers or workflow.triggers() != ["workflow_call"]:
                found.append(workflow.folder)
            pending += (new := [w for w in dict.fromkeys(w for w, _ in workflow.callers) if w not in seen])
            seen.update(new)
        return list(dict.fromkeys(found)) or [self.folder]


class Library:
    """Every folder given to `--workflows`."""

    def __init__(self, options: Sequence[str], pack_repository: str) -> None:
        folders = {folder.path.resolve(): folder for folder in map(_read_folder, options)}
        self.folders, self._pack_repository = list(folders.values()), pack_repository
        self.workflows = [workflow for folder in self.folders for workflow in folder.workflows.values()]
        for workflow in self.workflows:
            for job in workflow.jobs:
                if callee := self.callee(workflow, job):
                    callee.callers.append((workflow, job))

    def callee(self, workflow: Workflow, job: str) -> Workflow | None:
        folder = self.called_folder(workflow, job)
        return folder.workflows.get(called_file(scalar(workflow.jobs[job], "uses"))) if folder else None

    def called_folder(self, workflow: Workflow, job: str) -> Folder | None:
        """Where the workflow that a job calls should be. None if it calls none, or one that is not under check."""
        uses = scalar(workflow.jobs[job], "uses").strip()
        if uses.startswith(("./", "$/")):
            return workflow.folder
        file = called_file(uses)
        folder = self.folder_of(uses.partition("/.github/")[0], file, workflow.folder) if file else None
        # A repository that calls itself by name means another commit than the one at hand.
        return None if folder is workflow.folder else folder

    def folder_of(self, repository: str, file: str, asking: Folder) -> Folder | None:
        """The folder of a repository that `asking` names. One that nothing identifies is told by its files."""
        exact = [folder for folder in self.folders if folder.repository.lower() == repository.lower()]
        if named := exact or [folder for folder in self.folders if folder.is_of(repository)]:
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
    folder.workflows = {file.name: Workflow(file, folder, parse_yaml(read_text(file), str(file))) for file in files}
    return folder


def _origin(path: Path) -> str:
    """The repository that a checkout's own `.github/workflows` was cloned from, if that is on a server."""
    git = Git(path)
    try:
        if git.run("rev-parse", "--show-prefix").strip() != ".github/workflows/":
            return ""
    except ServiceError:
        return ""
    return git.origin_repository()
