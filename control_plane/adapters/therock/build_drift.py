"""Finds where a pack's paths disagree with what TheRock's CMake files and build workflows say."""

from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname, join, normpath

from control_plane.adapters.therock import build_files
from control_plane.adapters.therock.topology import Topology
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.phases import Impact
from control_plane.model.values import as_list
from control_plane.planning.paths.matching import PatternList
from control_plane.planning.planner import Planner

_SETUP_WORKFLOW = "setup_multi_arch.yml"  # It runs before the stages, as the entry workflows' own steps do.


class BuildDrift:
    def __init__(self, planner: Planner, root: Path, topology: Topology) -> None:
        self._planner = planner
        self._root = root
        self._paths = planner.program.paths
        self._components = planner.program.components
        self._consumers = self._components.graph(["needs"]).reversed()
        self._impacts: dict[str, Impact] = {}
        self._stage_of_artifact: dict[str, str] = {}
        for stage, artifacts in topology.artifacts.items():
            for artifact in artifacts:
                self._stage_of_artifact[artifact.name] = stage

    def find(self) -> dict[str, list[str]]:
        """Return the disagreements, by the file that shows them."""
        found = {}
        for file in build_files.cmake_files(self._root, self._paths.submodules):
            is_ignored = not self._impact(file).affected
            if is_ignored:
                continue
            code = build_files.code_of(self._root, file)
            messages = [*self._in_declarations(file, code), *self._in_provisions(file, code), *self._in_uses(file)]
            found[file] = list(dict.fromkeys(messages))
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

    def _in_declarations(self, file: str, code: str) -> Iterator[str]:
        """Check that a file affects each subproject that it configures, and that each owns its sources."""
        declarations = list(build_files.declarations(code))
        configured = [declaration.subproject for declaration in declarations]
        hooked = build_files.hooked_subproject(file)
        if hooked:
            configured.append(hooked)
        for name in configured:
            if name not in self._components.entries:
                yield f"the pack lacks the subproject {name}"
            elif name not in self._impact(file).affected:
                yield f"it configures {name}, and the pack does not say that it affects that subproject"
        for declaration in declarations:
            name = declaration.subproject
            source = declaration.source
            if source and name in self._components.entries and not self._owns(name, f"{source}/CMakeLists.txt"):
                yield f"the subproject {name} is built from {source}, which is not in its paths"

    def _owns(self, component: str, path: str) -> bool:
        owners = [owner for owner in self._paths.owners if owner.name == component]
        return any(PatternList(owner.patterns).select([path]) for owner in owners)

    def _in_provisions(self, file: str, code: str) -> Iterator[str]:
        """Check that an artifact's descriptor and subprojects affect the stage that makes it."""
        for provision in build_files.provisions(code):
            stage = self._stage_of_artifact.get(provision.artifact)
            if not stage:
                continue
            path = normpath(join(dirname(file), provision.descriptor))
            if provision.descriptor and stage not in self._impact(path).stages:
                yield f"{path} describes an artifact of {stage}, and the pack does not say that it affects that stage"
            for name in provision.subprojects:
                if name in self._components.entries and not self._reaches(name, stage):
                    yield f"the subproject {name} is part of {provision.artifact}, so its stage should be {stage}"

    def _reaches(self, component: str, stage: str) -> bool:
        """Tell whether a stage builds a component, or one that is built from it."""
        consumers = self._consumers.closure([component])
        return any(stage in as_list(self._components.value(name, "stage")) for name in consumers)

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
