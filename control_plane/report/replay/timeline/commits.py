"""Stands in for git. A timeline says which paths each commit changed, so a made-up version stands for their content."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from control_plane.gather.checkout.tree import SortIntoParts
from control_plane.gather.fixtures.timeline import Timing
from control_plane.model.digests import digest_of
from control_plane.model.facts import Facts
from control_plane.model.key_facts import ByPart, PartKind, text_of


@dataclass(kw_only=True, eq=False)
class Commit:
    """A pushed commit or a test merge. One with no parent has content that is like no other's."""

    number: int  # A commit's is higher than its parent's.
    parent: "Commit | None" = None
    versions: Mapping[str, int] = field(default_factory=dict)  # Of the paths in which it differs from its parent.
    submodules: frozenset[str] = frozenset()
    unexplained: frozenset[str] = frozenset()  # Those of its paths that only a `since_previous_push` has named.
    trees: dict[str, ByPart] = field(default_factory=dict)  # By workflow, those that have been worked out.

    def tree(self, workflow: str, sort_into_parts: SortIntoParts) -> ByPart:
        """Return a hash of each part of the tree. Two commits share one only if its paths have the same versions."""
        lacking = []
        commit: Commit | None = self
        while commit and workflow not in commit.trees:
            lacking.append(commit)
            commit = commit.parent
        for commit in reversed(lacking):
            commit.trees[workflow] = commit._derive_tree(workflow, sort_into_parts)
        return self.trees[workflow]

    def _derive_tree(self, workflow: str, sort_into_parts: SortIntoParts) -> ByPart:
        if self.parent is None:
            return {PartKind.EVERYTHING: {"": digest_of(self.number)}}  # Every key covers this part.

        before = self.parent.trees[workflow]
        changed: ByPart = {}
        for part, paths in sort_into_parts(list(self.versions), self.submodules).items():
            versions = {path: self.versions[path] for path in paths}
            changed.setdefault(part.kind, {})[part.name] = digest_of([text_of(before, part), versions])
        return before | {kind: before.get(kind, {}) | digests for kind, digests in changed.items()}


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The paths in which two commits differ."""

    paths: list[str]
    submodules: list[str]


def difference(one: Commit, other: Commit) -> Difference | None:
    """Compare two commits. Return None if they have no ancestor in common."""
    versions: dict[Commit, dict[str, int]] = {one: {}, other: {}}
    submodules: set[str] = set()
    reached = {one: one, other: other}
    while reached[one] is not reached[other]:
        side = max(reached, key=lambda side: reached[side].number)
        commit = reached[side]
        if commit.parent is None:
            return None
        for path, version in commit.versions.items():
            versions[side].setdefault(path, version)
        submodules |= commit.submodules
        reached[side] = commit.parent

    paths = {path for path, _ in versions[one].items() ^ versions[other].items()}
    return Difference(paths=sorted(paths), submodules=sorted(submodules & paths))


class Commits:
    """The commits of a timeline so far."""

    def __init__(self, known_submodules: Iterable[str]) -> None:
        self._known_submodules = frozenset(known_submodules)
        self._numbers = count()
        self._by_sha: dict[str, Commit] = {}
        self._tips: dict[str, Commit] = {}  # By branch.
        self._test_merges: dict[int, Commit] = {}  # The last of each pull request.
        self.unknown_bases: list[str] = []

    def add(self, facts: Facts, timing: Timing) -> Commit:
        """Make the commit that a run tests."""
        base = self._base(facts.base_ref, timing.base)
        commit = Commit(number=next(self._numbers))
        if facts.changed_paths is not None:
            commit.parent = base
            commit.versions = dict.fromkeys(facts.changed_paths, commit.number)
            commit.submodules = self._known_submodules.intersection(facts.changed_paths)
            if facts.changed_submodules is not None:
                commit.submodules = frozenset(facts.changed_submodules)
            previous = self._test_merges.get(facts.pr_number)
            if previous and timing.since_previous_push is not None:
                self._follow(previous, commit, set(timing.since_previous_push))

        if facts.event == "push":
            self._by_sha[facts.sha] = commit
            self._tips[facts.base_ref] = commit
        elif facts.pr_number:
            self._test_merges[facts.pr_number] = commit
        return commit

    def pushed(self, sha: str) -> Commit:
        """Return the commit of an earlier push."""
        return self._by_sha[sha]

    def _base(self, branch: str, sha: str) -> Commit:
        if not sha:
            if branch not in self._tips:
                self._tips[branch] = Commit(number=next(self._numbers))
            return self._tips[branch]

        if sha not in self._by_sha:
            self._by_sha[sha] = Commit(number=next(self._numbers))
            self.unknown_bases.append(sha)
        return self._by_sha[sha]

    def _follow(self, previous: Commit, commit: Commit, changed: set[str]) -> None:
        """Make a test merge differ from the pull request's previous one in each changed path, and keep its others."""
        commit.unexplained = frozenset(_unexplained(previous, commit, changed))
        commit.submodules |= commit.unexplained & (self._known_submodules | previous.submodules)

        versions = dict.fromkeys([*commit.versions, *sorted(commit.unexplained)], commit.number)
        kept = (versions.keys() & previous.versions.keys()) - changed
        commit.versions = versions | {path: previous.versions[path] for path in kept}


def _unexplained(previous: Commit, commit: Commit, changed: set[str]) -> set[str]:
    """Return the paths that a pull request's pushes have changed, although neither its diffs nor its bases show it."""
    if previous.parent is None or commit.parent is None:
        return set()
    between_bases = difference(previous.parent, commit.parent)
    if between_bases is None:
        return set()  # The two merges differ in everything already.

    own_paths = commit.versions.keys() | (previous.versions.keys() - previous.unexplained)
    return (changed | previous.unexplained) - own_paths - set(between_bases.paths)
