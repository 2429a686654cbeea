"""Finds the changed paths that a run itself reads: its pack, its workflows, and the files of its jobs and stages."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from control_plane.model.catalog import STAGES
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER, places_of
from control_plane.model.phases import Settings
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.planning.paths.matching import SortedPaths, folders_of

_WILDCARD = re.compile(r"[*?\[]")


def control_places(facts: Facts) -> list[str]:
    """Return the files and folders that decide what a run does: its pack and its workflow."""
    if facts.workflow:
        return [*facts.pack_paths, WORKFLOW_FOLDER + facts.workflow]
    return facts.pack_paths


def used_by_groups(paths: SortedPaths, program: Program, facts: Facts) -> dict[str, set[str]]:
    """Return, for each job group, the changed paths that it runs or that its facts are read from."""
    used = {}
    for group, job in program.jobs.items():
        found = paths.touching([*job.files, *facts.used_paths.get(group, ())])
        if found:
            used[group] = found
    return used


def sources_of_stages(paths: SortedPaths, folders: set[str], settings: Settings) -> dict[str, set[str]]:
    """Return, for each stage, the changed paths that it says it is built from."""
    sources: dict[str, set[str]] = {}
    for stage, catalog_entry in settings.catalogs[STAGES].entries.items():
        for source in as_list(catalog_entry.values.get("sources", ())):
            found = _changed_parts_of_source(source, paths, folders)
            if found:
                sources.setdefault(stage, set()).update(found)
    return sources


def _changed_parts_of_source(source: str, paths: SortedPaths, folders: set[str]) -> set[str]:
    """Return the paths that are a stage's source, hold it or match it. In a source, `*` crosses `/`."""
    found = {place for place in (source, *folders_of([source])) if place in paths}
    wildcard = _WILDCARD.search(source)
    if wildcard:
        start = source[: wildcard.start()]
        found.update(path for path in paths.starting_with(start) if fnmatchcase(path, source))
        found.update(folder for folder in folders if folder.startswith(start))
    return found


def of_own_workflows(paths: SortedPaths, program: Program, facts: Facts) -> set[str]:
    """Return the paths that belong to one of the pack's workflows, or to something that it calls."""
    entries = program.paths.entry_workflows
    called: Collection[str] = facts.workflows or ()
    if facts.workflows is None and entries:
        called = program.paths.known_workflows
    return _parts_of(paths, [*entries, *called])


def of_other_workflows(paths: SortedPaths, program: Program, facts: Facts, settings: Settings) -> set[str]:
    """Return the paths that belong to the pack's other workflows alone, and so cannot affect this run."""
    others = set(facts.other_workflows)
    if facts.workflows is None and settings.workflow:
        others = set(program.paths.entry_workflows) - {settings.workflow, *program.paths.known_workflows}
    reached = set(facts.workflows or ()) - others
    return _parts_of(paths, others) - _parts_of(paths, reached)


def _parts_of(paths: SortedPaths, names: Collection[str]) -> set[str]:
    """Return the paths that are, or lie in, the named workflows and local actions."""
    places: list[str] = []
    for name in names:
        places += places_of(name)
    return paths.touching(places)
