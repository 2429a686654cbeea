"""Hashes each part of the checked-out tree, from git's own object ids. No file is read."""

from collections.abc import Callable, Collection, Mapping, Sequence

from control_plane.clients.git import GITLINK, Git
from control_plane.gather.checkout.links import Links
from control_plane.model.digests import digest_of_text
from control_plane.model.key_facts import ByPart, TreePart

SortIntoParts = Callable[[Sequence[str], Collection[str]], Mapping[TreePart, set[str]]]


class Tree:
    """The tracked paths of one commit, under each of their names."""

    def __init__(self, git: Git, commit: str, links: Links) -> None:
        """List the commit. Raise ServiceError, or CutOff if links give a path too many names."""
        self._entries = git.tree_entries(commit)
        self._submodules = {path for path, entry in self._entries.items() if entry.startswith(GITLINK)}
        for path, other_names in links.other_names(self._entries).items():
            for name in other_names:
                self._entries[name] = f"{self._entries.get(name, '')}\n{self._entries[path]}"
                if path in self._submodules:
                    self._submodules.add(name)

    def digests(self, sort_into_parts: SortIntoParts) -> ByPart:
        """Return a hash of the names, modes and content of each part's paths."""
        digests: ByPart = {}
        for part, paths in sorted(sort_into_parts(list(self._entries), self._submodules).items()):
            entries = map(self._entries.__getitem__, sorted(paths))
            digests.setdefault(part.kind, {})[part.name] = digest_of_text("\0".join(entries))
        return digests
