"""Says which folders a `[workspace]` table lists, and which it excludes."""

import re
from dataclasses import dataclass
from functools import cached_property

from wcmatch import glob

from control_plane.discover.cargo.manifest import WorkspaceTable
from control_plane.discover.paths import folders_above, is_outside, joined

_WILDCARD = re.compile(r"[*?\[]")
_GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX


@dataclass(frozen=True, kw_only=True)
class WorkspaceRoot:
    """A `[workspace]` table, and the folder of its manifest."""

    folder: str
    table: WorkspaceTable

    def listed(self, candidates: list[str]) -> list[str]:
        """Return the folders that `members` names, and the candidates that its globs match, less the excluded."""
        folders = []
        for entry in self.table.members:
            if _WILDCARD.search(entry):
                pattern = joined(_WILDCARD.sub(r"[\g<0>]", self.folder), entry)
                folders += glob.globfilter(candidates, pattern, flags=_GLOB_FLAGS)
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
