"""Finds regular expressions that cannot be compiled."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.errors import InputError
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.model.values import regex
from control_plane.pack.written_rules import every_table


def check(pack: CheckedPack) -> Iterator[Finding]:
    for at, pattern in _written(pack.program):
        try:
            regex(pattern)
        except InputError as error:
            yield pack.finding(at, str(error))


def _written(program: Program) -> Iterator[tuple[Location, str]]:
    """Yield the place and the text of each regular expression in the pack."""
    for setting in program.inputs.values():
        yield setting.at, setting.pattern
    for label in program.labels.values():
        yield label.setting.at, label.setting.pattern
    for at, table in every_table(program):
        for entry in table:
            if entry.edits:
                place_of_entry = entry.rule.at if entry.rule else at
                yield place_of_entry, entry.edits.extract
