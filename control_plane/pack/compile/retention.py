"""Compiles how long releases are kept."""

from control_plane.model.retention import Retention
from control_plane.pack.compile.templates import checked_regex
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RETENTION

MAX_DAYS = 36_500


def read_retention(table: Node) -> dict[str, Retention]:
    return {name: _read_policy(node) for name, node in table.table().items()}


def _read_policy(node: Node) -> Retention:
    node.section(RETENTION)
    days = node.required("days", "how long the releases are kept.")
    if not 1 <= days.number() <= MAX_DAYS:
        days.must_be(f"from 1 to {MAX_DAYS:,}")
    retention = Retention(
        rolling_tag=node["rolling_tag"].text(),
        dated_tags=checked_regex(node["dated_tags"]),
        days=days.number(),
    )
    if not retention.rolling_tag and not retention.dated_tags:
        node.fail("It covers no release. Give it rolling_tag, dated_tags or both.")
    return retention
