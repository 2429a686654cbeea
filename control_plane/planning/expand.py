"""The phase that makes every row that each job group could have, whether or not the group will run."""

from collections.abc import Iterator, Mapping

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.expressions import PLATFORM, TARGET
from control_plane.model.given import PER_CHANGE
from control_plane.model.phases import Candidates, Context, Dropped, Row, Targets
from control_plane.model.program import Drop, Job, Program, Tell
from control_plane.model.reasons import Reason, because, joined
from control_plane.model.trace import Trace
from control_plane.model.values import Pool, Value, text
from control_plane.planning.evaluate.scope import Scope, Scopes

MAX_ROWS = 256  # GitHub's limit for a matrix.
MAX_CANDIDATES = 20_000
MAX_PLAIN_CANDIDATES = 5_000  # Where no row can fall away, there is no use in counting far past the limit.


def expand(program: Program, context: Context, targets: Targets, trace: Trace | None) -> dict[str, Candidates]:
    """Make the rows of each job group. An error is kept with its group, and counts only if that group is wanted."""
    found: dict[str, Candidates] = {}
    for group, job in program.jobs.items():
        # Each group has scopes of its own, so that its warnings can be left out if it is not wanted.
        scopes = Scopes(program, context, targets.selected, trace)
        try:
            found[group] = _Expansion(scopes, group, targets, found).candidates()
        except InputError as error:
            found[group] = Candidates(error=str(error), needs=job.needs)
        for source in (job.rows_from, job.verified_by):
            if source and found[source].error:
                found[group] = Candidates(error=found[source].error, needs=job.needs)
                break
    return found


def too_many_rows(group: str, count: str) -> str:
    """Return the message for a group that has more rows than a matrix can."""
    return (
        f"{group} would have {count} rows, and GitHub allows {MAX_ROWS} in a matrix; select fewer targets or versions, "
        "or give a loop `chunks`"
    )


def cell(value: Value) -> Value:
    """Return a value as a row holds it. Rows are flat, so a list becomes text."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, tuple | dict):
        return text(value)
    return value


def _tests_for_a_missing_value(drop: Drop, scope: Scope) -> bool:
    """Tell whether a drop asks for an empty text or pool of runners, and the row has one."""
    for clause in drop.rule.when or ():
        for test in clause:
            if test.wanted is False and _is_missing(scope[test.slot]):
                return True
    return False


def _is_missing(value: Value) -> bool:
    return isinstance(value, str | Pool) and not value


def _needs_in_this_run(job: Job, run: Scope, earlier: Mapping[str, Candidates]) -> tuple[str, ...]:
    """Return a group's producers, less those with no rows if it has a reason of its own to run."""
    empty = [name for name in job.optional_needs if not earlier[name].rows and not earlier[name].error]
    others = tuple(name for name in job.needs if name not in empty)
    if empty and (others or run.first(job.own_reasons, if_in_doubt=True)):
        return others
    return job.needs


class _Expansion:
    """The rows of one group: those of `rows_from`, times each axis in turn, less those that a rule drops."""

    def __init__(self, scopes: Scopes, group: str, targets: Targets, earlier: Mapping[str, Candidates]) -> None:
        job = scopes.program.jobs[group]
        self._scopes = scopes
        self._group = group
        self._job = job
        self._targets = targets
        self._earlier = earlier
        self._needs = _needs_in_this_run(job, scopes.run, earlier)
        self._lasting_cells = {
            key: slot for key, slot in job.cells.items() if not scopes.facts[slot].reads & PER_CHANGE
        }

        self._verified: set[Row | None] = set()  # The source rows for which `verified_by` has a row.
        if job.verified_by:
            self._verified = {row.source for row in earlier[job.verified_by].rows}

        self._limit = MAX_PLAIN_CANDIDATES
        if job.drops or job.uses or job.rows_from:
            self._limit = MAX_CANDIDATES
        self._items_seen = [0] * len(job.axes)

        self._dropped: list[Dropped] = []
        self._notes: list[Reason] = []
        self._warned_of: list[Reason] = []

    def candidates(self) -> Candidates:
        """Return the group's rows, and what is to be said about those that were dropped."""
        rows = []
        for start in self._starting_rows():
            for row in self._times_axes(start, 0):
                scope = self._scopes.of_row(row)
                if self._job.stage:
                    row.stage = text(scope[self._job.stage])
                if not self._is_dropped(row, scope):
                    self._complete(row, scope)
                    rows.append(row)

        if self._warned_of:
            causes = joined(dict.fromkeys(self._warned_of), "; ")
            self._scopes.warnings.append(because(reasons.ROWS_LEFT_OUT, self._group, causes))
        return Candidates(
            rows=tuple(rows),
            dropped=tuple(self._dropped),
            notes=tuple(dict.fromkeys(self._notes)),
            warnings=self._scopes.warned(),
            needs=self._needs,
        )

    def _starting_rows(self) -> Iterator[Row]:
        """Yield a row for each of `rows_from`, or else one row that has nothing yet."""
        job = self._job
        if not job.rows_from:
            yield Row(group=self._group, bound=self._bound_at_start(None), source=None)
            return
        for source in self._earlier[job.rows_from].rows:
            bound = self._bound_at_start(source)
            yield Row(group=self._group, bound=bound, source=source, platform=source.platform, target=source.target)

    def _bound_at_start(self, source: Row | None) -> dict[str, Value]:
        if not self._job.verified:
            return {}
        return {self._job.verified: source in self._verified}

    def _times_axes(self, row: Row, depth: int) -> Iterator[Row]:
        """Yield the rows that a row becomes, by the axis at this depth and all that follow it."""
        if depth == len(self._job.axes):
            yield row
            return
        axis = self._job.axes[depth]
        items = self._scopes.of_row(row).loop_items(axis.table)
        if not items and axis.optional:
            items = ("",)
        for item in items:
            self._items_seen[depth] += 1
            if self._items_seen[depth] > self._limit:
                raise InputError(too_many_rows(self._group, f"more than {self._limit:,}"))
            inner = self._with_item(row, axis.slot, item)
            if inner:
                yield from self._times_axes(inner, depth + 1)

    def _with_item(self, row: Row, slot: str, item: Value) -> Row | None:
        """Return the row with one more item, or None if the item is a platform or target that it cannot have."""
        bound = row.bound
        platform = row.platform
        target = row.target
        if slot not in (PLATFORM, TARGET):
            bound = {**row.bound, slot: item}
        elif not item:
            return row
        elif slot == PLATFORM and self._may_have_platform(row, text(item)):
            platform = text(item)
        elif slot == TARGET and self._may_have_target(row, text(item)):
            target = text(item)
        else:
            return None
        return Row(group=self._group, bound=bound, source=row.source, platform=platform, target=target)

    def _may_have_platform(self, row: Row, platform: str) -> bool:
        if row.platform:
            return platform == row.platform
        if platform in self._targets.platforms:
            return True
        reason = because(reasons.NO_TARGET_ON, self._scopes.program.selection.noun, platform)
        self._dropped.append(Dropped(reason=reason, at=self._job.at, platform=platform, target="", stage=""))
        return False

    def _may_have_target(self, row: Row, target: str) -> bool:
        if row.target:
            return target == row.target
        return target in self._targets.selected.get(row.platform, ())

    def _is_dropped(self, row: Row, scope: Scope) -> bool:
        for drop in self._job.drops:
            # In doubt a row stays, unless it would run without the very value whose lack drops it, such as a runner.
            if_in_doubt = None if _tests_for_a_missing_value(drop, scope) else False
            if scope.applies(drop.rule, if_in_doubt=if_in_doubt):
                self._note_drop(drop, row, scope.reason(drop.rule))
                return True
        return False

    def _note_drop(self, drop: Drop, row: Row, reason: Reason) -> None:
        dropped = Dropped(reason=reason, at=drop.rule.at, platform=row.platform, target=row.target, stage=row.stage)
        self._dropped.append(dropped)
        if drop.tell is Tell.NOTE:
            self._notes.append(because(reasons.LEFT_OUT, reason))
        if drop.tell is Tell.WARNING:
            self._warned_of.append(reason)

    def _complete(self, row: Row, scope: Scope) -> None:
        """Give a row its producers, its needs, and the cells that are the same for every change."""
        row.producers = self._producers_of(row, scope)
        needs = {*self._needs, self._job.rows_from, *row.producers.values()}
        if row.source in self._verified:
            needs.add(self._job.verified_by)
        row.needs = frozenset(needs - {""})
        row.after = self._job.after
        row.cells = {key: cell(scope[slot]) for key, slot in self._lasting_cells.items()}
        self._scopes.budget.spend_on_texts(row.cells.values())

    def _producers_of(self, row: Row, scope: Scope) -> dict[str, str]:
        producers = {}
        if row.source:
            producers = {key: group for key, group in row.source.producers.items() if key in self._job.consumed}
        for use in self._job.uses:
            if not scope[use.applies]:
                continue
            if scope[use.supplied]:
                producers[use.key] = ""
            else:
                producers[use.key] = self._scopes.program.artifacts[use.artifact].producer
        return producers
