"""Reads the consumer graph, in which CMake has written down which subprojects are built from which."""

from dataclasses import replace

from pydantic import ConfigDict, RootModel

from control_plane.discover.files import Files, Shape
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.components import HAS_COMPUTED_NEEDS
from control_plane.discover.therock.stage_order import StageOrder
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.catalog import COMPONENTS, STAGES, CatalogEntry
from control_plane.model.values import as_list

SOURCE = "test_tools/therock_consumer_graph.json"
GRAPH = "consumer_graph"


class _Subproject(Shape):
    consumers: list[str]


class _Graph(RootModel[dict[str, _Subproject]]):
    model_config = ConfigDict(defer_build=True)


def read(files: Files, known: Catalogs) -> Found:
    """Return each subproject with those that it needs."""
    graph = parse(_Graph, files.json(SOURCE), SOURCE).root
    if not graph:
        raise InputError(f"{SOURCE}: it lists no subproject")
    needs: dict[str, list[str]] = {name.lower(): [] for name in graph}
    for name, subproject in graph.items():
        for consumer in subproject.consumers:
            needs.setdefault(consumer.lower(), []).append(name.lower())
    entries = {name: CatalogEntry(values={"needs": tuple(needed)}, platforms=()) for name, needed in needs.items()}
    doubts = []
    for name in entries:
        if name not in known[COMPONENTS]:
            doubts.append(f"{SOURCE}: it lists the subproject {clip(name, 80)}, whose declaration was not found")
    return Found(catalogs={GRAPH: entries}, doubts=doubts)


def join(known: Catalogs) -> Found:
    """Return the subprojects with the graph's edges added. Where it and the CMake files leave a gap, give a doubt."""
    graph = known[GRAPH]
    components = known[COMPONENTS]
    doubts = []
    for name, entry in components.items():
        if entry.values.get(HAS_COMPUTED_NEEDS) and name not in graph:
            doubts.append(f"{entry.at.file}: what {name} needs is computed, and {SOURCE} does not list it")
    stages_of = {name: as_list(entry.values.get("stage", ())) for name, entry in components.items()}
    described = set().union(*stages_of.values())
    for name, stage in known[STAGES].items():
        if name not in described:
            doubts.append(f"{stage.at.file}: no subproject of its stage {name} was found")

    order = StageOrder(known[STAGES])
    entries = {}
    for name in graph.keys() & components.keys():
        needs = list(as_list(components[name].values.get("needs", ())))
        for need in as_list(graph[name].values["needs"]):
            if need in components and need not in needs and order.allows_edge(stages_of[name], stages_of[need]):
                needs.append(need)
        entries[name] = replace(components[name], values={**components[name].values, "needs": tuple(needs)})
    return Found(catalogs={COMPONENTS: entries}, doubts=doubts)
