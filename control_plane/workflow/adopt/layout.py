"""Lays new parts of a workflow out as the file lays out its jobs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.workflow_file import child, entries, items
from control_plane.workflow.adopt.source import Source, start_of
from control_plane.workflow.generate.yaml_text import to_yaml

_EMITTED_INDENT = 2
_DASH = "- "


@dataclass(frozen=True, kw_only=True)
class _Indents:
    table: int  # From a key to the keys inside it.
    dash: int  # From a key to the dashes of its list.
    item: int = len(_DASH)  # From a dash to its item.


def entry_lines(source: Source, column: int, new_entries: Mapping[str, Any]) -> list[str]:
    """Write entries for a block mapping whose keys start at `column`."""
    indents = _indents_of(source)
    key_columns: dict[int, int] = {}  # From the emitter's column of the latest key to the file's.
    lines = []
    for line in filter(None, to_yaml("", new_entries).splitlines()):
        content = line.lstrip()
        emitted = len(line) - len(content)
        outer = key_columns.get(emitted - _EMITTED_INDENT, 0)
        if content.startswith(_DASH):
            start = outer + indents.dash
            content = "-".ljust(indents.item) + content.removeprefix(_DASH)
            key_columns[emitted + _EMITTED_INDENT] = start + indents.item
        else:
            start = key_columns.setdefault(emitted, outer + indents.table if emitted else column)
            key_columns = {place: known for place, known in key_columns.items() if place <= emitted}
        lines.append(" " * start + content)
    return lines


def has_gaps_between_jobs(source: Source) -> bool:
    """Tell whether an empty line sets the jobs apart, as is usual. A file with one job cannot say otherwise."""
    for key, _ in source.jobs.value[1:]:
        above = source.line_above(start_of(key))
        lines_between = source.text[above : source.line_start(start_of(key))].splitlines()
        if source.follows_empty_line(above) or not all(map(str.strip, lines_between)):
            return True
    return len(source.jobs.value) == 1


def _indents_of(source: Source) -> _Indents:
    """Measure the first job that has its steps in block style."""
    job_column = source.column_of_keys(source.jobs)
    for job in entries(source.jobs).values():
        steps = child(job, "steps")
        if not steps or not items(steps) or getattr(steps, "flow_style", False):
            continue
        dash = source.first_token(steps, (yaml.BlockEntryToken,))
        first_step = source.token_after(start_of(dash) + 1)
        key_column = source.column_of_keys(job)
        dash_column = len(source.before_on_line(start_of(dash)))
        item_column = len(source.before_on_line(start_of(first_step)))
        return _Indents(
            table=key_column - job_column,
            dash=max(dash_column - key_column, 0),
            item=max(item_column - dash_column, len(_DASH)),
        )
    usual = job_column - source.column_of_keys(source.document)
    return _Indents(table=usual, dash=usual)
