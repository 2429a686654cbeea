"""Lists each component's files, for a pack that extracts names from the changed ones.

Where every component counts as changed, such a pack needs the names that all the files would give.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from control_plane.clients.tracked_files import checkout_files
from control_plane.model.expressions import Entry, Ref, Table
from control_plane.model.given import CHANGED_FILES
from control_plane.model.program import Program
from control_plane.model.values import extracted
from control_plane.pack.compile.symbols import slots_in
from control_plane.planning.paths.matching import PatternList

_WHOLE_PATH = "(?s).+"


def component_files(program: Program, root: Path) -> dict[str, list[str]] | None:
    """Return one file of each component for each name that the pack can extract.

    Return None if the pack extracts no names, or if there is no checkout.
    """
    patterns = _extract_patterns(program)
    if not patterns:
        return None
    checkout = checkout_files(root)
    if checkout.root is None:
        return None
    ignored = PatternList(program.paths.ignore).select(checkout.paths)
    files_by_component = {}
    for owner in program.paths.owners:
        owned = PatternList(owner.patterns).select(checkout.paths)
        files_by_component[owner.name] = _one_path_for_each_name(owned - ignored, patterns)
    return files_by_component


def _one_path_for_each_name(paths: Iterable[str], patterns: list[str]) -> list[str]:
    """Keep only the first of the paths from which the patterns extract the same names."""
    first_paths: dict[tuple[str, ...], str] = {}
    for path in sorted(paths):
        names = tuple(extracted(pattern, path) for pattern in patterns)
        first_paths.setdefault(names, path)
    return list(first_paths.values())


def _extract_patterns(program: Program) -> list[str]:
    """Return the regular expressions by which the pack tells one changed file from another."""
    if not program.reads_changed_files:
        return []
    entries: list[Entry] = []
    for table in _tables(program):
        if _reads_changed_files(program, table):
            entries += table

    patterns = {entry.edits.extract for entry in entries if entry.edits and entry.edits.extract}
    if patterns and any(_may_alter_paths(entry) for entry in entries):
        return [_WHOLE_PATH]  # The patterns may then see other text than the paths, so every file is needed.
    return sorted(patterns)


def _may_alter_paths(entry: Entry) -> bool:
    """Tell whether an entry has a loop that filters or rewrites its items."""
    if not entry.loop:
        return False
    replaces_text = bool(entry.edits and entry.edits.replace)
    return type(entry.value) is not Ref or entry.rule is not None or replaces_text


def _tables(program: Program) -> Iterator[Table]:
    """Yield the table of each fact, matrix axis and output, and of each member of their JSON objects."""
    tables = [fact.table for fact in program.facts.values()]
    for job in program.jobs.values():
        tables += [axis.table for axis in job.axes]
    tables += [output.table for output in program.outputs.values()]
    tables += [output.table for output in program.step_outputs.values()]
    for table in tables:  # The list grows as members are found.
        yield table
        for entry in table:
            tables += [member for _, member in entry.members or ()]


def _reads_changed_files(program: Program, table: Table) -> bool:
    return any(CHANGED_FILES in program.facts[slot].reads for slot in slots_in(table))
