"""Says what a change does to the members that a pack discovers, besides touching their own files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from control_plane.errors import clip
from control_plane.model.discovery import ManifestChanges, MemberChange, one_of_files
from control_plane.model.program import Program
from control_plane.planning.paths.matching import SortedPaths


@dataclass(frozen=True, kw_only=True)
class ManifestEffect:
    """What manifests and locks add to the meaning of some changed paths."""

    all_members: str = ""  # Why every member counts as changed, if they do.
    members: tuple[MemberChange, ...] = ()  # The `file` of each is for showing, and may name several.
    shared: set[str] = field(default_factory=set)  # The changed files that serve several members.
    deciding_files: tuple[str, ...] = ()
    accounted_for: set[str] = field(default_factory=set)  # These paths need no owner: `members` is all that they do.


def effect_of_manifests(
    program: Program, changes: ManifestChanges | None, paths: SortedPaths, relevant: set[str]
) -> ManifestEffect:
    """Return the effect of some changed paths, of which the pack ignores all but the relevant ones."""
    discovery = program.discovery
    if not discovery.sources or not relevant:
        return ManifestEffect()
    manifests = discovery.manifests_among(paths)
    if changes is None or not manifests:  # A dry run may have replaced the paths that the changes came from.
        changes = ManifestChanges()
    shared = relevant & discovery.shared_files

    causes = [*discovery.doubts, *changes.doubts, *changes.everything]
    for path in sorted(shared.difference(changes.compared)):
        causes.append(f"{clip(path)} serves several members, and its two sides were not compared")

    members = []
    without_answer: set[str] = set()
    for member in changes.members:
        if member.component not in program.components.entries:
            continue
        files = changes.files_behind(member)
        members.append(member.model_copy(update={"file": one_of_files(files)}))
        # As with a path of its own, a member that leads to no job cannot vouch for a change.
        if member.component in program.paths.jobless_owners:
            without_answer.update(files)
    return ManifestEffect(
        all_members=causes[0] if causes else "",
        members=tuple(members),
        shared=shared,
        deciding_files=tuple(sorted({*shared, *manifests[:1]})),
        accounted_for=paths.touching(changes.compared) - without_answer,
    )


def with_files_of_nested_workspaces(program: Program, files: Mapping[str, set[str]]) -> Mapping[str, set[str]]:
    """Return each owner's files, with those that serve a nested workspace given to each of its members too."""
    discovery = program.discovery
    widened = dict(files)
    for workspace in discovery.nested_workspaces:
        held = SortedPaths(set().union(*(files.get(holder, ()) for holder in workspace.holders)))
        serving = held.touching([workspace.folder]) - held.select(workspace.patterns).kept - discovery.shared_files
        if not serving:
            continue
        for member in workspace.members:
            if member in program.components.entries:
                widened[member] = widened.get(member, set()) | serving
    return widened
