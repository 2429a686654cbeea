"""The phase that sorts changed paths: ignored, owned by components, or owned by none."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from control_plane.model.facts import Facts
from control_plane.model.key_facts import PartKind, TreePart
from control_plane.model.paths import WORKFLOW_FOLDER, FileStatus
from control_plane.model.phases import Change, Settings
from control_plane.model.program import Program
from control_plane.planning.paths import users
from control_plane.planning.paths.diff import Diff, caller_change, own_diff
from control_plane.planning.paths.manifests import ManifestEffect, effect_of_manifests, with_files_of_nested_workspaces
from control_plane.planning.paths.matching import SortedPaths, reaches_into
from control_plane.planning.paths.owners import Owners, folders_named_by


@dataclass(frozen=True, kw_only=True)
class _Sorted:
    """All the paths behind each finding of a `Change`."""

    relevant: set[str]
    ignored: set[str]
    submodules: set[str]
    controls: set[str]
    misplaced: set[str]
    unowned: set[str]
    files: Mapping[str, set[str]]
    sources: Mapping[str, set[str]]
    used: Mapping[str, set[str]]
    manifests: ManifestEffect


class Classifier:
    """Says what changed paths mean to one pack. It is made once, and then sorts many diffs quickly."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._meanings = program.paths
        self._owners = Owners(program.paths)
        # What a `!` in `ignore` makes relevant again.
        self._exceptions = [replace(pattern, negated=False) for pattern in program.paths.ignore if pattern.negated]
        self._known_folders = folders_named_by(self._exceptions)
        for owner in program.paths.owners:
            self._known_folders |= folders_named_by(owner.patterns)

    def classify(self, facts: Facts, settings: Settings) -> Change:
        """Say what the run's own change means."""
        if settings.caller:
            return self._classify_call(facts, settings)
        diff = own_diff(self._program, facts)
        if diff is None:
            return Change(known=False)
        return self._classify_diff(diff, facts, settings)

    def since_baseline(self, paths: Sequence[str], facts: Facts, settings: Settings) -> Change:
        """Say what the paths between a baseline and the run's base mean."""
        submodules = {*self._meanings.submodules, *(facts.changed_submodules or ())}
        return self._classify_diff(Diff(paths=paths, submodules=submodules), facts, settings)

    def caller_folder(self, caller: str) -> str:
        """Return the folder in which the checkout holds a repository."""
        return self._meanings.folder_of(caller) or caller.partition("/")[2].lower()

    def _classify_call(self, facts: Facts, settings: Settings) -> Change:
        folder = self.caller_folder(settings.caller)
        call = caller_change(self._program, facts, settings, folder)
        change = self._classify_diff(call.diff, facts, settings)
        if not self._meanings.folder_of(settings.caller):
            change = replace(change, unowned=(folder,))  # A folder of that name may hold something else.
        return replace(
            change,
            relevant=change.relevant or folder,
            submodule=folder,
            control=_first(call.own_paths.touching(users.control_places(facts))),
            within_caller=call.is_within_folder,
            in_named_folders=call.in_named_folders,
        )

    def parts_of(
        self, paths: Sequence[str], submodules: Collection[str], facts: Facts, settings: Settings
    ) -> dict[TreePart, set[str]]:
        """Sort any tracked paths into the parts of the tree. Each part has the paths whose change would touch it."""
        diffs = [Diff(paths=paths, submodules=submodules)]
        if any(owner.statuses for owner in self._meanings.owners):
            # Between two trees a file may have been added, modified or deleted.
            diffs = [replace(diffs[0], statuses=dict.fromkeys(paths, status)) for status in FileStatus]

        parts: dict[TreePart, set[str]] = defaultdict(set)
        for diff in diffs:
            # A caller's run sorts the tree as the project's own runs do, so that their keys can be compared.
            found = self._sort(diff, facts, replace(settings, caller=""))
            parts[TreePart(PartKind.EVERYTHING)] |= found.controls | found.misplaced | found.unowned
            parts[TreePart(PartKind.EVERYTHING)] |= found.manifests.shared
            if self._program.discovery.doubts:  # Some edges may be missing, so any file may matter to any row.
                parts[TreePart(PartKind.EVERYTHING)] |= found.relevant
            parts[TreePart(PartKind.RELEVANT)] |= found.relevant
            parts[TreePart(PartKind.IGNORED)] |= found.ignored
            named = {PartKind.COMPONENT: found.files, PartKind.JOB: found.used, PartKind.STAGE: found.sources}
            for kind, paths_by_name in named.items():
                for name, own_paths in paths_by_name.items():
                    parts[TreePart(kind, name)] |= own_paths
        return {part: own_paths for part, own_paths in parts.items() if own_paths}

    def _classify_diff(self, diff: Diff, facts: Facts, settings: Settings) -> Change:
        found = self._sort(diff, facts, settings)
        return Change(
            known=True,
            relevant=_first(found.relevant),
            ignored=_first(found.ignored),
            submodule=_first(found.submodules),
            control=_first(found.controls or found.misplaced),
            all_members=found.manifests.all_members,
            members=found.manifests.members,
            manifests=found.manifests.deciding_files,
            touched=_first_of_each(dict(sorted(found.files.items()))),
            sources=_first_of_each(found.sources),
            used=_first_of_each(found.used),
            unowned=tuple(sorted(found.unowned)),
            matched=self._matched(diff),
            files=self._file_lists(found.files),
        )

    def _matched(self, diff: Diff) -> dict[str, str]:
        """Return the first path that each fact with `paths` takes in. Components and `ignore` have no say in this."""
        if not self._meanings.filters:
            return {}
        paths = SortedPaths(diff.paths)
        matched = {}
        for name, patterns in self._meanings.filters.items():
            matched[name] = paths.select(patterns).kept
            for folder in diff.folders:
                if any(reaches_into(pattern, folder) for pattern in patterns):
                    matched[name].add(folder)
        return _first_of_each(matched)

    def _sort(self, diff: Diff, facts: Facts, settings: Settings) -> _Sorted:
        changed = set(diff.paths)
        paths = SortedPaths(diff.paths)
        submodules = changed.intersection(diff.submodules)
        folders = submodules | (changed & self._known_folders) | set(diff.folders)

        # Whatever `ignore` says, a path that the run reads is relevant.
        controls = paths.touching([*users.control_places(facts), *self._meanings.job_files, *self._meanings.run_files])
        used = users.used_by_groups(paths, self._program, facts)
        sources = users.sources_of_stages(paths, folders, settings)
        read_by_run = controls.union(*used.values(), changed & self._program.discovery.files_read)
        read_by_stages = set(chain.from_iterable(sources.values()))

        ignored = self._ignored(paths, folders, facts) - read_by_run
        if settings.caller:
            ignored -= submodules
        # An ignored source of a stage touches its owners. If it has none, it affects no more than its stage.
        counted = [path for path in paths if path not in ignored or path in read_by_stages]
        ownership = self._owners.sort(counted, folders, diff)
        files = with_files_of_nested_workspaces(self._program, ownership.files)
        unowned = ownership.unowned - ignored
        ignored = (ignored | ownership.taken_out) - read_by_run - read_by_stages

        elsewhere = users.of_other_workflows(paths, self._program, facts, settings)
        unowned -= elsewhere.difference(*used.values())
        manifests = effect_of_manifests(self._program, diff.manifests, paths, changed - ignored)
        unowned -= manifests.accounted_for
        return _Sorted(
            relevant=changed - ignored,
            ignored=ignored,
            submodules=submodules,
            controls=controls,
            misplaced=self._misplaced(used, files),
            unowned=unowned,
            files=files,
            sources=sources,
            used=used,
            manifests=manifests,
        )

    def _ignored(self, paths: SortedPaths, folders: set[str], facts: Facts) -> set[str]:
        """Return the paths that the pack calls irrelevant. What its own workflows use is never among them."""
        ignored = paths.select(self._meanings.ignore).kept
        workflows = set(paths.starting_with(WORKFLOW_FOLDER))
        if workflows and self._meanings.entry_workflows:
            # If the pack names its workflows, any other is ignored unless a component lists it.
            ignored |= workflows - self._owners.answered_for(workflows)
        if ignored and (workflows or facts.workflows):
            ignored -= users.of_own_workflows(paths, self._program, facts)
        for folder in folders & ignored:
            if any(reaches_into(pattern, folder) for pattern in self._exceptions):
                ignored.remove(folder)
        return ignored

    def _misplaced(self, used: Mapping[str, set[str]], files: Mapping[str, set[str]]) -> set[str]:
        """Return the paths that a group uses, and whose components would not make its rules give it all its work."""
        misplaced: set[str] = set()
        for group, paths in used.items():
            watched = self._program.jobs[group].watched
            if watched is None:
                misplaced |= paths
                continue
            for component in watched:
                misplaced |= paths - files.get(component, set())
        return misplaced

    def _file_lists(self, files: Mapping[str, set[str]]) -> dict[str, tuple[str, ...]]:
        if not self._program.reads_changed_files:
            return {}
        return {name: tuple(sorted(files[name])) for name in sorted(files)}


def _first(paths: Iterable[str]) -> str:
    return min(paths, default="")


def _first_of_each(paths_by_name: Mapping[str, set[str]]) -> dict[str, str]:
    return {name: min(paths) for name, paths in paths_by_name.items() if paths}
