"""The phase that works out which GitHub jobs each row really starts, and how long they take."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from control_plane.common.word_index import WordIndex
from control_plane.errors import InputError, clip
from control_plane.model.catalog import Catalog
from control_plane.model.phases import Context, Decision, Row, Targets, Work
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
        return Total(
            jobs=self.jobs,
            minutes=round(float(self.minutes), 1),
            assumed_minutes=round(float(self.assumed_minutes), 1),
            unpriced_jobs=self.unpriced_jobs,
        )


@dataclass(frozen=True, kw_only=True)
class RowCost:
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


def estimate(
    program: Program, targets: Targets, jobs: Mapping[str, Decision], trace: Trace | None, context: Context
) -> dict[Row, RowCost]:
    scopes, costs = Scopes(program, context, targets.selected, trace), {}
    for group, decision in jobs.items():
        job, prices = program.jobs[group], _Prices(program.durations.get(group, ()))
        keys = [key for key in (*(job.named_by or list(job.cells)[:3]), job.runner_key) if key in job.cells]
        for row in decision.rows:
            cells = {key: row.cells[key] if key in row.cells else scopes.of_row(row)[job.cells[key]] for key in keys}
            name, runner = job.row_name(cells), text(cells.get(job.runner_key, job.runner))
            parts = as_list(scopes.of_row(row).table(job.starts) or ()) if job.starts else ({},)
            lasting_name = job.row_name(row.cells)
            started = (_work(group, name, lasting_name, runner, part, prices) for part in parts)
            work = tuple(own for own in started if own.jobs)
            costs[row] = RowCost(
                work=work, total=add_up(map(_total, work)), longest=max((w.minutes or 0 for w in work), default=0)
            )
    return costs


def _work(
    group: str, row_name: str, lasting_name: str, runner: str, part: Mapping[str, Any], prices: "_Prices"
) -> Work:
    """Price one part of a row. `lasting_name` is the row's name without what differs by run, such as a commit."""
    part_name = text(part.get("name", ""))
    name = f"{row_name} {part_name}".strip()
    shards = text(part.get("shards", 1))
    if not (shards.isascii() and shards.isdigit() and len(shards) < 7):
        raise InputError(f"In jobs.{group}.starts, shards must be a whole number, not {clip(shards, 40)!r}.")
    price = prices.find(name, f"{lasting_name} {part_name}")
    minutes, assumed = (price.minutes, price.assumed) if price else (None, False)
    return Work(name=name, runner=text(part.get("runs_on", runner)), jobs=int(shards), minutes=minutes, assumed=assumed)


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
    minutes = work.jobs * (work.minutes or 0)
    return Total(
        jobs=work.jobs,
        minutes=minutes,
        assumed_minutes=minutes * work.assumed,
        unpriced_jobs=work.jobs * (work.minutes is None),
    )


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
    return add_up([costs[row].total for row in rows])


def by_runner(rows: Iterable[Row], costs: Costs) -> dict[str, Total]:
    """A pool counts as one runner, named after all its members."""
    found: dict[str, list[Total]] = {}
    for work, times in Counter(work for row in rows for work in costs[row].work).items():
        found.setdefault(work.runner, []).append(_total(replace(work, jobs=work.jobs * times)))
    return {runner: add_up(totals) for runner, totals in sorted(found.items())}


def run_total(jobs: Mapping[str, Decision], stages: Catalog, costs: Costs) -> RunTotal:
    runners = by_runner((row for decision in jobs.values() for row in decision.rows), costs)
    total = add_up(runners.values()).rounded()
    return RunTotal(
        total=total, runners=runners, longest_path=longest_path(jobs, stages, costs) if total.minutes else []
    )


def longest_path(jobs: Mapping[str, Decision], stages: Catalog, costs: Costs) -> list[Step]:
    """The jobs that set the run's length, supposing that each starts as soon as what it needs is done."""
    paths: dict[str, dict[Row, list[Step]]] = {}
    stage_needs = stages.graph(["needs"])
    order = {stage: index for index, stage in enumerate(stage_needs.order())}
    for group, decision in jobs.items():
        paths[group] = {}
        for row in sorted(decision.rows, key=lambda row: order.get(row.stage, 0)):
            earlier = stage_needs.closure([row.stage]).keys() - {row.stage}
            before = max(_awaited(row, earlier, paths), key=_end, default=[])
            slowest = max(costs[row].work, key=lambda work: work.minutes or 0, default=None)
            paths[group][row] = [
                *before,
                Step(group=group, name=slowest.name if slowest else "", start=_end(before), minutes=costs[row].longest),
            ]
    return max((path for rows in paths.values() for path in rows.values()), key=_end, default=[])


def _awaited(row: Row, stages: set[str], paths: Mapping[str, Mapping[Row, list[Step]]]) -> Iterator[list[Step]]:
    """A row waits for its producers' rows on its platform, and a stage for the stages that it needs."""
    for producer in sorted(row.needs):
        near = [path for other, path in paths[producer].items() if other.platform == row.platform]
        yield from near or paths[producer].values()
    for other, path in paths[row.group].items() if stages else ():
        if other.stage in stages and other.platform == row.platform:
            yield path


def _end(path: list[Step]) -> float:
    return path[-1].start + path[-1].minutes if path else 0.0
