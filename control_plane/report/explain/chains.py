"""Tells how a changed path reaches a component, a stage or a job group."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from control_plane.errors import clip
from control_plane.model.catalog import COMPONENTS
from control_plane.model.location import NOWHERE
from control_plane.model.nodes import EVERYTHING, Node, NodeKind
from control_plane.model.paths import Owner, Pattern
from control_plane.planning.impact import chain_to
from control_plane.planning.paths.matching import matches, reaches_into
from control_plane.planning.planner import Evaluation
from control_plane.report.explain.run import Run

MAX_STEPS = 12
_STEPS = {
    (NodeKind.COMPONENT, NodeKind.COMPONENT): "the component {1} needs {0}",
    (NodeKind.COMPONENT, NodeKind.REBUILD): "{0} is built in the stage {1}",
    (NodeKind.COMPONENT, NodeKind.STAGE): "{0} affects the stage {1}",
    (NodeKind.COMPONENT, NodeKind.JOB): "{0} affects the job group {1}",
    (NodeKind.COMPONENT, NodeKind.EVERYTHING): "the rules do not say where {0} is built, so it affects everything",
    (NodeKind.STAGE, NodeKind.STAGE): "the stage {1} needs {0}",
    (NodeKind.JOB, NodeKind.STAGE): "{0} builds the stage {1}",
    (NodeKind.REBUILD, NodeKind.RESULT): "the job group {1} builds {0}",
    (NodeKind.RESULT, NodeKind.JOB): "the job group {1} needs {0}",
    (NodeKind.RESULT, NodeKind.RESULT): "the job group {1} needs {0}",
}


def chain(run: Run, node: Node) -> list[str]:
    """One line for each step from a changed path to the node; none if the change does not reach it."""
    evaluation = run.evaluation
    nodes = chain_to(evaluation.impact, node)
    if not nodes:
        everything = evaluation.starts.get(EVERYTHING)
        return [f"{everything}, so everything counts as affected"] if everything else []
    steps = list(_steps(nodes))
    if len(steps) > MAX_STEPS and not run.all_rules:
        half = MAX_STEPS // 2 - 1
        steps[half:-half] = [f"{len(steps) - 2 * half:,} more steps, which --all shows"]
    return [_start(run, evaluation, nodes[0]), *steps]


def _start(run: Run, evaluation: Evaluation, node: Node) -> str:
    kind, name = node.kind, node.name
    if kind == NodeKind.COMPONENT:
        path, owner = evaluation.change.touched[name], owner_of(run, name)
        return run.placed(f"{clip(path)} {belongs(run, name, path)}", owner.at if owner else NOWHERE)
    ending = "so everything counts as affected" if node == EVERYTHING else f"which is a source of the stage {name}"
    return f"{evaluation.starts[node]}, {ending}"


def belongs(run: Run, name: str, path: str) -> str:
    """How a path comes to touch a component."""
    owner = owner_of(run, name)
    if name not in run.settings.catalogs[COMPONENTS].records:
        return f"belongs to {name}"
    if owner is None or last_match(owner.patterns, path):
        return f"is in the component {name}"
    if any(reaches_into(pattern, path) for pattern in owner.patterns):
        return f"holds the component {name}"
    return f"is in no component, so it counts for all of its submodule, which holds {name}"


def _steps(nodes: Sequence[Node]) -> Iterator[str]:
    for node, following in pairwise(nodes):
        if words := _STEPS.get((node.kind, following.kind)):
            yield words.format(node.name, following.name)


def why_component(evaluation: Evaluation, name: str) -> str:
    """The chain to an affected component, in one line."""
    names = [node.name for node in chain_to(evaluation.impact, Node(NodeKind.COMPONENT, name))]
    if not names:
        return str(evaluation.starts.get(EVERYTHING, "the change affects everything"))
    needers = names[1:] if len(names) < 5 else [names[1], "…", names[-1]]
    return ", ".join(
        [f"{clip(evaluation.change.touched[names[0]])} is in {names[0]}", *map("which {} needs".format, needers)]
    )


def owner_of(run: Run, name: str) -> Owner | None:
    return next((owner for owner in run.program.paths.owners if owner.name == name), None)


def last_match(patterns: Sequence[Pattern], path: str) -> Pattern | None:
    return next((pattern for pattern in reversed(patterns) if matches(pattern, path)), None)
