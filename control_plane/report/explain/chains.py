"""Tells how a changed path reaches a component, a stage or a job group."""

from collections.abc import Sequence
from itertools import pairwise

from control_plane.errors import clip
from control_plane.model.catalog import COMPONENTS
from control_plane.model.discovery import DEV, Link
from control_plane.model.nodes import EVERYTHING, Node, NodeKind
from control_plane.model.paths import Pattern
from control_plane.pack.read.places import line_in_checkout
from control_plane.planning.impact import chain_to
from control_plane.planning.paths.matching import matches, reaches_into
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Heading, count, listed
from control_plane.report.explain.run import Run
from control_plane.report.what_if.paths import owner_of

MAX_STEPS = 12
_MAX_COMPONENTS_IN_A_LINE = 3
_MAX_CHAINS = 6

# The sentence for a step from a node of one kind to a node of another.
_STEPS = {
    (NodeKind.COMPONENT, NodeKind.COMPONENT): "the component {end} needs {start}",
    (NodeKind.COMPONENT, NodeKind.REBUILD): "{start} is built in the stage {end}",
    (NodeKind.COMPONENT, NodeKind.STAGE): "{start} affects the stage {end}",
    (NodeKind.COMPONENT, NodeKind.JOB): "{start} affects the job group {end}",
    (NodeKind.COMPONENT, NodeKind.EVERYTHING): "the rules do not say where {start} is built, so it affects everything",
    (NodeKind.STAGE, NodeKind.STAGE): "the stage {end} needs {start}",
    (NodeKind.JOB, NodeKind.STAGE): "{start} builds the stage {end}",
    (NodeKind.REBUILD, NodeKind.RESULT): "the job group {end} builds {start}",
    (NodeKind.RESULT, NodeKind.JOB): "the job group {end} needs {start}",
    (NodeKind.RESULT, NodeKind.RESULT): "the job group {end} needs {start}",
}


def reach_section(run: Run, node: Node, last_step: str = "") -> list[Block]:
    """Show each step from a changed path to the node, or say that the change does not reach it."""
    steps = _chain(run, node)
    if not steps:
        return [Heading("The change does not reach it"), f"  {what_changed(run)}"]
    if last_step:
        steps.append(last_step)
    return [Heading("How the change reaches it"), Bullets(steps)]


def reach_of_each(run: Run, components: list[str]) -> list[Block]:
    """Show the steps to the first few components, or to all with --all. A step that they share is told once."""
    distinct = list(dict.fromkeys(components))
    shown = distinct if run.all_rules else distinct[:_MAX_CHAINS]
    steps = []
    for name in shown:
        steps += _chain(run, Node(NodeKind.COMPONENT, name))
    steps = list(dict.fromkeys(steps))
    if len(distinct) > len(shown) and EVERYTHING not in run.evaluation.starts:
        steps.append(f"--all shows the way to {count(len(distinct) - len(shown), 'more component')}")
    return [Heading("How the change reaches its rows"), Bullets(steps)]


def what_changed(run: Run) -> str:
    """Say which components changed, and which others they affect."""
    changed = run.evaluation.impact.changed
    if not changed:
        return "No component changed."
    sentences = f"Changed components: {listed(changed)}."
    others = affected_through_others(run.evaluation)
    if others:
        sentences += f" They affect {listed(others)}."
    return sentences


def affected_through_others(evaluation: Evaluation) -> list[str]:
    """Return the components that did not change, but need one that did."""
    impact = evaluation.impact
    return [name for name in impact.affected if name not in impact.changed]


def why_affected(evaluation: Evaluation, component: str) -> str:
    """Tell the chain to an affected component in one line."""
    nodes = chain_to(evaluation.impact, Node(NodeKind.COMPONENT, component))
    if not nodes:
        return str(evaluation.starts.get(EVERYTHING, "the change affects everything"))
    changed, *dependents = dict.fromkeys(node.name for node in nodes)
    if len(dependents) > _MAX_COMPONENTS_IN_A_LINE:
        dependents = [dependents[0], "…", dependents[-1]]

    if not _is_touched(evaluation, nodes[0]):
        line = str(evaluation.starts[nodes[0]])
        if dependents:
            line += f", and {dependents[0]} needs {changed}"
        return line + "".join(f", which {dependent} needs" for dependent in dependents[1:])

    line = f"{clip(evaluation.change.touched[changed])} is in {changed}"
    for dependent in dependents:
        line += f", which {dependent} needs"
    return line


def _is_touched(evaluation: Evaluation, start: Node) -> bool:
    """Tell whether a chain starts at a component's own path. Otherwise a lock or another's manifest changes it."""
    return not start.part and start.name in evaluation.change.touched


def how_it_touches(run: Run, name: str, path: str) -> str:
    """Say how a path comes to touch a component, as the rest of a sentence about that path."""
    if name not in run.settings.catalogs[COMPONENTS].entries:
        return f"belongs to {name}"
    owner = owner_of(run.program, name)
    if owner is None or last_match(owner.patterns, path):
        return f"is in the component {name}"
    for workspace in run.program.discovery.nested_workspaces:
        if name in workspace.members and path.startswith(f"{workspace.folder}/"):
            return f"serves all of the workspace that holds {name}"
    if any(reaches_into(pattern, path) for pattern in owner.patterns):
        return f"holds the component {name}"
    return f"is in no component, so it counts for all of its submodule, which holds {name}"


def last_match(patterns: Sequence[Pattern], path: str) -> Pattern | None:
    """Return the pattern that decides about a path, which is the last that matches it."""
    for pattern in reversed(patterns):
        if matches(pattern, path):
            return pattern
    return None


def _chain(run: Run, node: Node) -> list[str]:
    evaluation = run.evaluation
    nodes = chain_to(evaluation.impact, node)
    if not nodes and EVERYTHING in evaluation.starts:
        nodes = [EVERYTHING]
    if not nodes:
        return []

    steps = [(start, end) for start, end in pairwise(nodes) if _is_worth_telling(start, end)]
    first_step = _first_step(run, nodes[0])
    if len(steps) <= MAX_STEPS or run.all_rules:
        return [first_step, *_sentences(run, steps)]
    kept = MAX_STEPS // 2 - 1  # At each end.
    hidden = f"{len(steps) - 2 * kept:,} more steps, which --all shows"
    return [first_step, *_sentences(run, steps[:kept]), hidden, *_sentences(run, steps[-kept:])]


def _is_worth_telling(start: Node, end: Node) -> bool:
    leads_to_own_part = start.name == end.name and bool(end.part) and not start.part
    return (start.kind, end.kind) in _STEPS and not leads_to_own_part


def _sentences(run: Run, steps: list[tuple[Node, Node]]) -> list[str]:
    """Tell each step. One that the checkout states comes with the place where it does."""
    sentences = []
    for start, end in steps:
        link = run.links.get((start, end))
        if link:
            sentences.append(_link_sentence(run, link))
        else:
            sentences.append(_STEPS[start.kind, end.kind].format(start=start.name, end=end.name))
    return sentences


def _link_sentence(run: Run, link: Link) -> str:
    sentence = f"{link.user} needs {link.used}"
    if link.user.name == DEV:
        sentence += " for its own tests or tools"
    if link.because:
        sentence += f", because {link.because}"
    line = line_in_checkout(run.program.origin, link.at)
    return f"{sentence} ({link.at.file}, line {line})"


def _first_step(run: Run, node: Node) -> str:
    """Say which changed path touches the node that a chain starts from."""
    evaluation = run.evaluation
    if node == EVERYTHING:
        return f"{evaluation.starts[node]}, so everything counts as affected"
    if node.kind == NodeKind.JOB:
        return f"{evaluation.starts[node]}, which the job group {node.name} uses"
    if node.kind != NodeKind.COMPONENT:
        return f"{evaluation.starts[node]}, which is a source of the stage {node.name}"

    if not _is_touched(evaluation, node):
        return str(evaluation.starts[node])

    path = evaluation.change.touched[node.name]
    words = f"{clip(path)} {how_it_touches(run, node.name, path)}"
    owner = owner_of(run.program, node.name)
    if owner is None:
        return words
    return run.cite(words, owner.at)
