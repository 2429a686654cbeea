"""Probes the URLs in a group's rows before its jobs fan out."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from control_plane.clients.http import fetch
from control_plane.clients.index import distributions
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError
from control_plane.model.catalog import PLATFORMS
from control_plane.model.plan import Row
from control_plane.model.program import Artifact, Job, Program
from control_plane.model.values import text
from control_plane.workflow.chain.installs import Machine, NotInstallable, files_to_install, project_patterns

MAX_PROBES_AT_ONCE = 32


def unusable_urls(rules: Program, group: str, rows: list[Row], timeout: float) -> dict[str, list[str]]:
    """Each problem, with the names of the rows that it stops."""
    job = rules.jobs[group]
    users: dict[str, list[tuple[Artifact, Row]]] = defaultdict(list)
    for key, name in job.consumed.items():
        for row in rows:
            if row.get(key):
                users[text(row[key])].append((rules.artifacts[name], row))
    problems: dict[str, list[str]] = defaultdict(list)
    declared = (name for name, record in rules.catalogs[PLATFORMS].records.items() if record.at)
    platform = next(declared, "")
    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        for found in pool.map(lambda url: _probe(url, job, users[url], platform, timeout), users):
            for message, row in found:
                problems[message].append(job.row_name(row))
    return problems


def _probe(
    url: str, job: Job, users: list[tuple[Artifact, Row]], platform: str, timeout: float
) -> list[tuple[str, Row]]:
    patterns = sorted({pattern for artifact, _ in users for pattern in project_patterns(artifact)})
    if not patterns:
        problem = _file_problem(url, timeout)
        return [(problem, row) for _, row in users if problem]
    try:
        files = list(distributions(url, patterns, timeout, as_pip=True))
    except ServiceError as error:
        return [(str(error), row) for _, row in users]
    problems: list[tuple[str, Row]] = []
    downloads: dict[str, list[Row]] = defaultdict(list)
    for artifact, row in users:
        try:
            for file in files_to_install(artifact, row, Machine.of(job, row, platform), files):
                downloads[file.url].append(row)
        except NotInstallable as error:
            problems.append((f"{hide_secrets(url)} {error}", row))
    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        for link, problem in zip(downloads, pool.map(lambda to: _file_problem(to, timeout), downloads), strict=True):
            problems += [(f"a link on {hide_secrets(url)} is broken: {problem}", r) for r in downloads[link] if problem]
    return problems


def _file_problem(url: str, timeout: float) -> str:
    try:
        fetch(url, timeout=timeout, first_byte=True)
    except ServiceError as error:
        return str(error)
    return ""
