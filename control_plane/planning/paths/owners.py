"""Finds the owners of changed paths. An owner is a component that has paths.

An owner *answers for* a path if it also leads to some job. A path that no owner answers for may affect anything.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from control_plane.model.paths import Owner, Paths, Pattern
from control_plane.planning.paths.diff import Diff
from control_plane.planning.paths.matching import SortedPaths, folders_of, lies_in, matches, reaches_into


@dataclass(frozen=True, kw_only=True)
class Ownership:
    """Some changed paths, sorted by who owns them."""

    files: Mapping[str, set[str]]  # By the owner's name.
    unowned: set[str]  # No owner answers for these.
    taken_out: set[str]  # Every owner that had one of these took it out again with `!`.


@dataclass(frozen=True, kw_only=True)
class _FolderOwners:
    """Every owner whose files may lie in a folder."""

    owners: list[Owner]
    answer_for_it: bool


def folders_named_by(patterns: Iterable[Pattern]) -> set[str]:
    """Return what the patterns take for folders. A changed path that is one of these can only be a submodule."""
    return folders_of(pattern.exact or pattern.folder or "" for pattern in patterns)


class Owners:
    """A pack's owners, filed by where their patterns start, so that a change is tried on only a few of them."""

    def __init__(self, meanings: Paths) -> None:
        self._meanings = meanings
        self._by_start: dict[str, list[Owner]] = {}  # The start of a pattern that can match anywhere is empty.
        for owner in meanings.owners:
            for start in _starts(owner):
                self._by_start.setdefault(start, []).append(owner)
        self._with_statuses = {owner.name for owner in meanings.owners if owner.statuses}
        self._submodule_starts = tuple(f"{submodule}/" for submodule in meanings.submodules)
        self._owners_of_folder = lru_cache(maxsize=256)(self._find_owners_of_folder)

    def sort(self, paths: Sequence[str], folders: set[str], diff: Diff) -> Ownership:
        """Sort paths by owner. Those among `folders` stand for all that they hold."""
        of_files = self._sort_files([path for path in paths if path not in folders], diff)
        files = dict(of_files.files)

        # Inside a submodule, a file of no owner could matter to anything that is built from that submodule.
        by_folder = {folder: {folder} for folder in folders.intersection(paths)}
        in_submodules = {path for path in of_files.unowned if path.startswith(self._submodule_starts)}
        for path in in_submodules:
            by_folder.setdefault(self._submodule_holding(path), set()).add(path)
        unowned = of_files.unowned - in_submodules

        for folder, own_paths in by_folder.items():
            found = self._owners_of_folder_or_its_submodule(folder)
            for owner in found.owners:
                files[owner.name] = files.get(owner.name, set()) | own_paths
            if not found.answer_for_it:
                unowned |= own_paths
        return Ownership(files=files, unowned=unowned, taken_out=of_files.taken_out)

    def answered_for(self, paths: set[str]) -> set[str]:
        """Return the paths that some owner answers for, whether they were added, modified or deleted."""
        sorted_paths = SortedPaths(paths)
        found: set[str] = set()
        for owner in self._near(paths):
            if self._answers(owner):
                found |= sorted_paths.select(owner.patterns).kept
        return found

    def _sort_files(self, paths: Sequence[str], diff: Diff) -> Ownership:
        sorted_paths = SortedPaths(paths)
        files: dict[str, set[str]] = {}
        kept: set[str] = set()
        taken_out: set[str] = set()
        answered: set[str] = set()
        # An owner with exceptions comes after those that it excepts.
        for owner in sorted(self._near(paths), key=lambda owner: bool(owner.excepted)):
            selection = sorted_paths.select(owner.patterns)
            taken_out |= selection.taken_out
            if not selection.kept:
                continue
            kept |= selection.kept
            own_files = diff.with_status(selection.kept, owner.statuses)
            files[owner.name] = own_files.difference(*self._files_of_excepted(owner, files, diff))
            if self._answers(owner):
                answered |= files[owner.name]
        taken_out -= kept
        return Ownership(files=files, unowned=set(paths) - answered - taken_out, taken_out=taken_out)

    def _files_of_excepted(self, owner: Owner, files: Mapping[str, set[str]], diff: Diff) -> list[set[str]]:
        """Return the files that each owner surely has, of those that this one excepts."""
        names = owner.excepted.intersection(files)
        if diff.statuses is None:
            names -= self._with_statuses
        return [files[name] for name in names]

    def _near(self, paths: Collection[str]) -> list[Owner]:
        """Return the owners that have a pattern which starts at one of the paths, or in a folder above one."""
        if not paths:
            return []
        near = {}
        for start in chain([""], paths, folders_of(paths)):
            for owner in self._by_start.get(start, ()):
                near[owner.name] = owner
        return list(near.values())

    def _answers(self, owner: Owner) -> bool:
        return owner.name not in self._meanings.jobless_owners

    def _submodule_holding(self, path: str) -> str:
        for submodule in self._meanings.submodules:
            if path.startswith(f"{submodule}/"):
                return submodule
        return ""

    def _owners_of_folder_or_its_submodule(self, folder: str) -> _FolderOwners:
        found = self._owners_of_folder(folder)
        submodule = self._submodule_holding(folder)
        if submodule and not found.answer_for_it:
            return self._owners_of_folder(submodule)
        return found

    def _find_owners_of_folder(self, folder: str) -> _FolderOwners:
        of_whole = self._owners_of(folder) or self._owners_of(f"{folder}/")
        of_parts = []
        is_named = False  # Some pattern spells out a part of the folder.
        for owner in self._meanings.owners:
            inner = [own for own in owner.patterns if reaches_into(own, folder) and not matches(own, folder)]
            if inner:
                of_parts.append(owner)
            if any(lies_in(pattern, folder) for pattern in inner):
                is_named = True

        owners = of_whole + of_parts
        if any(self._answers(owner) for owner in of_whole):
            return _FolderOwners(owners=owners, answer_for_it=True)
        # The owners of a submodule's parts answer for all of it. Those of a folder inside it do not.
        parts_suffice = is_named and not self._submodule_holding(folder)
        return _FolderOwners(owners=owners, answer_for_it=parts_suffice and all(map(self._answers, owners)))

    def _owners_of(self, path: str) -> list[Owner]:
        alone = SortedPaths([path])
        return [owner for owner in self._near({path}) if alone.select(owner.patterns).kept]


def _starts(owner: Owner) -> set[str]:
    """Return the files and folders outside which an owner's patterns take nothing in."""
    starts = set()
    for pattern in owner.patterns:
        if pattern.negated:
            continue
        if pattern.exact:
            starts.add(pattern.exact)
        if pattern.folder is not None:
            starts.add(pattern.folder.removesuffix("/"))
    return starts
