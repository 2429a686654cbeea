"""The phase that puts together every fact that is given to the rules."""

import datetime

from control_plane.model.catalog import COMPONENTS
from control_plane.model.facts import DIFF_EVENTS, Facts
from control_plane.model.file_list import FileList, all_files, changed_files
from control_plane.model.given import CHANGED_FILES, DOUBTFUL_FACTS, MATCHED, NO_DOUBT, WEEKDAYS, doubt_slot
from control_plane.model.phases import Change, Context, Impact, Settings
from control_plane.model.program import Program
from control_plane.model.values import Value


def context(program: Program, facts: Facts, settings: Settings, change: Change, impact: Impact) -> Context:
    """Put the facts of the run and of its change beside those of its settings."""
    repository = facts.repository or program.repository
    values: dict[str, Value] = {
        **settings.values,
        "draft": facts.draft,
        "actor": facts.actor,
        "tag": facts.tag,
        "repository": repository,
        "repository_lower": repository.lower(),
        "fork": facts.fork,
        "head_ref": facts.head_ref,
        "base_ref": facts.base_ref,
        "run_id": facts.run_id,
        "sha": facts.sha,
        "short_sha": facts.sha[:8],
        "date": facts.date,
        "yyyymmdd": facts.date.replace("-", ""),
        "weekday": WEEKDAYS[datetime.date.fromisoformat(facts.date).weekday()],
        "paths_known": change.known,
        "relevant_change": not change.known or bool(change.relevant),
        "submodule_changed": bool(change.submodule),
        "unowned_change": change.affects_everything,
        "changed": impact.changed,
        "affected": impact.affected,
        MATCHED: tuple(change.matched if change.known else program.paths.filters),
        CHANGED_FILES: _file_lists(program, facts, settings, change, impact),
    }
    doubts = _doubts(facts, settings, change)
    for name in DOUBTFUL_FACTS:
        values[doubt_slot(name)] = doubts.get(name, NO_DOUBT)
    return Context(settings=settings, values=values)


def _file_lists(
    program: Program, facts: Facts, settings: Settings, change: Change, impact: Impact
) -> dict[str, FileList]:
    """Return the changed files of each component, if the pack asks for any."""
    if not program.reads_changed_files:
        return {}
    prefix = f"{change.submodule}/" if change.within_caller else ""
    deleted = {prefix + path for path in facts.deleted_paths or ()}
    is_exact = not change.changes_everything
    affected = set(impact.affected)
    lists = {}
    for name in settings.catalogs[COMPONENTS].entries:
        paths = change.files.get(name, ())
        # A job that runs because the component is affected would check nothing with an empty list.
        if is_exact and (paths or name not in affected):
            lists[name] = changed_files(paths, deleted.intersection(paths))
            continue
        every_path = None
        if facts.component_files is not None:
            every_path = sorted({*paths, *facts.component_files.get(name, ())})
        lists[name] = all_files(every_path, is_touched=not is_exact)
    return lists


def _doubts(facts: Facts, settings: Settings, change: Change) -> dict[str, Value]:
    """Return, for each fact whose value is only supposed, the other extreme of what it could be."""
    doubts: dict[str, Value] = {}
    if change.affects_everything:
        doubts["affected"] = tuple(settings.catalogs[COMPONENTS].needed_by.closure(change.touched))
    if change.changes_everything:
        doubts["unowned_change"] = False
        doubts["changed"] = tuple(change.touched)
        doubts[CHANGED_FILES] = False
    if not change.known:
        doubts["relevant_change"] = False
        doubts[MATCHED] = ()
    if not change.known and facts.event in DIFF_EVENTS:
        doubts["submodule_changed"] = True
    return doubts
