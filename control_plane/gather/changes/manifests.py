"""Gathers what a diff changes in the manifests and locks that a pack discovers its components from."""

from typing import Any

from control_plane.clients.git import Diff, Git
from control_plane.errors import ServiceError
from control_plane.model.catalog import COMPONENTS
from control_plane.model.discovery import Discovery, ManifestChanges


def diff_facts(diff: Diff, discovery: Discovery, git: Git) -> dict[str, Any]:
    """Return the facts of a diff of the checkout. Its sides are read only if a file that readers ask for changed."""
    facts = diff.as_facts()
    manifests = discovery.manifests_among(diff.paths)
    if manifests:
        facts["manifest_changes"] = _compared(diff, discovery, git, manifests[0])
    return facts


def run_diff_facts(diff: Diff, discovery: Discovery, git: Git) -> dict[str, Any]:
    """Return the facts of a real run's diff, with a doubt for each member that only the change's head has.

    That happens where the base is checked out, as for `pull_request_target`.
    """
    facts = diff_facts(diff, discovery, git)
    changes = facts.get("manifest_changes")
    if changes is None:
        return facts
    doubts = list(changes.doubts)
    new_members = {member.component for member in changes.members}.difference(discovery.catalogs[COMPONENTS])
    for name in sorted(new_members):
        doubts.append(f"the checkout lacks the new member {name}, so it has no row")
    return facts | {"manifest_changes": changes.model_copy(update={"doubts": doubts})}


def _compared(diff: Diff, discovery: Discovery, git: Git, manifest: str) -> ManifestChanges:
    # A pack that discovers nothing does not pay for these imports.
    from control_plane.discover.compare import Sides, compare
    from control_plane.discover.files import CommitFiles

    cause = "the clone lacks the base commit (use fetch-depth: 0)"
    if diff.commits:
        all_sides = [Sides(base=CommitFiles(git, base), head=CommitFiles(git, head)) for base, head in diff.commits]
        try:
            return compare(discovery.sources_with_members, all_sides, set(diff.paths))
        except ServiceError as error:
            cause = str(error)
    return ManifestChanges(doubts=[f"{manifest}: it changed, and cannot be compared, because {cause}"])
