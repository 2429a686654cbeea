"""Plans the runs that a bump's pull request will start, with no clone of the repository."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from control_plane.clients.git import enclosing_repository
from control_plane.errors import InputError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.pack_paths import pack_paths
from control_plane.gather.checkout.started import Workflows
from control_plane.maintenance.bump.repository import Repository
from control_plane.model.facts import PULL_REQUEST_EVENTS, Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import read_settings, request_of


class BumpPlanner:
    """Plans beside a copy of the few files that planning reads. Each is fetched once for all bumps."""

    def __init__(self, program: Program, inputs: Mapping[str, str]) -> None:
        self.program = program
        self._planner = Planner(program)
        self._files: dict[tuple[str, str], bytes | None] = {}  # By commit and path. None if there is no such file.
        self._pack_repository = (enclosing_repository(Path()) or Path()).resolve()
        facts = Facts(event="pull_request").changing("--input", inputs=inputs)
        read_settings(program, request_of(program, facts))  # Refuses a bad input before anything is written.
        self._inputs = facts.inputs

    def runs(self, home: Repository, commit: str, facts: Facts) -> list[Evaluation]:
        """Plan each workflow that the pull request starts, as it would be on top of `commit`."""
        # The pack may lie in the very submodule that moves.
        own_paths = pack_paths(self.program.origin, self._pack_repository)
        facts = facts.changing(inputs=self._inputs, pack_paths=own_paths)
        with tempfile.TemporaryDirectory() as folder:
            self._copy_files(home, commit, Path(folder))
            checkout = Checkout(self.program, Path(folder))
            try:
                return [self._planner.evaluate(checkout.complete(run)) for run in self._started(Path(folder), facts)]
            except InputError as error:
                raise InputError(str(error).replace(folder + os.sep, "")) from None

    def _started(self, root: Path, facts: Facts) -> list[Facts]:
        """Return the facts of each run that the pull request starts."""
        workflows = Workflows(self.program, root, pack_root=self._pack_repository)
        if not workflows.are_known:
            return [facts]
        runs: dict[str, Facts] = {}
        for event in PULL_REQUEST_EVENTS:
            run = facts.changing(event=event)
            for name in workflows.started(run):
                # Here the branch and the paths are no guess, so a workflow that filters them out does not start.
                if workflows.take(name, run):
                    runs.setdefault(name, run.changing(workflow=name))
        return list(runs.values())

    def _copy_files(self, home: Repository, commit: str, folder: Path) -> None:
        for path in self._files_read(home, commit):
            if (commit, path) not in self._files:
                self._files[commit, path] = home.find_file(path, commit)
            content = self._files[commit, path]
            if content is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)

    def _files_read(self, home: Repository, commit: str) -> list[str]:
        """List the repository's files that planning reads."""
        workflows = list(self.program.workflows)
        if not workflows:  # Any of the repository's workflows may then plan with the pack.
            listed = home.folder(WORKFLOW_FOLDER.rstrip("/"), commit)
            workflows = [name for name in listed if name.endswith((".yml", ".yaml"))]
        named = [WORKFLOW_FOLDER + name for name in workflows]
        named += [value.file for value in self.program.checkout.values()]
        paths = {PurePosixPath(name) for name in named}
        return sorted(str(path) for path in paths if not path.is_absolute() and ".." not in path.parts)
