"""The phase that works out which GitHub jobs each row really starts, and how long they take."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from control_plane.common.word_index import WordIndex
from control_plane.errors import InputError, clip
from control_plane.model.catalog import Catalog
from control_plane.model.phases import Context, Decision, Outline, Row, Work
from control_plane.model.program import Duration, Program
from control_plane.model.trace import Trace
from control_plane.model.values import as_list, text
from control_plane.planning.evaluate.scope import Scopes

IN_ORDER = ">"  # Joins the words of a duration's key that fits one name only.


@dataclass(frozen=True, kw_only=True)
class Total:
    """The sum of some work."""

    jobs: int = 0
    minutes: float = 0.0
    assumed_minutes: float = 0.0  # The part of `minutes` that nobody measured.
    unpriced_jobs: int = 0  # Jobs for which the pack has no duration at all.

    def times(self, count: int) -> "Total":
        """Return the total of doing this work so many times."""
        return Total(
            jobs=self.jobs * count,
            minutes=self.minutes * count,
            assumed_minutes=self.assumed_minutes * count,
            unpriced_jobs=self.unpriced_jobs * count,
        )

    def rounded(self) -> "Total":
        """Return the total with its minutes rounded to a tenth."""
        return Total(
            jobs=self.jobs,
            minutes=round(float(self.minutes), 1),
            assumed_minutes=round(float(self.assumed_minutes), 1),
            unpriced_jobs=self.unpriced_jobs,
        )


@dataclass(frozen=True, kw_only=True)
class RowCost:
    """What one row starts, what that costs, and the minutes of its slowest job."""

    work: tuple[Work, ...]
    total: Total
    longest: float


Costs = Mapping[Row, RowCost]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One job on the longest path through a run."""

    group: str
    name: str
    start: float
    minutes: float


@dataclass(frozen=True, kw_only=True)
class RunTotal:
    """What a whole run costs."""

    total: Total
    runners: Mapping[str, Total]
    longest_path: list[Step]

    @property
    def wall_minutes(self) -> float:
        return round(sum((step.minutes for step in self.longest_path), 0.0), 1)


def estimate(program: Program, context: Context, outline: Outline, trace: Trace | None) -> dict[Row, RowCost]:
    """Return the cost of each row that the rules want."""
    scopes = Scopes(program, context, outline.targets.selected, trace)
    costs = {}
    for group, decision in outline.jobs.items():
        prices = _Prices(program.durations.get(group, ()))
        for row in decision.rows:
            work = _work_of_row(row, scopes, prices)
            longest = max((part.minutes or 0 for part in work), default=0)
            costs[row] = RowCost(work=tuple(work), total=add_up(map(_total, work)), longest=longest)
    return costs


def _work_of_row(row: Row, scopes: Scopes, prices: "_Prices") -> list[Work]:
    """Return the GitHub jobs that a row starts: those that the group's `starts` lists, or else one."""
    job = scopes.program.jobs[row.group]
    cells = dict(row.cells)
    for key in (*job.name_keys, job.runner_key):
        if key in job.cells and key not in cells:
            cells[key] = scopes.of_row(row)[job.cells[key]]
    row_name = job.row_name(cells)
    lasting_name = job.row_name(row.cells)  # Without what differs by run, such as a commit.
    runner = cells.get(job.runner_key, job.runner)

    parts: tuple[Mapping[str, Any], ...] = ({},)
    if job.starts:
        parts = as_list(scopes.of_row(row).table(job.starts) or ())

    work = []
    for part in parts:
        shards = _shards(part, row.group)
        if not shards:
            continue
        part_name = text(part.get("name", ""))
        name = f"{row_name} {part_name}".strip()
        part_runner = text(part.get("runs_on", runner))
        own = Work(name=name, own_name=part_name, runner=part_runner, jobs=shards, minutes=None, assumed=False)
        price = prices.find(name, f"{lasting_name} {part_name}")
        if price:
            own = replace(own, minutes=price.minutes, assumed=price.assumed)
        work.append(own)
    return work


def _shards(part: Mapping[str, Any], group: str) -> int:
    shards = text(part.get("shards", 1))
    if not (shards.isascii() and shards.isdigit() and len(shards) < 7):
        raise InputError(f"In jobs.{group}.starts, shards must be a whole number, not {clip(shards, 40)!r}.")
    return int(shards)


def exact_word(name: str) -> str:
    """Return the one word that stands for a whole name in its order, as `x86>arm` does for "x86 arm"."""
    return IN_ORDER.join(name.lower().split())


class _Prices:
    """A group's durations."""

    def __init__(self, durations: Iterable[Duration]) -> None:
        self._index: WordIndex[Duration] = WordIndex()
        for duration in durations:
            self._index.add(duration.words, duration)

    def find(self, name: str, lasting_name: str) -> Duration | None:
        """Return the most exact duration that fits the name, then a measured one, then the longest."""
        words = set(name.lower().split())
        in_order = {exact_word(lasting_name)} - words

        def rank(price: Duration) -> tuple[bool, int, bool, float]:
            return bool(price.words & in_order), len(price.words), not price.assumed, price.minutes

        return max(self._index.within(words | in_order), key=rank, default=None)


def _total(work: Work) -> Total:
    if work.minutes is None:
        return Total(jobs=work.jobs, unpriced_jobs=work.jobs)
    minutes = work.jobs * work.minutes
    if work.assumed:
        return Total(jobs=work.jobs, minutes=minutes, assumed_minutes=minutes)
    return Total(jobs=work.jobs, minutes=minutes)


def add_up(totals: Iterable[Total]) -> Total:
    """Return the sum of some totals."""
    parts = list(totals)
    return Total(
        jobs=sum(part.jobs for part in parts),
        minutes=sum(part.minutes for part in parts),
        assumed_minutes=sum(part.assumed_minutes for part in parts),
        unpriced_jobs=sum(part.unpriced_jobs for part in parts),
    )


def total_of(rows: Iterable[Row], costs: Costs) -> Total:
    """Return the cost of some rows."""
    return add_up([costs[row].total for row in rows])


def by_runner(rows: Iterable[Row], costs: Costs) -> dict[str, Total]:
    """Return the cost of some rows for each runner. A pool counts as one runner, named after all its members."""
    counts: Counter[Work] = Counter()
    for row in rows:
        counts.update(costs[row].work)
    totals: dict[str, list[Total]] = {}
    for work, count in counts.items():
        all_alike = replace(work, jobs=work.jobs * count)
        totals.setdefault(work.runner, []).append(_total(all_alike))
    return {runner: add_up(totals[runner]) for runner in sorted(totals)}


def run_total(jobs: Mapping[str, Decision], stages: Catalog, costs: Costs) -> RunTotal:
    """Return what the rows of these decisions cost together."""
    rows: list[Row] = []
    for decision in jobs.values():
        rows += decision.rows
    runners = by_runner(rows, costs)
    total = add_up(runners.values()).rounded()
    if not total.minutes:
        return RunTotal(total=total, runners=runners, longest_path=[])
    return RunTotal(total=total, runners=runners, longest_path=longest_path(rows, stages, costs))


def longest_path(rows: Iterable[Row], stages: Catalog, costs: Costs) -> list[Step]:
    """Return the jobs that set the run's length, supposing that each starts as soon as what it needs is done."""
    return max(_paths_to_rows(rows, stages, costs).values(), key=_end_of, default=[])


def end_minutes(rows: tuple[Row, ...], stages: Catalog, costs: Costs) -> dict[Row, float]:
    """Return the minute at which each row's last job ends, supposing the same."""
    return {row: _end_of(path) for row, path in _paths_to_rows(rows, stages, costs).items()}


def _paths_to_rows(rows: Iterable[Row], stages: Catalog, costs: Costs) -> dict[Row, list[Step]]:
    """Return, for each row that runs, the longest path of jobs that ends in it. Producers' rows must come first."""
    stage_needs = stages.graph(["needs"])
    positions = {stage: position for position, stage in enumerate(stage_needs.order())}
    wanted_on = {(row.group, row.platform) for row in costs}  # The costs are those of all wanted rows.
    paths: dict[str, dict[Row, list[Step]]] = defaultdict(dict)  # By group.
    for group, own_rows in groupby(rows, key=lambda row: row.group):
        for row in sorted(own_rows, key=lambda row: positions.get(row.stage, 0)):
            needed_stages = stage_needs.closure([row.stage]).keys() - {row.stage}
            before = max(_awaited(row, needed_stages, paths, wanted_on), key=_end_of, default=[])
            step = Step(group=group, name=_slowest(costs[row]), start=_end_of(before), minutes=costs[row].longest)
            paths[group][row] = [*before, step]
    return {row: path for of_group in paths.values() for row, path in of_group.items()}


def _slowest(cost: RowCost) -> str:
    """Name the slowest of the jobs that a row starts."""
    if not cost.work:
        return ""
    return max(cost.work, key=lambda work: work.minutes or 0).name


def _awaited(
    row: Row, stages: set[str], paths: Mapping[str, Mapping[Row, list[Step]]], wanted_on: set[tuple[str, str]]
) -> Iterator[list[Step]]:
    """Yield the paths that a row waits for: its producers' on its platform, its stages', and those of its `after`."""
    for earlier in row.after:
        yield from paths[earlier].values()
    for producer in sorted(row.needs):
        if (producer, row.platform) in wanted_on:
            yield from (path for other, path in paths[producer].items() if other.platform == row.platform)
        else:  # The producer serves this platform from another.
            yield from paths[producer].values()
    if not stages:
        return
    for other, path in paths[row.group].items():
        if other.stage in stages and other.platform == row.platform:
            yield path


def _end_of(path: list[Step]) -> float:
    """Return the minute at which a path's last job ends."""
    if not path:
        return 0.0
    return path[-1].start + path[-1].minutes
