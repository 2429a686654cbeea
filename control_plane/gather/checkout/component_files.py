"""Lists each component's files, for a pack that extracts names from the changed ones.

Where every component counts as changed, such a pack needs the names that all the files would give.
"""

from collections.abc import Iterator
from pathlib import Path

from control_plane.clients.tracked_files import checkout_files
from control_plane.model.expressions import Ref, Table
from control_plane.model.given import CHANGED_FILES
from control_plane.model.program import Program
from control_plane.model.values import extracted
from control_plane.pack.compile.symbols import slots_in
from control_plane.planning.paths.matching import PatternList

_WHOLE_PATH = "(?s).+"


def component_files(program: Program, root: Path) -> dict[str, list[str]] | None:
    """Return one file of each component for each name that the pack can extract, or None if none is needed or known."""
    patterns = _extracts(program)
    if not patterns:
        return None
    checkout = checkout_files(root)
    if checkout.root is None:
        return None
    ignored = PatternList(program.paths.ignore).select(checkout.paths)
    found = {}
    for owner in program.paths.owners:
        samples: dict[tuple[str, ...], str] = {}
        for path in sorted(PatternList(owner.patterns).select(checkout.paths) - ignored):
            names = tuple(extracted(pattern, path) for pattern in patterns)
            samples.setdefault(names, path)
        found[owner.name] = list(samples.values())
    return found


def _extracts(program: Program) -> list[str]:
    """Return the regular expressions by which the pack tells one changed file from another."""
    if not program.reads_changed_files:
        return []
    tables = [table for table in _tables(program) if _reads_changed_files(program, table)]
    entries = [entry for table in tables for entry in table]
    patterns = {entry.edits.extract for entry in entries if entry.edits and entry.edits.extract}
    for entry in entries:
        is_copy = type(entry.value) is Ref and entry.rule is None and not (entry.edits and entry.edits.replace)
        if patterns and entry.loop and not is_copy:
            return [_WHOLE_PATH]  # The expressions may see something other than the paths.
    return sorted(patterns)


def _tables(program: Program) -> Iterator[Table]:
    tables = [fact.table for fact in program.facts.values()]
    tables += [axis.table for job in program.jobs.values() for axis in job.axes]
    tables += [output.table for output in (*program.outputs.values(), *program.step_outputs.values())]
    for table in tables:
        yield table
        tables += [member for entry in table for _, member in entry.members or ()]


def _reads_changed_files(program: Program, table: Table) -> bool:
    return any(CHANGED_FILES in program.facts[slot].reads for slot in slots_in(table))
