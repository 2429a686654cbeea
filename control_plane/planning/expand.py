"""The phase that makes every row that each job group could have, whether or not the group will run."""

from collections.abc import Iterator, Mapping

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.expressions import PLATFORM, TARGET
from control_plane.model.given import PER_CHANGE
from control_plane.model.phases import Candidates, Context, Dropped, Row, Targets
from control_plane.model.program import Drop, Job, Program
from control_plane.model.reasons import because
from control_plane.model.trace import Trace
from control_plane.model.values import Value, text
from control_plane.planning.evaluate.scope import Scope, Scopes

MAX_ROWS = 256  # GitHub's limit for a matrix.
MAX_CANDIDATES = 20_000
MAX_PLAIN_CANDIDATES = 5_000


def too_many_rows(group: str, count: str) -> str:
    return (
        f"{group} would have {count} rows, and GitHub allows {MAX_ROWS} in a matrix; select fewer targets or versions"
    )


def expand(program: Program, context: Context, targets: Targets, trace: Trace | None) -> dict[str, Candidates]:
    found: dict[str, Candidates] = {}
    for group, job in program.jobs.items():
        # Each group has scopes of its own, so that its warnings can be left out if it is not wanted.
        scopes = Scopes(program, context, targets.selected, trace)
        try:
            found[group] = _Expansion(scopes, group, targets, found).candidates()
        except InputError as error:
            found[group] = Candidates(error=str(error), needs=job.needs)
        if inherited := next((found[g].error for g in (job.rows_from, job.verified_by) if g and found[g].error), ""):
            found[group] = Candidates(error=inherited, needs=job.needs)
    return found


def cell(value: Value) -> Value:
    """Rows are flat, so a list becomes text."""
    return str(value) if isinstance(value, str) else text(value) if isinstance(value, tuple | dict) else value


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
        self._scopes, self._group, self._targets = scopes, group, targets
        self._job: Job = scopes.program.jobs[group]
        job = self._job
        self._sources: tuple[Row | None, ...] = earlier[job.rows_from].rows if job.rows_from else (None,)
        self._verified = {row.source for row in earlier[job.verified_by].rows} if job.verified_by else set()
        self._needs = _needs_in_this_run(job, scopes.run, earlier)
        self._early = {key: slot for key, slot in job.cells.items() if not scopes.facts[slot].reads & PER_CHANGE}
        self._dropped: list[Dropped] = []
        self._notes: list[str] = []
        self._warned_of: list[str] = []
        # Where no row can fall away, there is no use in counting far past the limit.
        self._limit = MAX_CANDIDATES if job.drops or job.uses or job.rows_from else MAX_PLAIN_CANDIDATES
        self._steps = [0] * len(job.axes)

    def candidates(self) -> Candidates:
        rows = []
        for source in self._sources:
            bound = {self._job.verified: source in self._verified} if self._job.verified else {}
            start = Row(self._group, bound, source, (source.platform, source.target) if source else ("", ""))
            rows += [row for row in self._loop(start, 0) if self._complete(row)]
        if self._warned_of:
            self._scopes.warnings.append(f"{self._group}: left out: {'; '.join(dict.fromkeys(self._warned_of))}")
        notes = tuple(dict.fromkeys(self._notes))
        return Candidates(
            rows=tuple(rows),
            dropped=tuple(self._dropped),
            notes=notes,
            warnings=self._scopes.warned(),
            needs=self._needs,
        )

    def _loop(self, row: Row, depth: int) -> Iterator[Row]:
        if depth == len(self._job.axes):
            yield row
            return
        axis = self._job.axes[depth]
        items = self._scopes.of_row(row).loop_items(axis.table)
        if not items and axis.optional:
            items = ("",)
        for item in items:
            self._steps[depth] += 1
            if self._steps[depth] > self._limit:
                raise InputError(too_many_rows(self._group, f"more than {self._limit:,}"))
            if inner := self._bind(row, axis.slot, item):
                yield from self._loop(inner, depth + 1)

    def _bind(self, row: Row, slot: str, item: str) -> Row | None:
        """None if the run does not have that platform or target, or the row already has another."""
        if slot not in (PLATFORM, TARGET):
            return Row(self._group, {**row.bound, slot: item}, row.source, (row.platform, row.target))
        if not item:
            return row
        if slot == PLATFORM:
            place, allowed = (item, row.target), (row.platform,) if row.platform else self._targets.platforms
        else:
            place, allowed = (
                (row.platform, item),
                (row.target,) if row.target else self._targets.selected.get(row.platform, ()),
            )
        if item not in allowed and slot == PLATFORM and not row.platform:
            reason = because(reasons.NO_TARGET_ON, self._scopes.program.selection.noun, item)
            self._dropped.append(Dropped(reason=reason, at=self._job.at, platform=item, target="", stage=""))
        return Row(self._group, row.bound, row.source, place) if item in allowed else None

    def _complete(self, row: Row) -> bool:
        """Gives a row its cells and its needs, unless a rule drops it."""
        job, scope = self._job, self._scopes.of_row(row)
        row.stage = text(scope[job.stage]) if job.stage else ""
        if drop := next((drop for drop in job.drops if scope.applies(drop.rule, if_in_doubt=False)), None):
            self._tell(drop, row, scope)
            return False
        kept = row.source.producers.items() if row.source else ()
        producers = {key: producer for key, producer in kept if key in job.consumed}
        for use in job.uses:
            if scope[use.applies]:
                producers[use.key] = (
                    "" if scope[use.supplied] else self._scopes.program.artifacts[use.artifact].producer
                )
        checker = job.verified_by if row.source in self._verified else ""
        row.producers, row.needs = (
            producers,
            frozenset({*self._needs, job.rows_from, checker, *producers.values()} - {""}),
        )
        row.cells = {key: cell(scope[slot]) for key, slot in self._early.items()}
        self._scopes.budget.spend(sum(len(value) for value in row.cells.values() if isinstance(value, str)))
        return True

    def _tell(self, drop: Drop, row: Row, scope: Scope) -> None:
        reason = scope.reason(drop.rule)
        self._dropped.append(
            Dropped(reason=reason, at=drop.rule.at, platform=row.platform, target=row.target, stage=row.stage)
        )
        if drop.tell == "note":
            self._notes.append(f"left out: {reason}")
        if drop.tell == "warning":
            self._warned_of.append(str(reason))
