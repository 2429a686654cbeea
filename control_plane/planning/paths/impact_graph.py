"""Builds the graph whose edges lead from a component, a stage or a job group to what a change in it affects."""

from itertools import product

from control_plane.model.catalog import Catalog
from control_plane.model.discovery import DEV, Part
from control_plane.model.graph import Graph
from control_plane.model.nodes import EVERYTHING, STAGE_KINDS, Node, NodeKind
from control_plane.model.program import Program


def impact_graphs(program: Program, components: Catalog, stages: Catalog) -> dict[str, Graph[Node]]:
    """Return the graph of each platform."""
    return {platform: _GraphBuilder(program, components, stages, platform).build() for platform in program.platforms}


def nodes_of_component(program: Program, name: str) -> list[Node]:
    """Return the node of a whole component, and then those of its parts."""
    parts = ("", *program.discovery.parts.get(name, ()))
    return [Node(NodeKind.COMPONENT, name, part) for part in parts]


def node_of_part(part: Part) -> Node:
    """Return the node through which a change reaches a part."""
    return Node(NodeKind.COMPONENT, part.component, part.name)


class _GraphBuilder:
    """Collects the edges of one platform."""

    def __init__(self, program: Program, components: Catalog, stages: Catalog, platform: str) -> None:
        self._program = program
        self._components = components
        self._stages = stages
        self._platform = platform
        self._component_needs = components.graph(["needs"], platform)
        self._stage_needs = stages.graph(["needs"])
        self._stages_here = stages.on(platform)
        self._builders = [group for group, job in program.jobs.items() if job.stage]
        self._edges: dict[Node, list[Node]] = {}

    def build(self) -> Graph[Node]:
        """Return the platform's graph."""
        self._link_components()
        self._link_parts()
        self._link_extras_to_written_needs()
        self._link_components_to_their_work()
        self._link_stages()
        self._link_job_groups()
        self._link_stages_that_components_leave_unlinked()
        for group in self._program.jobs:
            self._link(EVERYTHING, Node(NodeKind.JOB, group))
        for stage in self._stages_here:
            self._link(EVERYTHING, Node(NodeKind.STAGE, stage))
        return Graph(self._edges)

    def _link(self, start: Node, end: Node) -> None:
        if end.kind in STAGE_KINDS and end.name not in self._stages_here:
            return
        self._edges.setdefault(start, []).append(end)

    def _link_components(self) -> None:
        for name, needs in self._component_needs.edges.items():
            component = Node(NodeKind.COMPONENT, name)
            for need in needs:
                self._link(Node(NodeKind.COMPONENT, need), component)
            if name not in self._program.components.entries:
                # A fixture names it, and the pack cannot say where it is built.
                self._link(component, EVERYTHING)

    def _link_parts(self) -> None:
        """Add the discovered links that `needs` cannot say, because they start or end at a part of a component."""
        here = self._component_needs.edges
        for name in here:
            whole, *parts = nodes_of_component(self._program, name)
            for part in parts:
                self._link(whole, part)
        for link in self._program.discovery.links:
            if not link.is_between_wholes and link.user.component in here and link.used.component in here:
                self._link(node_of_part(link.used), node_of_part(link.user))

    def _link_extras_to_written_needs(self) -> None:
        """Let a `needs` that the pack writes take every extra of a member, since it cannot ask for one."""
        links = self._program.discovery.links
        found = {(link.user.component, link.used.component) for link in links if link.is_between_wholes}
        for name, needs in self._component_needs.edges.items():
            for need in needs:
                if (name, need) in found:
                    continue
                _whole, *parts = nodes_of_component(self._program, need)
                for part in parts:
                    if part.part != DEV:
                        self._link(part, Node(NodeKind.COMPONENT, name))

    def _link_components_to_their_work(self) -> None:
        for name, ends in self._program.affects.items():
            entry = self._components.entries.get(name)
            if entry and self._platform not in entry.platforms:
                continue
            for component, end in product(nodes_of_component(self._program, name), ends):
                if end.kind is NodeKind.REBUILD and end.name not in self._stages.entries:
                    # A stage that the checkout no longer has was renamed or merged, so its work is somewhere else.
                    self._link(component, EVERYTHING)
                else:
                    self._link(component, end)

    def _link_stages(self) -> None:
        for name, needs in self._stage_needs.edges.items():
            stage = Node(NodeKind.STAGE, name)
            rebuild = Node(NodeKind.REBUILD, name)
            self._link(stage, rebuild)
            for need in needs:
                self._link(Node(NodeKind.STAGE, need), stage)
            for builder in self._builders:
                self._link(Node(NodeKind.JOB, builder), stage)
                self._link(rebuild, Node(NodeKind.RESULT, builder))

    def _link_job_groups(self) -> None:
        for group, producers in self._program.producers().edges.items():
            job = Node(NodeKind.JOB, group)
            result = Node(NodeKind.RESULT, group)
            self._link(job, result)
            for producer in producers:
                if group in self._builders and producer in self._builders:
                    # The stages' own edges say which of them must be built.
                    self._link(Node(NodeKind.RESULT, producer), result)
                else:
                    self._link(Node(NodeKind.RESULT, producer), job)

    def _link_stages_that_components_leave_unlinked(self) -> None:
        """Lead from a rebuilt stage to each that needs it, unless their components say which part of it is needed."""
        members: dict[str, set[str]] = {}
        for name in self._component_needs.edges:
            for end in self._program.affects.get(name, ()):
                if end.kind is NodeKind.REBUILD:
                    members.setdefault(end.name, set()).add(name)

        for stage, needs in self._stage_needs.edges.items():
            built_from = self._component_needs.closure(members.get(stage, ()))
            for need in self._stage_needs.closure(needs):
                if members.get(need, set()).isdisjoint(built_from):
                    self._link(Node(NodeKind.REBUILD, need), Node(NodeKind.STAGE, stage))
