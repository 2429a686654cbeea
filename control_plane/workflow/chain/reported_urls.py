"""Picks a row's URL from what its producer reported. One platform's build never stands in for another's."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from control_plane.model.expressions import PLATFORM
from control_plane.model.plan import JobGroupDecision, Row
from control_plane.model.program import Artifact, Job, Program
from control_plane.model.values import text, web_url
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues
from control_plane.workflow.rows import key_of


@dataclass(frozen=True, kw_only=True)
class Source:
    """One job of a producer, or one leg of its matrix."""

    output: Callable[[str], str]
    platforms: frozenset[str]  # Those that it may have built for. With none, it serves every platform.
    row: Row | None = None  # Only a leg has a row, a name and a runner.
    name: str = ""
    runner: str = ""


class RowPlatforms:
    """Tells the platform of a group's rows. A plan does not list it, and a row may show it only by its runner."""

    def __init__(self, rules: Program, job: Job, decision: JobGroupDecision) -> None:
        self._key = key_of(rules, job, PLATFORM)
        self._values = {platform: PossibleValues(rules, job, platform) for platform in decision.platforms}
        self._all = frozenset(decision.platforms)
        self._keys = list(job.cells)

    def of(self, row: Row) -> frozenset[str]:
        """Return the platforms that the row can be for. That is none if it is for no particular one."""
        if self._key in row:
            return frozenset([text(row[self._key])])
        fitting = frozenset(platform for platform, values in self._values.items() if self._fits(row, values))
        return fitting or self._all  # An override can give a row values that the pack has for no platform.

    def _fits(self, row: Row, values: PossibleValues) -> bool:
        for key in self._keys:
            possible = values.of_key(key)
            if UNKNOWN not in possible and text(row.get(key, "")) not in map(text, possible):
                return False
        return True


def reported_url(
    artifact: Artifact, row: Row, platforms: frozenset[str], runner: str, sources: Sequence[Source]
) -> str:
    """Return the URL for a row on one of these platforms. A ValueError's message follows the producer's name."""
    name = artifact.output
    own = [source for source in sources if not platforms or not source.platforms or platforms & source.platforms]
    for source in own:
        if source.row is not None and not artifact.keyed_by and not source.output(name):
            raise ValueError(f"[{source.name}] reported no {name}; write it to GITHUB_OUTPUT in that job")
    if not any(source.output(name) for source in own):
        raise ValueError(f"reported no {name}; make it an output of that job")
    wanted = [key for key in (text(row.get(artifact.keyed_by, "")), artifact.fallback) if key]
    offers = _offers(artifact, wanted, own)
    urls = set(filter(None, offers))
    if not urls:
        raise ValueError(f"reported no {name} entry for {' or '.join(wanted)}; check that it was uploaded")
    if len(urls) > 1:
        raise ValueError(f"reports several {name} for this row; map one job to it, or tell them apart by `keyed_by`")
    reporters = [source for source, offer in zip(own, offers, strict=True) if offer]
    for source, offer in zip(own, offers, strict=True):
        if not offer and _may_be_the_rows_own(artifact, source, reporters, platforms, runner):
            raise ValueError(
                f"[{source.name or ', '.join(sorted(source.platforms))}] reported no {name} for this row, and what "
                "another platform's job made cannot stand in; write it to GITHUB_OUTPUT in that job"
            )
    try:
        return str(web_url(urls.pop()))
    except ValueError as error:
        raise ValueError(f"reported a URL in {name} that cannot be used: {error}") from None


def _offers(artifact: Artifact, wanted: list[str], sources: list[Source]) -> list[str]:
    """Return each source's URL, or empty text. With `keyed_by`, that is for the first wanted key that any has."""
    if not artifact.keyed_by:
        return [source.output(artifact.output) for source in sources]
    tables = [_table(artifact, source) for source in sources]
    for key in wanted:
        offers = [table.get(key.lower(), "") for table in tables]
        if any(offers):
            return offers
    return []


def _may_be_the_rows_own(
    artifact: Artifact, silent: Source, reporters: list[Source], platforms: frozenset[str], runner: str
) -> bool:
    """Tell whether a source that gave no URL may be for the row's platform, while those that gave one are not."""
    if _own_key(artifact, silent) not in (_own_key(artifact, source) for source in reporters):
        return False
    if platforms and silent.platforms:
        return not any(len(platforms | source.platforms) == 1 for source in reporters)
    # With no platforms to go by, only the runners can show that two legs make the same thing.
    reporters_runners = {source.runner for source in reporters}
    return not silent.output(artifact.output) and reporters_runners.isdisjoint((silent.runner, runner))


def _own_key(artifact: Artifact, source: Source) -> str:
    return text((source.row or {}).get(artifact.keyed_by, "")).lower()


def _table(artifact: Artifact, source: Source) -> dict[str, str]:
    """Read a source's URLs by key. A leg whose row has the key may report a plain URL."""
    report = source.output(artifact.output)
    if not report:
        return {}
    if _own_key(artifact, source) and not report.startswith("{"):
        return {_own_key(artifact, source): report}
    try:
        table = json.loads(report)
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict) or not all(isinstance(url, str | None) for url in table.values()):
        raise ValueError(f"reported a {artifact.output} that is not a JSON object of URLs; correct that job")
    return {key.lower(): (url or "").strip() for key, url in table.items()}
