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


class NoUrl(Exception):
    """A row cannot be given a URL. The message completes a sentence that starts with the producer's name."""


@dataclass(frozen=True, kw_only=True)
class Consumer:
    """A row that needs a URL."""

    row: Row
    platforms: frozenset[str]  # Those that it may be for. With none, it is for no particular one.
    runner: str


@dataclass(frozen=True, kw_only=True)
class Source:
    """One job of a producer, or one leg of its matrix."""

    output: Callable[[str], str]
    platforms: frozenset[str]  # Those that it may have built for. With none, it serves every platform.
    row: Row | None = None  # Only a leg has a row, a name and a runner.
    name: str = ""
    runner: str = ""

    def may_serve(self, consumer: Consumer) -> bool:
        """Tell whether it may have built for the consumer's platform."""
        if not self.platforms or not consumer.platforms:
            return True
        return bool(self.platforms & consumer.platforms)

    def key_for(self, artifact: Artifact) -> str:
        """Return its own row's value of the artifact's `keyed_by`, in lower case, or empty text."""
        if not self.row:
            return ""
        return text(self.row.get(artifact.keyed_by, "")).lower()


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
        """Tell whether each of the row's values is one that the pack can give on a platform."""
        for key in self._keys:
            possible = values.of_key(key)
            if UNKNOWN not in possible and text(row.get(key, "")) not in map(text, possible):
                return False
        return True


def reported_url(artifact: Artifact, consumer: Consumer, all_sources: Sequence[Source]) -> str:
    """Return the artifact's URL for one row. Raise NoUrl unless exactly one was reported for it."""
    name = artifact.output
    sources = [source for source in all_sources if source.may_serve(consumer)]
    _check_reported(artifact, sources)

    wanted_keys = [text(consumer.row.get(artifact.keyed_by, "")), artifact.fallback]
    wanted_keys = [key for key in wanted_keys if key]
    offers = _offers(artifact, wanted_keys, sources)
    urls = set(offers) - {""}
    if not urls:
        raise NoUrl(f"reported no {name} entry for {' or '.join(wanted_keys)}; check that it was uploaded")
    if len(urls) > 1:
        raise NoUrl(f"reports several {name} for this row; map one job to it, or tell them apart by `keyed_by`")

    reporters = [source for source, offer in zip(sources, offers, strict=True) if offer]
    for source, offer in zip(sources, offers, strict=True):
        if not offer and _may_be_the_rows_own(artifact, consumer, source, reporters):
            silent = source.name or ", ".join(sorted(source.platforms))
            raise NoUrl(
                f"[{silent}] reported no {name} for this row, and what another platform's job made cannot stand in; "
                "write it to GITHUB_OUTPUT in that job"
            )
    try:
        return str(web_url(urls.pop()))
    except ValueError as error:
        raise NoUrl(f"reported a URL in {name} that cannot be used: {error}") from None


def _check_reported(artifact: Artifact, sources: list[Source]) -> None:
    """Require a report from some source and, of an artifact with no `keyed_by`, from every leg."""
    name = artifact.output
    silent = [source for source in sources if not source.output(name)]
    for source in silent:
        is_a_leg = source.row is not None
        if is_a_leg and not artifact.keyed_by:
            raise NoUrl(f"[{source.name}] reported no {name}; write it to GITHUB_OUTPUT in that job")
    if len(silent) == len(sources):
        raise NoUrl(f"reported no {name}; make it an output of that job")


def _offers(artifact: Artifact, wanted_keys: list[str], sources: list[Source]) -> list[str]:
    """Return each source's URL, or empty text. With `keyed_by`, that is for the first wanted key that any has."""
    if not artifact.keyed_by:
        return [source.output(artifact.output) for source in sources]
    tables = [_urls_by_key(artifact, source) for source in sources]
    for key in wanted_keys:
        offers = [table.get(key.lower(), "") for table in tables]
        if any(offers):
            return offers
    return []


def _may_be_the_rows_own(artifact: Artifact, consumer: Consumer, silent: Source, reporters: list[Source]) -> bool:
    """Tell whether a source that gave no URL may be for the row's platform, while those that gave one are not."""
    reporters_keys = {reporter.key_for(artifact) for reporter in reporters}
    if silent.key_for(artifact) not in reporters_keys:
        return False
    if consumer.platforms and silent.platforms:
        has_sure_reporter = any(len(consumer.platforms | reporter.platforms) == 1 for reporter in reporters)
        return not has_sure_reporter
    if silent.output(artifact.output):
        return False
    # With no platforms to go by, only the runners can show that two legs make the same thing.
    reporters_runners = {reporter.runner for reporter in reporters}
    return reporters_runners.isdisjoint((silent.runner, consumer.runner))


def _urls_by_key(artifact: Artifact, source: Source) -> dict[str, str]:
    """Read what a source reported as a JSON object. A leg whose row has the key may report a plain URL."""
    report = source.output(artifact.output)
    if not report:
        return {}
    own_key = source.key_for(artifact)
    if own_key and not report.startswith("{"):
        return {own_key: report}
    try:
        table = json.loads(report)
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict) or not all(isinstance(url, str | None) for url in table.values()):
        raise NoUrl(f"reported a {artifact.output} that is not a JSON object of URLs; correct that job")
    return {key.lower(): (url or "").strip() for key, url in table.items()}
