"""Reads the folders under check, and finds which workflow calls which."""

import re
from collections.abc import Sequence
from pathlib import Path

from control_plane.actions.workflow_file import called_file, scalar
from control_plane.checks.workflows.follow.workflow import CallingJob, Folder, Workflow
from control_plane.clients.git import Git
from control_plane.errors import InputError, ServiceError
from control_plane.gather.checkout.workflows import read_yaml

_NAMED_FOLDER = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)=(?P<path>.+)")


class Library:
    """Every folder given to `--workflows`."""

    def __init__(self, options: Sequence[str], pack_repository: str) -> None:
        self._pack_repository = pack_repository
        by_path = {folder.path.resolve(): folder for folder in map(_read_folder, options)}
        self.folders = list(by_path.values())
        self.workflows: list[Workflow] = []
        for folder in self.folders:
            self.workflows += folder.workflows.values()

        for workflow in self.workflows:
            for job in workflow.jobs:
                callee = self.callee(workflow, job)
                if callee:
                    callee.callers.append(CallingJob(workflow=workflow, job=job))

    def callee(self, workflow: Workflow, job: str) -> Workflow | None:
        """Return the workflow that a job calls, if that is under check."""
        folder = self.called_folder(workflow, job)
        if folder is None:
            return None
        file = called_file(scalar(workflow.jobs[job], "uses"))
        return folder.workflows.get(file)

    def called_folder(self, workflow: Workflow, job: str) -> Folder | None:
        """Return where the workflow that a job calls should be, or None if that is no folder under check."""
        uses = scalar(workflow.jobs[job], "uses").strip()
        if uses.startswith(("./", "$/")):
            return workflow.folder
        file = called_file(uses)
        if not file:
            return None
        repository = uses.partition("/.github/")[0]
        folder = self.folder_of(repository, file, workflow.folder)
        if folder is workflow.folder:
            return None  # A repository that calls itself by name means another commit than the one at hand.
        return folder

    def folder_of(self, repository: str, file: str, asking: Folder) -> Folder | None:
        """Return the folder of a repository, in which a workflow of the folder `asking` expects a file."""
        for folder in self.folders:
            if folder.repository.lower() == repository.lower():
                return folder
        for folder in self.folders:
            if folder.is_of(repository):
                return folder

        # A folder of no known repository is chosen if it has the file, or else taken for the pack's own repository.
        unnamed = [folder for folder in self.folders if not folder.repository and folder is not asking]
        candidates = [folder for folder in unnamed if file in folder.workflows]
        is_packs_repository = repository.lower() == self._pack_repository.lower()
        if not candidates and is_packs_repository and file not in asking.workflows:
            candidates = unnamed
        if len(candidates) != 1:
            return None
        return candidates[0]


def _read_folder(option: str) -> Folder:
    """Read the folder that an option names, as DIR or as OWNER/REPO=DIR."""
    path = Path(option)
    repository = ""
    named = _NAMED_FOLDER.fullmatch(option)
    if named and not path.is_dir():
        path = Path(named["path"])
        repository = named["repository"]

    files = sorted(file for file in path.glob("*") if file.suffix.lower() in (".yml", ".yaml"))
    if not files:
        raise InputError(f"--workflows: {path} holds no workflow; give a folder such as .github/workflows")
    folder = Folder(path=path, repository=repository or _origin(path))
    for file in files:
        folder.workflows[file.name] = Workflow(path=file, folder=folder, root=read_yaml(file))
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
