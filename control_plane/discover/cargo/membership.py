"""Says which folders a `[workspace]` table lists, and which it excludes."""

import glob
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from control_plane.discover.cargo.manifest import WorkspaceTable
from control_plane.discover.paths import folders_above, is_outside, joined

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True, kw_only=True)
class WorkspaceRoot:
    """A `[workspace]` table, and the folder of its manifest."""

    folder: str
    table: WorkspaceTable

    def listed(self, candidates: Collection[str]) -> list[str]:
        """Return the folders that `members` names, and the candidates that its globs match, less the excluded."""
        folders = []
        for entry in self.table.members:
            if _WILDCARD.search(entry):
                pattern = joined(glob.escape(self.folder), entry).split("/")
                folders += [folder for folder in candidates if _matches(pattern, folder.split("/"))]
            else:
                folders.append(joined(self.folder, entry))
        return [folder for folder in folders if not self.excludes(folder)]

    def excludes(self, folder: str) -> bool:
        """Tell whether a folder is excluded. `exclude` takes no globs, and yields to a member that is spelt out."""
        if is_outside(folder):
            return False
        holders = {folder, *folders_above(folder)}
        return holders.isdisjoint(self._named) and not holders.isdisjoint(self._excluded)

    @cached_property
    def _named(self) -> set[str]:
        return {joined(self.folder, entry) for entry in self.table.members}

    @cached_property
    def _excluded(self) -> set[str]:
        return {joined(self.folder, entry) for entry in self.table.exclude}


def _matches(pattern: Sequence[str], names: Sequence[str]) -> bool:
    """Tell whether the names along a path fit a glob's parts. `**` stands for any number of names."""
    matched_lengths = {0}
    for part in pattern:
        if not matched_lengths:
            return False
        if part == "**":
            matched_lengths = set(range(min(matched_lengths), len(names) + 1))
        else:
            unfinished = matched_lengths - {len(names)}
            matched_lengths = {length + 1 for length in unfinished if fnmatchcase(names[length], part)}
    return len(names) in matched_lengths
