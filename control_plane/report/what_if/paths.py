"""Lists the edits of a run's changed paths that bear on some components, stages or job groups."""

from collections.abc import Sequence

from control_plane.errors import InputError, clip
from control_plane.model.digests import digest_of
from control_plane.model.key_facts import KeyFacts, text_of
from control_plane.model.nodes import EVERYTHING, Node, NodeKind
from control_plane.model.paths import Owner, Pattern
from control_plane.model.program import Program
from control_plane.planning.impact import chain_to
from control_plane.planning.paths.matching import matches
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.document import count
from control_plane.report.what_if.edits import Edit, Effort

MAX_PATHS = 200  # With more changed paths, each is not planned by itself.
MAX_COMPONENTS = 3


def path_edits(planner: Planner, evaluation: Evaluation, nodes: Sequence[Node]) -> list[Edit]:
    """Return the edit that keeps the change from reaching the nodes, and those that make it reach them."""
    if not nodes or not evaluation.change.known:
        return []
    paths = evaluation.facts.changed_paths or []
    edits = []
    if len(paths) <= MAX_PATHS:
        causes = [path for path in paths if _reaches(planner, evaluation, path, nodes)]
        if causes:
            edits.append(_leave_unchanged(paths, causes))
    if evaluation.context.settings.caller:
        return edits

    for component in _components_leading_to(planner.program, nodes)[:MAX_COMPONENTS]:
        owner = owner_of(planner.program, component)
        edit = _change_component(planner, evaluation, owner) if owner else None
        if edit:
            edits.append(edit)
    return edits


def owner_of(program: Program, name: str) -> Owner | None:
    """Return the path patterns that the pack files under a name, such as a component's."""
    for owner in program.paths.owners:
        if owner.name == name:
            return owner
    return None


def _reaches(planner: Planner, evaluation: Evaluation, path: str, nodes: Sequence[Node]) -> bool:
    """Tell whether a change to this path alone reaches one of the nodes. One that the rules refuse counts too."""
    try:
        alone = planner.evaluate(evaluation.facts.changing(changed_paths=[path]))
    except InputError:
        return True
    return any(chain_to(alone.impact, node) for node in (*nodes, EVERYTHING))


def _leave_unchanged(paths: Sequence[str], causes: Sequence[str]) -> Edit:
    named = clip(causes[0])
    if len(causes) > 1:
        named += f" and {count(len(causes) - 1, 'other path')}"
    remaining = [path for path in paths if path not in causes]
    return Edit(words=f"leave {named} unchanged", effort=Effort.PATHS, new_facts={"changed_paths": remaining})


def _components_leading_to(program: Program, nodes: Sequence[Node]) -> list[str]:
    """Return the components among the nodes, and then those that directly affect one of the nodes."""
    components = [node.name for node in nodes if node.kind == NodeKind.COMPONENT]
    names = {node.name for node in nodes}
    for component, affected in program.affects.items():
        if any(node.name in names for node in affected):
            components.append(component)
    return components


def _change_component(planner: Planner, evaluation: Evaluation, owner: Owner) -> Edit | None:
    paths = evaluation.facts.changed_paths or []
    for pattern in owner.patterns:
        example = _example_path(pattern)
        if example:
            return Edit(
                words=f"change the component {owner.name} ({pattern.text})",
                effort=Effort.PATHS,
                new_facts={
                    "changed_paths": [*paths, example],
                    "key_facts": _after_change(planner, evaluation, example),
                },
            )
    return None


def _after_change(planner: Planner, evaluation: Evaluation, path: str) -> KeyFacts | None:
    """Return the key facts with another hash for each part of the tree that holds a path, so that no proof fits it."""
    key_facts = evaluation.facts.key_facts
    if key_facts is None:
        return None
    changed = key_facts.model_copy(deep=True)
    for part in planner.classifier.parts_of([path], (), evaluation.facts, evaluation.context.settings):
        for tree in changed.trees.values():
            tree.setdefault(part.kind, {})[part.name] = digest_of([text_of(tree, part), path])
    return changed


def _example_path(pattern: Pattern) -> str:
    """Return a path that the pattern matches, or empty text if none is easy to make."""
    if pattern.negated:
        return ""
    stem = f"{pattern.folder or ''}file"
    after_last_star = pattern.text.rpartition("*")[2]
    for path in (pattern.exact, f"{stem}{pattern.ending}", f"{stem}{after_last_star}"):
        if path and matches(pattern, path):
            return path
    return ""
