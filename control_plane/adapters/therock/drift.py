"""Finds where a pack has fallen behind a TheRock checkout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from control_plane.adapters.therock import build_files
from control_plane.adapters.therock.build_drift import BuildDrift
from control_plane.adapters.therock.subprojects import GRAPH_FILE, Needs, lacking_edges, read_needs, subprojects
from control_plane.adapters.therock.topology import FILE, Topology
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.model.values import as_list
from control_plane.planning.planner import Planner


def find_pack_drift(program: Program, root: Path, topology: Topology) -> dict[str, list[str]]:
    """Return the disagreements, by the file that shows them."""
    planner = Planner(_without_default_caller(program))
    found = {FILE: list(_topology_drift(planner, topology))}
    if not subprojects(program.components):
        return found
    needs = read_needs(root)
    if needs is not None:
        found[GRAPH_FILE] = list(_graph_drift(program.components, needs))
    tests = build_files.test_components(root)
    if tests and "tests" in program.catalogs:
        found[build_files.TESTS_FILE] = list(_test_drift(program.catalogs["tests"], tests))
    return found | BuildDrift(planner, root, topology).find()


def _without_default_caller(program: Program) -> Program:
    """Return a pack that takes the checkout's paths for TheRock's own, even if it names a caller by default."""
    inputs = dict(program.inputs)
    for name, setting in program.inputs.items():
        if setting.type is SettingType.CALLER:
            inputs[name] = replace(setting, default="")
    return replace(program, inputs=inputs)


def _topology_drift(planner: Planner, topology: Topology) -> Iterator[str]:
    in_pack = planner.program.stages.entries
    for name in in_pack:
        if name not in topology.stages:
            yield f"the pack has the stage {name}, which is gone"
    for name in topology.stages:
        if name in in_pack:
            yield from _stage_drift(planner, topology, name)
        else:
            yield f"the pack lacks the stage {name}"
    topology_order = [name for name in topology.stages if name in in_pack]
    pack_order = [name for name in in_pack if name in topology.stages]
    if topology_order != pack_order:
        yield f"the stages should be in the order {', '.join(topology_order)}"


def _stage_drift(planner: Planner, topology: Topology, name: str) -> Iterator[str]:
    program = planner.program
    stage = topology.stages[name]
    if program.stages.value(name, "per_target") != stage.per_target:
        yield f"the stage {name} should have per_target = {str(stage.per_target).lower()}"

    needs_in_pack = as_list(program.stages.value(name, "needs"))
    for need in stage.needs:
        if need not in needs_in_pack:
            yield f"the stage {name} should need {need}"

    made = [artifact.name for artifact in topology.artifacts[name]]
    files_in_pack = program.reuse.files.get(name, ()) if program.reuse else ()
    for file in files_in_pack:
        if file not in made:
            yield f"the stage {name} does not make {file}, which is in its files"

    # A stage clones a set whole, and may use only part of it.
    for paths in dict.fromkeys(map(tuple, topology.source_sets[name])):
        if name not in planner.stale_after(Facts(event="push"), paths):
            yield f"the stage {name} is built from {' or '.join(paths)}, and the pack does not say that this affects it"


def _graph_drift(components: Catalog, graph: Needs) -> Iterator[str]:
    in_pack = subprojects(components)
    for name in graph:
        if name not in components.entries:
            yield f"the pack lacks the subproject {name}"
    for name in in_pack:
        if name not in graph:
            yield f"the pack has the subproject {name}, which is gone"
    for name, lacking in lacking_edges(components, graph).items():
        yield f"the subproject {name} should need {', '.join(lacking)}"
    in_both = [name for name in in_pack if name in graph]
    for name in in_both:
        needs_in_pack = as_list(components.value(name, "needs"))
        stale = [need for need in needs_in_pack if need in in_both and need not in graph[name]]
        if stale:
            yield f"the pack says that {name} needs {', '.join(stale)}, and the graph does not"


def _test_drift(in_pack: Catalog, in_script: list[str]) -> Iterator[str]:
    for name in in_script:
        if name not in in_pack.entries:
            yield f"the pack lacks the test {name}"
    for name in in_pack.entries:
        if name not in in_script and not in_pack.value(name, "stands_for"):
            yield f"the pack has the test {name}, which this script does not run"
