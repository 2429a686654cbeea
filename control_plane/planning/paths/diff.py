"""Puts a run's changed paths in the form in which the pack's patterns see them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from control_plane.model.discovery import ManifestChanges
from control_plane.model.facts import DIFF_EVENTS, Facts
from control_plane.model.given import input_slot
from control_plane.model.paths import FileStatus
from control_plane.model.phases import Settings
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.model.values import as_list
from control_plane.planning.paths.matching import SortedPaths


@dataclass(frozen=True, kw_only=True)
class Diff:
    """Changed paths, each from the root of the checkout."""

    paths: Sequence[str]
    submodules: Collection[str] = ()  # A path that is one of these is a submodule that moved.
    folders: Collection[str] = ()  # Those of the paths that are folders in which anything may have changed.
    statuses: Mapping[str, FileStatus] | None = None  # Of the paths that were not just modified; None if unknown.
    manifests: ManifestChanges | None = None

    def with_status(self, paths: set[str], wanted: Collection[FileStatus]) -> set[str]:
        """Return those of the paths that may have one of the wanted statuses. To want none is to want any."""
        if not wanted or self.statuses is None:
            return paths
        return {path for path in paths if self.statuses.get(path, FileStatus.MODIFIED) in wanted}


def own_diff(program: Program, facts: Facts) -> Diff | None:
    """Return the diff of a run that no other repository called, or None if it is unknown."""
    if facts.changed_paths is None or facts.event not in DIFF_EVENTS:
        return None
    submodules: Collection[str] = program.paths.submodules
    if facts.changed_submodules is not None:
        submodules = facts.changed_submodules
    statuses = _statuses(facts, prefix="")
    return Diff(paths=facts.changed_paths, submodules=submodules, statuses=statuses, manifests=facts.manifest_changes)


@dataclass(frozen=True, kw_only=True)
class CallerChange:
    """The change of another repository that called this run."""

    diff: Diff
    own_paths: SortedPaths  # From the caller's own root.
    is_within_folder: bool  # False if the run does not speak of a change at all, as on a schedule.
    in_named_folders: tuple[str, ...]  # The first changed path in each folder that the caller names as changed.


def caller_change(program: Program, facts: Facts, settings: Settings, folder: str) -> CallerChange:
    """Put the caller's paths under its folder. If they are unknown, the whole submodule counts as moved."""
    has_diff = facts.event in DIFF_EVENTS
    paths = facts.changed_paths if has_diff else None
    named = _named_folders(program, settings)
    if has_diff and paths is None:
        named = []  # Nothing says that the named folders hold the whole change.
    if paths is None and not named:
        moved = Diff(paths=[folder], submodules=[folder])
        return CallerChange(diff=moved, own_paths=SortedPaths([]), is_within_folder=has_diff, in_named_folders=())

    # A path says more than the folder that holds it, so a named folder counts only if no path lies in it.
    own_paths = SortedPaths(paths or ())
    first_paths = []
    whole_folders = []
    for name in named:
        inside = own_paths.touching([name])
        if inside:
            first_paths.append(f"{folder}/{min(inside)}")
        else:
            whole_folders.append(f"{folder}/{name}")

    changed = [f"{folder}/{path}" for path in paths or ()]
    nested_submodules = [f"{folder}/{name}" for name in facts.changed_submodules or ()]
    statuses = None if whole_folders else _statuses(facts, prefix=f"{folder}/")
    diff = Diff(paths=changed + whole_folders, folders=nested_submodules + whole_folders, statuses=statuses)
    return CallerChange(diff=diff, own_paths=own_paths, is_within_folder=True, in_named_folders=tuple(first_paths))


def _named_folders(program: Program, settings: Settings) -> list[str]:
    """Return the folders that the caller's inputs name as changed."""
    folders: list[str] = []
    for name, setting in program.inputs.items():
        if setting.type is SettingType.FOLDERS:
            folders += as_list(settings.values[input_slot(name)])
    return list(dict.fromkeys(folders))


def _statuses(facts: Facts, *, prefix: str) -> dict[str, FileStatus] | None:
    if facts.added_paths is None and facts.deleted_paths is None:
        return None
    added = {prefix + path: FileStatus.ADDED for path in facts.added_paths or ()}
    deleted = {prefix + path: FileStatus.DELETED for path in facts.deleted_paths or ()}
    return added | deleted
