"""Finds the parts of the tree that would affect a row: those in which a change would make the rules run it."""

from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.catalog import COMPONENTS, STAGES
from control_plane.model.file_list import changed_files
from control_plane.model.given import CHANGED_FILES, FROM_PATHS, NO_DOUBT, doubt_slot
from control_plane.model.graph import Graph
from control_plane.model.key_facts import PartKind, TreePart
from control_plane.model.nodes import EVERYTHING, STAGE_KINDS, Node, NodeKind
from control_plane.model.phases import Context, Outline, Row, Settings
from control_plane.model.program import Program
from control_plane.model.states import JobState, SavingMode
from control_plane.model.values import Value, as_list
from control_plane.planning.expand import expand
from control_plane.planning.impact import kind_of_changed_stage
from control_plane.planning.labels.asked_for import row_id
from control_plane.planning.paths.impact_graph import nodes_of_component
from control_plane.planning.policy import read_policy
from control_plane.planning.select_jobs import select_jobs

ALL_RELEVANT = TreePart(PartKind.RELEVANT)
ALL_IGNORED = TreePart(PartKind.IGNORED)
_PULLED_IN = (reasons.NEEDED, reasons.NEEDED_THOUGH_OFF)


class Reach:
    """Follows the graph of a change backwards: from a stage or a component to the parts that lead there."""

    def __init__(self, program: Program, settings: Settings, graphs: Mapping[str, Graph[Node]]) -> None:
        self._program = program
        self._backwards = {platform: graph.reversed() for platform, graph in graphs.items()}
        self._kind_of_source = kind_of_changed_stage(program)
        self._described_stages = _described_stages(program, settings)
        self._known: dict[Hashable, frozenset[TreePart]] = {}

    def of_stage(self, stage: str, platform: str) -> frozenset[TreePart]:
        """Return the parts in which a change makes a stage be built again."""
        return self._parts_leading_to(frozenset([Node(NodeKind.REBUILD, stage)]), platform)

    def of_components(self, components: Iterable[str], platform: str) -> frozenset[TreePart]:
        """Return the parts in which a change affects one of these components, or everything."""
        nodes = []
        for name in components:
            nodes += nodes_of_component(self._program, name)
        return self._parts_leading_to(frozenset(nodes), platform)

    def _parts_leading_to(self, ends: frozenset[Node], platform: str) -> frozenset[TreePart]:
        if (ends, platform) not in self._known:
            graphs = [self._backwards[platform]] if platform else self._backwards.values()
            parts: set[TreePart] = set()
            for graph in graphs:
                for node in graph.closure([EVERYTHING, *ends]):
                    parts.update(self._parts_starting_at(node))
            self._known[ends, platform] = frozenset(parts)
        return self._known[ends, platform]

    def _parts_starting_at(self, node: Node) -> list[TreePart]:
        if node == EVERYTHING:
            return [TreePart(PartKind.EVERYTHING)]
        if node.kind is NodeKind.COMPONENT:
            return [TreePart(PartKind.COMPONENT, node.name)]
        if node.kind is NodeKind.JOB:
            return [TreePart(PartKind.JOB, node.name)]
        if node.kind in STAGE_KINDS and node.name not in self._described_stages:
            return [ALL_RELEVANT]
        if node.kind is self._kind_of_source:
            return [TreePart(PartKind.STAGE, node.name)]
        return []


def _described_stages(program: Program, settings: Settings) -> set[str]:
    """Return the stages of which the pack says what they are built from."""
    stages = settings.catalogs[STAGES].entries
    described = {name for name, entry in stages.items() if entry.values.get("sources")}
    for ends in program.affects.values():
        described.update(end.name for end in ends if end.kind in STAGE_KINDS)
    return described.intersection(program.stages.entries)


@dataclass(frozen=True, kw_only=True)
class Regardless:
    """The rows that the rules would want although no component had changed, each by its id. None stands for all."""

    of_relevant_paths: frozenset[Hashable] | None
    of_ignored_paths: frozenset[Hashable] | None


def rows_wanted_regardless(program: Program, context: Context, outline: Outline) -> Regardless:
    """Plan the run again for a change that touches no component, and for one that has only ignored paths."""
    relevant = _touching_nothing(context, is_relevant=True)
    ignored = _touching_nothing(context, is_relevant=False)
    try:
        # A skip rule may hold for this change and not for one to some component, which would then run these rows.
        of_relevant_paths = _wanted_rows(program, relevant, outline)
        is_skipped = read_policy(program, ignored, outline.targets, None).skip
        of_ignored_paths = frozenset() if is_skipped else _wanted_rows(program, ignored, outline)
    except InputError:
        return Regardless(of_relevant_paths=None, of_ignored_paths=None)
    return Regardless(of_relevant_paths=of_relevant_paths, of_ignored_paths=of_ignored_paths)


def _touching_nothing(context: Context, *, is_relevant: bool) -> Context:
    no_files = {name: changed_files((), set()) for name in context.settings.catalogs[COMPONENTS].entries}
    values: dict[str, Value] = {"changed": (), "affected": (), "relevant_change": is_relevant, CHANGED_FILES: no_files}
    for name in FROM_PATHS - {"unowned_change"}:
        values[doubt_slot(name)] = NO_DOUBT
    return replace(context, values=ChainMap(values, context.values))  # type: ignore[arg-type]


def _wanted_rows(program: Program, context: Context, outline: Outline) -> frozenset[Hashable]:
    candidates = expand(program, context, outline.targets, None)
    selected = select_jobs(program, context, outline.targets, candidates, None)
    return frozenset(row_id(row) for decision in selected.jobs.values() for row in decision.rows)


def parts_of_row(program: Program, outline: Outline, reach: Reach, regardless: Regardless, row: Row) -> set[TreePart]:
    """Return the parts that would affect a row which builds no stage, apart from those of its producers."""
    job = program.jobs[row.group]
    components = set(job.key_components)
    if job.component_loop:
        components.update(as_list(row.bound[job.component_loop]))
    parts = {*reach.of_components(components, platform=""), TreePart(PartKind.JOB, row.group)}

    # With pruning on, the pack vouches that `affects` and `stage` say all that such a group depends on.
    if job.is_prunable and outline.policy.pruning is SavingMode.APPLY:
        return parts

    judges_itself = bool(job.component_loop) or any(switch.state is JobState.UNAFFECTED for switch in job.switches)
    only_serves_others = outline.jobs[row.group].reason.sentence in _PULLED_IN and not judges_itself
    if only_serves_others or _is_among(row, regardless.of_relevant_paths):
        parts.add(ALL_RELEVANT)
    if _is_among(row, regardless.of_ignored_paths):
        parts |= {ALL_RELEVANT, ALL_IGNORED}
    return parts


def _is_among(row: Row, ids: frozenset[Hashable] | None) -> bool:
    return ids is None or row_id(row) in ids
