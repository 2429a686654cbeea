"""Compiles how long a pack's jobs take."""

from collections.abc import Collection

from control_plane.errors import unknown
from control_plane.model.program import Duration
from control_plane.pack.read.node import Node

_MINUTES_LIMIT = 1_000_000


def read_durations(root: Node, jobs: Collection[str]) -> dict[str, tuple[Duration, ...]]:
    """Return each group's durations: one for all its jobs, or one for each set of words that their names may hold."""
    found: dict[str, list[Duration]] = {}
    for key in ("minutes", "assumed_minutes"):
        for group, node in root[key].table().items():
            if group not in jobs:
                node.fail(unknown("job group", group, jobs))
            for item in node.expanded("*").table().values():
                duration = _read_duration(item, assumed=key == "assumed_minutes")
                found.setdefault(group, []).append(duration)
    return {group: tuple(durations) for group, durations in found.items()}


def _read_duration(node: Node, *, assumed: bool) -> Duration:
    minutes = node.value
    is_number = type(minutes) in (int, float)
    if not is_number or not 0 <= minutes < _MINUTES_LIMIT:
        node.fail("It must be a number of minutes, from 0 up. Put a name that has a dot in it in quotes.")
    words = frozenset(node.name.lower().split())
    return Duration(words=words - {"*"}, minutes=minutes, assumed=assumed)
