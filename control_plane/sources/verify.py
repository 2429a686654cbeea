"""Probes the URLs in a group's rows before its jobs fan out."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from packaging.version import InvalidVersion, Version

from control_plane.engine.plan import Row
from control_plane.engine.rows import row_name
from control_plane.engine.rules import Artifact, Rules
from control_plane.engine.values import text
from control_plane.errors import ServiceError
from control_plane.sources.http import fetch
from control_plane.sources.index import distributions, matches

MAX_PROBES_AT_ONCE = 32


def unusable_urls(rules: Rules, group: str, rows: list[Row], timeout: float) -> dict[str, list[str]]:
    """Each problem, with the names of the rows that it stops."""
    makers = rules.artifacts()
    users: dict[str, list[tuple[Artifact, Row]]] = defaultdict(list)
    for key, name in rules.consumed(group).items():
        for row in rows:
            if row.get(key):
                users[text(row[key])].append((makers[name][1], row))
    problems: dict[str, list[str]] = defaultdict(list)
    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        for found in pool.map(lambda url: _probe(url, users[url], timeout), users):
            for message, row in found:
                problems[message].append(row_name(rules.jobs[group], row))
    return problems


def _probe(url: str, users: list[tuple[Artifact, Row]], timeout: float) -> list[tuple[str, Row]]:
    patterns = [p for artifact, _ in users if artifact.kind == "index" for p in artifact.packages or ["*"]]
    try:
        if not patterns:
            fetch(url, timeout=timeout, first_byte=True)
            return []
        offered: dict[str, set[Version]] = defaultdict(set)
        for file in distributions(url, patterns, timeout):
            offered[file.name].add(file.version)
    except ServiceError as error:
        return [(str(error), row) for _, row in users]
    gaps = ((_gap(artifact, row, offered), row) for artifact, row in users if artifact.version_key)
    return [(f"{url} {gap}", row) for gap, row in gaps if gap]


def _gap(artifact: Artifact, row: Row, offered: dict[str, set[Version]]) -> str:
    """An index must have one of the packages, and each that it has at the row's version."""
    wanted = text(row.get(artifact.version_key, ""))
    versions = {
        pattern: {version for name in offered if matches(name, [pattern]) for version in offered[name]}
        for pattern in artifact.packages or ["*"]
    }
    present = {pattern: found for pattern, found in versions.items() if found} or versions
    if not (lacking := [pattern for pattern, found in present.items() if not _holds(found, wanted)]):
        return ""
    newest = sorted({version for pattern in lacking for version in versions[pattern]}, reverse=True)[:5]
    return (
        f"does not offer {' or '.join(lacking)} at exactly "
        f"{wanted or f'the {artifact.version_key} of the row, which is empty'}; "
        f"it offers {', '.join(map(str, newest)) or 'nothing'}"
    )


def _holds(versions: set[Version], wanted: str) -> bool:
    try:
        return Version(wanted) in versions
    except InvalidVersion:
        return False
