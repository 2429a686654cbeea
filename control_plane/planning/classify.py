"""The phase that sorts changed paths: ignored, owned by components, or owned by none."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain, compress, repeat
from posixpath import normpath

from control_plane.model.catalog import STAGES
from control_plane.model.facts import DIFF_EVENTS, Facts
from control_plane.model.given import input_slot
from control_plane.model.location import NOWHERE
from control_plane.model.paths import WORKFLOW_FOLDER, Owner, places_of
from control_plane.model.phases import Change, Settings
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.planning.paths.matching import (
    Hits,
    OwnerIndex,
    PatternList,
    folders_of,
    lies_in,
    matches,
    reaches_into,
)


@dataclass(frozen=True, kw_only=True)
class Diff:
    """Changed paths as the rules see them."""

    paths: Sequence[str]
    submodules: Collection[str]  # Those of the paths that are submodules.
    folders: Collection[str] = ()  # Those that are folders in which anything may have changed.
    statuses: Mapping[str, str] | None = None  # Of the paths that were not just modified; None if unknown.


class Classifier:
    """A pack's patterns, filed so that many diffs can be sorted quickly."""

    def __init__(self, program: Program) -> None:
        self._program, self._paths = program, program.paths
        self._ignore = PatternList(program.paths.ignore)
        self._owners = OwnerIndex(program.paths.owners)
        self._taken_back = tuple(replace(own, negated=False) for own in program.paths.ignore if own.negated)
        self._folders = OwnerIndex([Owner(name="", patterns=self._taken_back, at=NOWHERE)]).folders
        self._folders |= self._owners.folders
        self._homes = tuple(f"{folder}/" for folder in self._paths.submodules)
        self._owners_of_folder = lru_cache(maxsize=256)(self._find_owners_of_folder)

    def classify(self, facts: Facts, settings: Settings) -> Change:
        """What the run's own change means."""
        if settings.caller:
            return self._call(facts, settings)
        if facts.changed_paths is None or facts.event not in DIFF_EVENTS:
            return Change(known=False)
        submodules = self._paths.submodules if facts.changed_submodules is None else facts.changed_submodules
        return self._sort(
            Diff(paths=facts.changed_paths, submodules=submodules, folders=(), statuses=_statuses(facts, "")),
            facts,
            settings,
        )

    def since_baseline(self, paths: Sequence[str], facts: Facts, settings: Settings) -> Change:
        """What the paths between a baseline and the run's base mean."""
        return self._sort(
            Diff(paths=paths, submodules={*self._paths.submodules, *(facts.changed_submodules or ())}), facts, settings
        )

    def caller_folder(self, caller: str) -> str:
        """Where the checkout holds a repository."""
        return self._paths.folder_of(caller) or caller.partition("/")[2].lower()

    def _call(self, facts: Facts, settings: Settings) -> Change:
        """The caller's paths lie under its folder. If they are unknown, the whole submodule counts as moved."""
        folder, inputs = self.caller_folder(settings.caller), self._program.inputs
        has_diff = facts.event in DIFF_EVENTS
        paths = facts.changed_paths if has_diff else None
        named = [f for n, s in inputs.items() if s.type == "folders" for f in as_list(settings.values[input_slot(n)])]
        if has_diff and paths is None:  # Nothing says that the named folders hold the whole change.
            named = []
        # A path says more than the folder that holds it, so a named folder counts only if no path lies in it.
        first = {name: min(touching(paths or (), [name]), default="") for name in named}
        whole = [f"{folder}/{name}" for name, path in first.items() if not path]
        if paths is None and not named:
            diff = Diff(paths=[folder], submodules=[folder])
        else:
            changed = [f"{folder}/{path}" for path in paths or ()]
            nested = [f"{folder}/{name}" for name in facts.changed_submodules or ()]
            diff = Diff(
                paths=[*changed, *whole],
                submodules=(),
                folders=[*nested, *whole],
                statuses=None if whole else _statuses(facts, f"{folder}/"),
            )
        change = self._sort(diff, facts, settings)
        if not self._paths.folder_of(settings.caller):
            change = replace(change, unowned=(folder,))  # A folder of that name may hold something else.
        return replace(
            change,
            relevant=change.relevant or folder,
            submodule=folder,
            control=min(touching(paths or (), _controls(facts)), default=""),
            within_caller=has_diff or bool(named),
            in_named_folders=tuple(f"{folder}/{path}" for path in first.values() if path),
        )

    def _sort(self, diff: Diff, facts: Facts, settings: Settings) -> Change:
        paths, present = list(diff.paths), set(diff.paths)
        controls = touching(paths, [*_controls(facts), *self._paths.job_files, *self._paths.run_files])
        used = self._used(paths, facts)
        submodules = present.intersection(diff.submodules)
        folders = submodules | (self._folders & present) | set(diff.folders)
        sources = _sources(present, folders, settings)
        ignored = self._ignored(paths, facts)
        ignored -= {*controls, *chain(*used.values()), *(submodules if settings.caller else ())}
        ignored -= {folder for folder in folders if any(reaches_into(own, folder) for own in self._taken_back)}
        read = {path for found in sources.values() for path in found}

        files: dict[str, list[str]] = {}
        unowned, left_out = self._own([path for path in paths if path not in ignored], folders, diff, files)
        self._own(sorted(ignored & read), folders, diff, files)
        ignored.update(left_out)
        ignored -= {*controls, *chain(*used.values()), *read}
        control = min(controls or self._misplaced(used, files), default="")
        elsewhere = self._of_other_workflows(unowned, facts, settings).difference(*used.values())
        kept = files if self._program.reads_changed_files else {}
        return Change(
            known=True,
            relevant=min(present - ignored, default=""),
            ignored=min(ignored, default=""),
            submodule=min(submodules, default=""),
            control=control,
            touched=dict(sorted((name, min(found)) for name, found in files.items() if found)),
            sources={stage: found[0] for stage, found in sources.items()},
            used={group: min(found) for group, found in used.items()},
            unowned=tuple(sorted({*unowned} - elsewhere)),
            files={name: tuple(sorted(set(found))) for name, found in sorted(kept.items())},
        )

    def _used(self, paths: list[str], facts: Facts) -> dict[str, list[str]]:
        """Return, for each job group, the changed paths that it runs or that its facts are read from."""
        used = {}
        for group, job in self._program.jobs.items():
            found = touching(paths, [*job.files, *facts.used_paths.get(group, ())])
            if found:
                used[group] = found
        return used

    def _misplaced(self, used: Mapping[str, list[str]], files: Mapping[str, list[str]]) -> list[str]:
        """Return the paths that a group uses, and whose components would not make its rules give it all its work."""
        owned = {name: set(files[name]) for name in files} if used else {}
        misplaced = []
        for group, paths in used.items():
            watched = self._program.jobs[group].watched
            for path in paths:
                if watched is None or any(path not in owned.get(name, ()) for name in watched):
                    misplaced.append(path)
        return misplaced

    def _ignored(self, paths: list[str], facts: Facts) -> set[str]:
        """Return the ignored paths. What the pack's workflows use is never among them.

        If the pack names its workflows, any other is ignored unless a component lists it.
        """
        entries, ignored = self._paths.entry_workflows, self._ignore.select(paths)
        workflows = list(compress(paths, map(str.startswith, paths, repeat(WORKFLOW_FOLDER))))
        if not workflows and not facts.workflows:
            return ignored
        for hits, group in self._owners.group(workflows if entries else ()).items():
            owners, _ = self._deciding(hits)
            if not self._answering(owners):
                ignored.update(group)
        called = self._paths.known_workflows if facts.workflows is None and entries else facts.workflows or ()
        return ignored - _parts_of(paths, [*entries, *called])

    def _of_other_workflows(self, paths: list[str], facts: Facts, settings: Settings) -> set[str]:
        """Return the paths that belong to the pack's other workflows alone, and so cannot affect this run."""
        others = set(facts.other_workflows)
        if facts.workflows is None and settings.workflow:
            others = {*self._paths.entry_workflows} - {settings.workflow, *self._paths.known_workflows}
        return _parts_of(paths, others) - _parts_of(paths, {*(facts.workflows or ())} - others)

    def _answering(self, owners: list[Owner]) -> list[Owner]:
        """Return the owners that lead to a job. A path with none of those is nobody's."""
        return [owner for owner in owners if owner.name not in self._paths.idle_owners]

    def _own(
        self, paths: list[str], folders: set[str], diff: Diff, files: dict[str, list[str]]
    ) -> tuple[list[str], list[str]]:
        """Adds each path to its owners' files. Returns those of no owner, and those that only a `!` took out."""
        unowned, left_out = list[str](), list[str]()
        for hits, group in self._owners.group([p for p in paths if p not in folders] if folders else paths).items():
            owners, claimed = self._deciding(hits)
            answering = self._answering(owners)
            for owner in owners:
                files.setdefault(owner.name, []).extend(_with_status(group, owner, diff))
            if not owners:
                (left_out if claimed else unowned).extend(group)
            elif all(owner.statuses for owner in answering):
                unowned += set(group).difference(*(_with_status(group, owner, diff) for owner in answering))
        # Inside a submodule, a path of no owner could matter to anything that is built from that submodule.
        wide = {path: path for path in (folders.intersection(paths) if folders else ())}
        for path in [path for path in unowned if path.startswith(self._homes)]:
            wide[path] = next(filter(path.startswith, self._homes)).removesuffix("/")
        unowned = [path for path in unowned if path not in wide]
        owners_of = {folder: self._owners_of_folder(folder) for folder in set(wide.values())}
        for path, folder in wide.items():
            owners, owned = owners_of[folder]
            if not owned and (home := next((f for f in self._paths.submodules if path.startswith(f"{f}/")), "")):
                owners, owned = self._owners_of_folder(home)
            for owner in owners:
                files.setdefault(owner.name, []).append(path)
            unowned += [path] * (not owned)
        return unowned, left_out

    def _deciding(self, hits: Hits) -> tuple[list[Owner], bool]:
        """The owners whose last matching pattern takes a path in, and whether any pattern took it in at all."""
        found = [self._owners.patterns[number] for number in sorted(hits)]
        last = {owner.name: None if pattern.negated else owner for owner, pattern in found}
        owners = [owner for owner in last.values() if owner]
        return owners, any(not p.negated for _, p in found)

    def _find_owners_of_folder(self, folder: str) -> tuple[list[Owner], bool]:
        """Everyone whose files may lie in a folder, and whether that accounts for the folder."""
        groups = (next(iter(self._owners.group([path]))) for path in (folder, f"{folder}/"))
        whole = next(filter(None, (self._deciding(hits)[0] for hits in groups)), [])
        parts = [(o, p) for o, p in self._owners.patterns if reaches_into(p, folder) and not matches(p, folder)]
        # The owners of a submodule's parts answer for all of it. Those of a folder inside it do not.
        parts_suffice = not folder.startswith(self._homes)
        named = parts_suffice and any(lies_in(pattern, folder) for _, pattern in parts)
        owners = list({owner.name: owner for owner in (*whole, *(o for o, _ in parts))}.values())
        is_owned = bool(self._answering(whole)) or (named and self._answering(owners) == owners)
        return owners, is_owned


def touching(paths: Iterable[str], places: Collection[str]) -> list[str]:
    """The paths at or under one of these places, or that are a submodule which holds one."""
    if not places:
        return []
    names = {normpath(place) for place in places}
    exact, under = names | folders_of(names), tuple("" if name == "." else f"{name}/" for name in names)
    return [path for path in paths if path in exact or path.startswith(under)]


def _parts_of(paths: list[str], names: Collection[str]) -> set[str]:
    """Return the paths that are, or lie in, the named workflows and local actions."""
    return set(touching(paths, [path for name in names for path in places_of(name)]))


def _controls(facts: Facts) -> list[str]:
    """The files and folders that decide what a run does: its workflow and its pack."""
    return [*facts.pack_paths, WORKFLOW_FOLDER + facts.workflow] if facts.workflow else facts.pack_paths


def _statuses(facts: Facts, prefix: str) -> dict[str, str] | None:
    if facts.added_paths is None and facts.deleted_paths is None:
        return None
    lists = {"added": facts.added_paths, "deleted": facts.deleted_paths}
    return {prefix + path: status for status, paths in lists.items() for path in paths or ()}


def _with_status(paths: list[str], owner: Owner, diff: Diff) -> list[str]:
    if not owner.statuses or diff.statuses is None:
        return paths
    return [path for path in paths if diff.statuses.get(path, "modified") in owner.statuses]


def _sources(paths: set[str], folders: set[str], settings: Settings) -> dict[str, list[str]]:
    """For each stage, the changed paths that it says it is built from. There, `*` crosses `/`."""
    found: dict[str, list[str]] = {}
    for stage, record in settings.catalogs[STAGES].records.items():
        for source in record.values.get("sources", ()):  # type: ignore[union-attr]
            hits = paths & {source, *folders_of([source])}
            if (lead := source.split("*")[0].split("?")[0].split("[")[0]) != source:
                hits.update(path for path in paths if fnmatchcase(path, source))
                hits.update(folder for folder in folders if folder.startswith(lead))
            if hits:
                found[stage] = sorted(hits.union(found.get(stage, ())))
    return found
