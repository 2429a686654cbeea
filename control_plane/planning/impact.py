"""The phase that follows a change through components, stages and job groups. In doubt, it reaches all of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from control_plane.model import reasons
from control_plane.model.catalog import COMPONENTS, STAGES
from control_plane.model.graph import Closure, Graph
from control_plane.model.nodes import EVERYTHING, STAGE_KINDS, Node, NodeKind
from control_plane.model.phases import Change, Impact, PlatformsByName, Settings
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because, path_changed
from control_plane.planning.paths.impact_graph import node_of_part


@dataclass(frozen=True, kw_only=True)
class Starts:
    """The nodes that the changed paths touch themselves. Other paths that touch the same nodes give equal starts."""

    nodes: tuple[Node, ...]
    all_changed: bool  # The change is unknown, or it alters the run's own workflow, its pack or all members.
    reasons: Mapping[Node, Reason] = field(compare=False)  # Each names a path.


def starts_of(program: Program, settings: Settings, change: Change) -> Starts:
    """Return the nodes from which a change is followed."""
    starts: dict[Node, Reason] = {}
    if not change.known:
        starts[EVERYTHING] = because(reasons.PATHS_UNKNOWN)
    elif change.control:
        starts[EVERYTHING] = path_changed(reasons.CONTROL_CHANGED, change.control)
    elif change.all_members:
        starts[EVERYTHING] = because(reasons.ALL_MEMBERS, change.all_members)
    elif change.unowned:
        starts[EVERYTHING] = path_changed(reasons.UNOWNED, change.unowned[0])

    for component in sorted(change.touched, key=change.touched.__getitem__):
        starts[Node(NodeKind.COMPONENT, component)] = path_changed(reasons.CHANGED, change.touched[component])
    for member in change.members:
        reason = because(reasons.MEMBER_CHANGED, member.component, member.why, member.file)
        part = program.discovery.known_part(member.component, member.part)
        starts.setdefault(node_of_part(part), reason)
    for group, path in change.used.items():
        starts[Node(NodeKind.JOB, group)] = path_changed(reasons.CHANGED, path)
    for stage, path in change.sources.items():
        starts[Node(kind_of_changed_stage(program), stage)] = path_changed(reasons.CHANGED, path)

    if change.relevant:
        for stage in settings.catalogs[STAGES].entries:
            if stage not in program.stages.entries:
                starts.setdefault(Node(NodeKind.STAGE, stage), path_changed(reasons.UNKNOWN_STAGE, change.relevant))
    return Starts(nodes=tuple(starts), all_changed=change.changes_everything, reasons=starts)


def kind_of_changed_stage(program: Program) -> NodeKind:
    """Return REBUILD if components say which stage builds them, since they then also say what else it affects."""
    for ends in program.affects.values():
        if any(end.kind is NodeKind.REBUILD for end in ends):
            return NodeKind.REBUILD
    return NodeKind.STAGE


def impact(settings: Settings, graphs: Mapping[str, Graph[Node]], starts: Starts) -> Impact:
    """Follow the starts through each platform's graph."""
    reached = {}
    for platform, graph in graphs.items():
        present = [node for node in starts.nodes if _exists_on(platform, node, settings)]
        reached[platform] = graph.closure(present)

    components = settings.catalogs[COMPONENTS].entries
    touched = {node.name for node in starts.nodes if node.kind is NodeKind.COMPONENT}
    affected = _platforms_by_name(reached, NodeKind.COMPONENT)
    all_affected = any(EVERYTHING in nodes for nodes in reached.values())
    return Impact(
        reached=reached,
        changed=tuple(name for name in components if starts.all_changed or name in touched),
        affected=tuple(name for name in components if all_affected or name in affected),
        stages=_platforms_by_name(reached, NodeKind.REBUILD),
        jobs=_platforms_by_name(reached, NodeKind.RESULT),
    )


def _exists_on(platform: str, node: Node, settings: Settings) -> bool:
    catalog = COMPONENTS if node.kind is NodeKind.COMPONENT else STAGES
    entry = settings.catalogs[catalog].entries.get(node.name)
    return entry is None or platform in entry.platforms


def _platforms_by_name(reached: Mapping[str, Closure[Node]], kind: NodeKind) -> PlatformsByName:
    """Return the name of each reached node of one kind, with the platforms on which it is reached."""
    found = PlatformsByName()
    for platform, nodes in reached.items():
        for node in nodes:
            if node.kind is kind:
                found[node.name] = (*found.get(node.name, ()), platform)
    return found


def chain_to(found: Impact, node: Node) -> list[Node]:
    """Return the shortest way from a changed path to the node on any platform, or no nodes if there is none."""
    chains = []
    for reached in found.reached.values():
        if node in reached:
            chains.append(reached.path_to(node))
        elif node.kind is NodeKind.COMPONENT:
            parts = [other for other in reached if other.part and other.name == node.name]
            chains += map(reached.path_to, parts)
    return min(chains, key=len, default=[])


def why_rebuilt(found: Impact, starts: Mapping[Node, Reason], stage: str) -> Reason:
    """Say why the change makes a stage be built again."""
    if EVERYTHING in starts:
        return starts[EVERYTHING]
    chain = chain_to(found, Node(NodeKind.REBUILD, stage))
    reason = starts[chain[0]]

    passed = [node.name for node in chain[1:] if node.kind in (NodeKind.COMPONENT, NodeKind.JOB)]
    if passed:
        reason = because(reasons.THROUGH, reason, passed[-1])
    needed = [node.name for node in chain if node.kind in STAGE_KINDS and node.name != stage]
    if needed:
        reason = because(reasons.NEEDS_AFFECTED, needed[-1], reason)
    return reason
