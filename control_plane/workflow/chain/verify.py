"""Probes the URLs in a group's rows before its jobs fan out."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from control_plane.clients.http import fetch
from control_plane.clients.index import distributions
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError
from control_plane.model.catalog import PLATFORMS
from control_plane.model.plan import Row
from control_plane.model.program import Artifact, Program
from control_plane.model.values import text
from control_plane.workflow.chain.installs import Machine, NotInstallable, files_to_install, project_patterns

MAX_PROBES_AT_ONCE = 32

Problems = dict[str, list[str]]  # Each message, with the names of the rows that it stops.


@dataclass(frozen=True, kw_only=True)
class _User:
    """A row that holds an artifact's URL."""

    artifact: Artifact
    row: Row
    name: str
    machine: Machine


def unusable_urls(rules: Program, group: str, rows: list[Row], timeout: float) -> Problems:
    """Probe each distinct URL of the rows once, all at the same time, and return what is wrong."""
    users = _users_by_url(rules, group, rows)
    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        probes = [pool.submit(_probe, url, users[url], timeout) for url in users]
    problems: Problems = defaultdict(list)
    for probe in probes:
        for message, row_names in probe.result().items():
            problems[message] += row_names
    return problems


def _users_by_url(rules: Program, group: str, rows: list[Row]) -> dict[str, list[_User]]:
    job = rules.jobs[group]
    declared_platforms = [name for name, platform in rules.catalogs[PLATFORMS].entries.items() if platform.at]
    default_platform = declared_platforms[0] if declared_platforms else ""
    users: dict[str, list[_User]] = defaultdict(list)
    for key, artifact_name in job.consumed.items():
        for row in rows:
            if not row.get(key):
                continue
            user = _User(
                artifact=rules.artifacts[artifact_name],
                row=row,
                name=job.row_name(row),
                machine=Machine.of(job, row, default_platform),
            )
            users[text(row[key])].append(user)
    return users


def _probe(url: str, users: list[_User], timeout: float) -> Problems:
    """Probe a URL as an index if its users install packages from it, and otherwise as a file."""
    patterns: set[str] = set()
    for user in users:
        patterns.update(project_patterns(user.artifact))
    try:
        if patterns:
            return _probe_index(url, sorted(patterns), users, timeout)
        fetch(url, timeout=timeout, first_byte=True)
    except ServiceError as error:
        return {str(error): [user.name for user in users]}
    return {}


def _probe_index(url: str, patterns: list[str], users: list[_User], timeout: float) -> Problems:
    """Check that the index offers each row its packages, and that the link to each of those works."""
    files = list(distributions(url, patterns, timeout, as_pip=True))
    problems: Problems = defaultdict(list)
    rows_by_link: dict[str, list[str]] = defaultdict(list)
    for user in users:
        try:
            for file in files_to_install(user.artifact, user.row, user.machine, files):
                rows_by_link[file.url].append(user.name)
        except NotInstallable as error:
            problems[f"{hide_secrets(url)} {error}"].append(user.name)

    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        downloads = {link: pool.submit(fetch, link, timeout=timeout, first_byte=True) for link in rows_by_link}
    for link, download in downloads.items():
        try:
            download.result()
        except ServiceError as error:
            problems[f"a link on {hide_secrets(url)} is broken: {error}"] += rows_by_link[link]
    return problems
