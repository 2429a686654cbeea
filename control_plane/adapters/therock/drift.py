"""Finds the files that TheRock's build uses, and that the pack ignores or gives to a component which rebuilds less."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

from control_plane.adapters.therock import build_files
from control_plane.discover.therock import topology
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.phases import Impact
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.planning.planner import Planner

_SETUP_WORKFLOW = "setup_multi_arch.yml"  # It runs before the stages, as the entry workflows' own steps do.


def find_pack_drift(program: Program, root: Path) -> dict[str, list[str]]:
    """Return the disagreements, by the file that shows them."""
    if not (root / topology.SOURCE).is_file():
        return {}
    return {topology.SOURCE: []} | _BuildDrift(Planner(_without_default_caller(program)), root).find()


def _without_default_caller(program: Program) -> Program:
    """Return a pack that takes the checkout's paths for TheRock's own, even if it names a caller by default."""
    inputs = dict(program.inputs)
    for name, setting in program.inputs.items():
        if setting.type is SettingType.CALLER:
            inputs[name] = replace(setting, default="")
    return replace(program, inputs=inputs)


class _BuildDrift:
    def __init__(self, planner: Planner, root: Path) -> None:
        self._planner = planner
        self._root = root
        self._paths = planner.program.paths
        self._impacts: dict[str, Impact] = {}

    def find(self) -> dict[str, list[str]]:
        found = {}
        for file in build_files.cmake_files(self._root, self._paths.submodules):
            found[file] = list(self._in_uses(file))
        build_workflows = set(self._paths.known_workflows) - {*self._paths.entry_workflows, _SETUP_WORKFLOW}
        for name in sorted(build_workflows):
            file = WORKFLOW_FOLDER + name
            found[file] = list(self._in_uses(file))
        return {file: messages for file, messages in found.items() if messages}

    def _impact(self, path: str) -> Impact:
        """Return what the pack says that a change to one path affects."""
        if path not in self._impacts:
            self._impacts[path] = self._planner.evaluate(Facts(event="push", changed_paths=[path])).impact
        return self._impacts[path]

    def _in_uses(self, file: str) -> Iterator[str]:
        """Check that what a file names, or runs through its scripts, rebuilds every stage that the file itself does."""
        stages = self._impact(file).stages
        if not stages:
            return
        for path, user in self._used_files(file).items():
            impact = self._impact(path)
            missed = [stage for stage in stages if stage not in impact.stages]
            if missed:
                how = "it names" if user == file else f"through {user}, it uses"
                fate = f"belongs to {', '.join(impact.changed)}" if impact.changed else "is ignored"
                yield f"{how} {path}, which {fate} and so does not rebuild {missed[0]}"

    def _used_files(self, file: str) -> dict[str, str]:
        """Return what a file uses, directly or through scripts and actions, each with the file that names it."""
        # A folder's CMake file names the descriptors of all its subprojects, each of which matters to one of them.
        own_folder = f"{dirname(file)}/"
        users = {}
        pending = [file]
        while pending:
            user = pending.pop()
            for path in build_files.named_files(self._root, user):
                if path == file or path in users or path.startswith(own_folder):
                    continue
                users[path] = user
                if path.endswith((".py", "/action.yml")):
                    pending.append(path)
        return users
