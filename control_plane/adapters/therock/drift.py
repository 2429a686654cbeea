"""Finds where a pack has fallen behind a TheRock checkout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import dirname, join, normpath

from control_plane.adapters.therock import build_files
from control_plane.adapters.therock.subprojects import GRAPH_FILE, Needs, lacking_edges, read_needs, subprojects
from control_plane.adapters.therock.topology import FILE, Topology
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.phases import Impact
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.planning.paths.matching import PatternList
from control_plane.planning.planner import Planner

_SETUP_WORKFLOW = "setup_multi_arch.yml"  # It runs before the stages, as the entry workflows' own steps do.


def find_drift(program: Program, root: Path, topology: Topology) -> dict[str, list[str]]:
    """The differences, by the file that shows them."""
    # The checkout's paths are TheRock's own, even for a pack that names a caller by default.
    calls = {name: replace(own, default="") for name, own in program.inputs.items() if own.type == "caller"}
    planner = Planner(replace(program, inputs={**program.inputs, **calls}))
    found = {FILE: _topology_drift(planner, topology)}
    if not subprojects(program.components):
        return found
    if (needs := read_needs(root)) is not None:
        found[GRAPH_FILE] = list(_graph_drift(program.components, needs))
    if (tests := build_files.test_components(root)) and "tests" in program.catalogs:
        known = program.catalogs["tests"].records
        found[build_files.TESTS_FILE] = [f"the pack lacks the test {name}" for name in tests if name not in known]
        for name in known:
            if name not in tests and not program.catalogs["tests"].value(name, "stands_for"):
                found[build_files.TESTS_FILE].append(f"the pack has the test {name}, which this script does not run")
    for file, message in _BuildDrift(planner, root, topology).find():
        found.setdefault(file, []).append(message)
    return found


def _topology_drift(planner: Planner, topology: Topology) -> list[str]:
    program, stages = planner.program, planner.program.stages
    found = [f"the pack has the stage {name}, which is gone" for name in stages.records if name not in topology.stages]
    for name, stage in topology.stages.items():
        if name not in stages.records:
            found.append(f"the pack lacks the stage {name}")
            continue
        if stages.value(name, "per_target") != stage.per_target:
            found.append(f"the stage {name} should have per_target = {str(stage.per_target).lower()}")
        needs = as_list(stages.value(name, "needs"))
        found += [f"the stage {name} should need {need}" for need in stage.needs if need not in needs]
        made = [artifact.name for artifact in topology.artifacts[name]]
        named = program.reuse.files.get(name, ()) if program.reuse else ()
        found += [f"the stage {name} does not make {file}, which is in its files" for file in named if file not in made]
        # A stage clones a set whole, and may use only part of it.
        for paths in dict.fromkeys(map(tuple, topology.source_sets[name])):
            if name not in planner.stale_after(Facts(event="push"), paths):
                source = " or ".join(paths)
                found.append(f"the stage {name} is built from {source}, and the pack does not say that this affects it")
    shared = [name for name in topology.stages if name in stages.records]
    if shared != [name for name in stages.records if name in topology.stages]:
        found.append(f"the stages should be in the order {', '.join(shared)}")
    return found


def _graph_drift(components: Catalog, needs: Needs) -> Iterator[str]:
    known = subprojects(components)
    yield from (f"the pack lacks the subproject {name}" for name in needs if name not in components.records)
    yield from (f"the pack has the subproject {name}, which is gone" for name in known if name not in needs)
    for name, lacking in lacking_edges(components, needs).items():
        yield f"the subproject {name} should need {', '.join(lacking)}"
    for name in (name for name in known if name in needs):
        listed = as_list(components.value(name, "needs"))
        if stale := [need for need in listed if need in known and need in needs and need not in needs[name]]:
            yield f"the pack says that {name} needs {', '.join(stale)}, and the graph does not"


class _BuildDrift:
    """Holds the pack's paths against what the CMake files and the build workflows say."""

    def __init__(self, planner: Planner, root: Path, topology: Topology) -> None:
        self._planner, self._program, self._root = planner, planner.program, root
        self._components = planner.program.components
        self._consumers = self._components.graph(["needs"]).reversed()
        self._stage_of = {made.name: stage for stage, own in topology.artifacts.items() for made in own}
        self._impacts: dict[str, Impact] = {}

    def find(self) -> Iterator[tuple[str, str]]:
        paths = self._program.paths
        for file in build_files.cmake_files(self._root, paths.submodules):
            if self._impact(file).affected:  # Otherwise it is ignored.
                code = build_files.code_of(self._root, file)
                messages = (*self._declared(file, code), *self._provided(file, code), *self._named(file))
                yield from ((file, message) for message in dict.fromkeys(messages))
        for name in sorted({*paths.known_workflows} - {*paths.entry_workflows, _SETUP_WORKFLOW}):
            yield from ((WORKFLOW_FOLDER + name, message) for message in self._named(WORKFLOW_FOLDER + name))

    def _impact(self, path: str) -> Impact:
        if path not in self._impacts:
            self._impacts[path] = self._planner.evaluate(Facts(event="push", changed_paths=[path])).impact
        return self._impacts[path]

    def _declared(self, file: str, code: str) -> Iterator[str]:
        declared = list(build_files.declarations(code))
        for name in (*(each.subproject for each in declared), *filter(None, [build_files.hooked_subproject(file)])):
            if name not in self._components.records:
                yield f"the pack lacks the subproject {name}"
            elif name not in self._impact(file).affected:
                yield f"it configures {name}, and the pack does not say that it affects that subproject"
        for declaration in declared:
            name, source = declaration.subproject, declaration.source
            if source and name in self._components.records and not self._owns(name, f"{source}/CMakeLists.txt"):
                yield f"the subproject {name} is built from {source}, which is not in its paths"

    def _owns(self, name: str, path: str) -> bool:
        owners = (owner for owner in self._program.paths.owners if owner.name == name)
        return any(PatternList(owner.patterns).select([path]) for owner in owners)

    def _provided(self, file: str, code: str) -> Iterator[str]:
        for provision in build_files.provisions(code):
            artifact, descriptor, members = provision.artifact, provision.descriptor, provision.subprojects
            if not (stage := self._stage_of.get(artifact)):
                continue
            if descriptor and stage not in self._impact(path := normpath(join(dirname(file), descriptor))).stages:
                yield f"{path} describes an artifact of {stage}, and the pack does not say that it affects that stage"
            for name in (name for name in members if name in self._components.records):
                built_in = (self._components.value(each, "stage") for each in self._consumers.closure([name]))
                if not any(stage in as_list(stages) for stages in built_in):
                    yield f"the subproject {name} is part of {artifact}, so its stage should be {stage}"

    def _named(self, file: str) -> Iterator[str]:
        """What a file names, or runs through its scripts, must rebuild every stage that the file itself does."""
        stages = self._impact(file).stages
        # A folder's CMake file names the descriptors of all its subprojects, each of which matters to one of them.
        own_folder = f"{dirname(file)}/"
        pending, seen = [file] if stages else [], {file}
        while pending:
            for path in build_files.named_files(self._root, by := pending.pop()):
                if path in seen or path.startswith(own_folder):
                    continue
                seen.add(path)
                pending += [path] * path.endswith((".py", "/action.yml"))
                impact = self._impact(path)
                if missed := [stage for stage in stages if stage not in impact.stages]:
                    how = "it names" if by == file else f"through {by}, it uses"
                    fate = f"belongs to {', '.join(impact.changed)}" if impact.changed else "is ignored"
                    yield f"{how} {path}, which {fate} and so does not rebuild {missed[0]}"
