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
    wanted = [(a, text(row.get(a.version_key, "")), row) for a, row in users if a.version_key and patterns]
    offered: set[tuple[str, Version]] = set()
    missing = wanted
    try:
        if not patterns:
            fetch(url, timeout=timeout, first_byte=True)
        for file in distributions(url, patterns, timeout) if patterns else ():
            offered.add((file.name, file.version))
            if not (missing := [want for want in missing if not _provides(*want[:2], file.name, file.version)]):
                break
    except ServiceError as error:
        return [(str(error), row) for _, row in users]
    newest = ", ".join(map(str, sorted({version for _, version in offered}, reverse=True)[:5])) or "nothing"
    return [
        (
            f"{url} does not offer {' or '.join(artifact.packages) or 'a package'} at exactly "
            f"{version or f'the {artifact.version_key} of the row, which is empty'}; it offers {newest}",
            row,
        )
        for artifact, version, row in missing
    ]


def _provides(artifact: Artifact, wanted: str, name: str, version: Version) -> bool:
    try:
        return version == Version(wanted) and matches(name, artifact.packages or ["*"])
    except InvalidVersion:
        return False
