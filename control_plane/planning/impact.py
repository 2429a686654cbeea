"""The phase that follows a change through components, stages and job groups. In doubt, it reaches all of them."""

from collections.abc import Iterator, Mapping

from control_plane.model import reasons
from control_plane.model.catalog import COMPONENTS, STAGES, Catalog
from control_plane.model.graph import Closure, Graph
from control_plane.model.phases import COMPONENT, JOB, REBUILD, RESULT, STAGE, Change, Impact, Node, Settings
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because, path_changed

EVERYTHING: Node = ("everything", "")


def impact_graphs(program: Program, settings: Settings) -> dict[str, Graph[Node]]:
    """For each platform, a graph whose edges lead from a thing to what a change in it affects."""
    graphs = {}
    for platform in program.platforms:
        edges: dict[Node, list[Node]] = {}
        stages = settings.catalogs[STAGES].on(platform)
        pairs = [
            *_component_edges(program, settings, platform),
            *_build_edges(program, settings, platform),
            *_unrefined_edges(program, settings, platform),
        ]
        for start, end in pairs:
            if end[0] not in (STAGE, REBUILD) or end[1] in stages:
                edges.setdefault(start, []).append(end)
        edges[EVERYTHING] = [(JOB, group) for group in program.jobs] + [(STAGE, stage) for stage in stages]
        graphs[platform] = Graph(edges)
    return graphs


def _component_edges(program: Program, settings: Settings, platform: str) -> Iterator[tuple[Node, Node]]:
    components = settings.catalogs[COMPONENTS]
    for name, needs in components.graph(["needs"], platform).edges.items():
        yield from (((COMPONENT, need), (COMPONENT, name)) for need in needs)
        if name not in program.components.records:  # The checkout has it, and the pack cannot say where it is built.
            yield (COMPONENT, name), EVERYTHING
    for name, ends in program.affects.items():
        if name not in components.records or platform in components.records[name].platforms:
            for kind, end in ends:
                # A stage that the checkout no longer has was renamed or merged, so its work is somewhere else.
                is_gone = kind == REBUILD and end not in settings.catalogs[STAGES].records
                yield (COMPONENT, name), EVERYTHING if is_gone else (kind, end)


def _build_edges(program: Program, settings: Settings, platform: str) -> Iterator[tuple[Node, Node]]:
    stages = settings.catalogs[STAGES].graph(["needs"]).edges
    builders = [group for group, job in program.jobs.items() if job.stage]
    for stage, needs in stages.items():
        yield (STAGE, stage), (REBUILD, stage)
        yield from (((STAGE, need), (STAGE, stage)) for need in needs)
        for builder in builders:
            yield (JOB, builder), (STAGE, stage)
            yield (REBUILD, stage), (RESULT, builder)
    for group, producers in program.producers().edges.items():
        yield (JOB, group), (RESULT, group)
        for producer in producers:
            stage_by_stage = group in builders and producer in builders
            yield (RESULT, producer), (RESULT if stage_by_stage else JOB, group)


def _unrefined_edges(program: Program, settings: Settings, platform: str) -> Iterator[tuple[Node, Node]]:
    """Lead from a rebuilt stage to each that needs it, unless their components say which part of it is needed."""
    components = settings.catalogs[COMPONENTS].graph(["needs"], platform)
    members: dict[str, set[str]] = {}
    for name in components.edges:
        for kind, stage in program.affects.get(name, ()):
            if kind == REBUILD:
                members.setdefault(stage, set()).add(name)
    stages = settings.catalogs[STAGES].graph(["needs"])
    for stage, needs in stages.edges.items():
        built_from = components.closure(members.get(stage, ()))
        for need in stages.closure(needs):
            if members.get(need, set()).isdisjoint(built_from):
                yield (REBUILD, need), (STAGE, stage)


def starts_of(program: Program, settings: Settings, change: Change) -> dict[Node, Reason]:
    """The nodes that the changed paths touch themselves, each with its path."""
    starts: dict[Node, Reason] = {}
    if not change.known:
        starts[EVERYTHING] = because(reasons.PATHS_UNKNOWN)
    elif change.control:
        starts[EVERYTHING] = path_changed(reasons.CONTROL_CHANGED, change.control)
    elif change.unowned:
        starts[EVERYTHING] = path_changed(reasons.UNOWNED, change.unowned[0])
    for name, path in sorted(change.touched.items(), key=lambda item: item[1]):
        starts[COMPONENT, name] = path_changed(reasons.CHANGED, path)
    for group, path in change.used.items():
        starts[JOB, group] = path_changed(reasons.CHANGED, path)
    # Where components say which stage builds them, they also say what else a rebuilt stage affects.
    kind = (
        REBUILD if change.sources and any(k == REBUILD for ends in program.affects.values() for k, _ in ends) else STAGE
    )
    for stage, path in change.sources.items():
        starts[kind, stage] = path_changed(reasons.CHANGED, path)
    for stage in settings.catalogs[STAGES].records if change.relevant else ():
        if stage not in program.stages.records:
            starts.setdefault((STAGE, stage), path_changed(reasons.UNKNOWN_STAGE, change.relevant))
    return starts


def impact(
    settings: Settings, graphs: Mapping[str, Graph[Node]], starts: tuple[Node, ...], all_changed: bool
) -> Impact:
    """`all_changed` is for a change that is unknown, or that alters the run's own workflow or pack."""
    components, stages = settings.catalogs[COMPONENTS], settings.catalogs[STAGES]
    reached = {
        platform: graph.closure(node for node in starts if _exists(node, platform, components, stages))
        for platform, graph in graphs.items()
    }

    def platforms_by_name(kind: str) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for platform, nodes in reached.items():
            for name in (name for own, name in nodes if own == kind):
                found[name] = (*found.get(name, ()), platform)
        return found

    everything = any(EVERYTHING in nodes for nodes in reached.values())
    touched, affected = {name for kind, name in starts if kind == COMPONENT}, platforms_by_name(COMPONENT)
    return Impact(
        reached=reached,
        changed=tuple(name for name in components.records if all_changed or name in touched),
        affected=tuple(name for name in components.records if everything or name in affected),
        stages=platforms_by_name(REBUILD),
        jobs=platforms_by_name(RESULT),
    )


def _exists(node: Node, platform: str, components: Catalog, stages: Catalog) -> bool:
    record = (components if node[0] == COMPONENT else stages).records.get(node[1])
    return record is None or platform in record.platforms


def chain_to(found: Impact, node: Node) -> list[Node]:
    """The shortest way from a changed path to this node on any platform; empty if the change does not reach it."""
    closures: list[Closure[Node]] = [nodes for nodes in found.reached.values() if node in nodes]
    return min((nodes.path_to(node) for nodes in closures), key=len, default=[])


def cause(found: Impact, starts: Mapping[Node, Reason], node: Node) -> Reason:
    """Why the change affects a node that it reaches."""
    if EVERYTHING in starts:
        return starts[EVERYTHING]
    chain = chain_to(found, node)
    reason = starts[chain[0]]
    if node[0] != REBUILD:
        return reason
    if through := [name for kind, name in chain[1:] if kind in (COMPONENT, JOB)]:
        reason = because(reasons.THROUGH, reason, through[-1])
    needed = [name for kind, name in chain if kind in (STAGE, REBUILD) and name != node[1]]
    return because(reasons.NEEDS_AFFECTED, needed[-1], reason) if needed else reason
