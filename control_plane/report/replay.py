"""Adds up many plans.

It must keep up with thousands a second, so it never assembles a plan. Most runs share their decisions and costs
with others, and what is shared is counted first and added up once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping

from control_plane.errors import InputError
from control_plane.model.facts import Facts
from control_plane.model.phases import Decision, Row
from control_plane.planning.estimate import Costs, Total, add_up, by_runner, total_of
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import jobs_and_time, price_notes
from control_plane.report.document import Bar, Block, Cell, Heading, Lead, Table, count, hours
from control_plane.report.reasons import plainly

_TOP = 10
_MAX_PENDING = 1000
_RULE_FILE = "rules.toml"


class _Shared:
    """A job group's decision and costs, and how many runs had them."""

    def __init__(self, decision: Decision, costs: Costs, total: Total) -> None:
        self.decision, self.costs, self.total, self.times = decision, costs, total, 0


def _times(total: Total, times: int) -> Total:
    return total.times(times)


class Tally:
    """`evaluate` plans the few further runs that show what running everything would cost."""

    def __init__(self, evaluate: Callable[[Facts], Evaluation]) -> None:
        self._evaluate = evaluate
        self.plans = self.active = 0
        self.actions: dict[str, Counter[str]] = defaultdict(Counter)
        self.reasons: dict[str, Counter[str]] = defaultdict(Counter)
        self.groups: dict[str, Total] = defaultdict(Total)
        self.everything: dict[str, Total] = defaultdict(Total)
        self.runners: dict[str, Total] = defaultdict(Total)
        self.stages: Counter[str] = Counter()
        self.paths: dict[str, list[float]] = {}  # Changes, those of which it is the only cause, jobs and minutes.
        self.assumed = False
        # Each of these keeps alive the objects whose ids are in its keys.
        self._pending: dict[tuple[str, int, int], _Shared] = {}
        self._totals: dict[tuple[int, tuple[Row, ...]], Total] = {}
        self._outlines: dict[tuple[int, int], Evaluation] = {}
        self._outline_times: Counter[tuple[int, int]] = Counter()
        self._widest: dict[Hashable, tuple[object, Mapping[str, Total]]] = {}

    def add(self, evaluation: Evaluation) -> None:
        reused, costs = evaluation.reused, evaluation.costs
        jobs, minutes = 0, 0.0
        for group, decision in reused.jobs.items():
            if (shared := self._pending.get(key := (group, id(decision), id(costs)))) is None:
                shared = self._pending[key] = _Shared(decision, costs, self._total(decision.rows, costs))
            shared.times += 1
            jobs, minutes = jobs + shared.total.jobs, minutes + shared.total.minutes
        self._outlines.setdefault(outline := (id(evaluation.outline), id(costs)), evaluation)
        self._outline_times[outline] += 1
        self.plans += 1
        self.active += bool(jobs)
        self.assumed |= evaluation.facts.assume_baseline
        self.stages.update([stage.action for stage in reused.stages.values()])
        self.stages["reusable"] += len(reused.reusable)
        if jobs:
            self._blame(evaluation, jobs, minutes)
        if len(self._pending) > _MAX_PENDING:
            self._add_up()

    def _total(self, rows: tuple[Row, ...], costs: Costs) -> Total:
        if (total := self._totals.get(key := (id(costs), rows))) is None:
            total = self._totals[key] = total_of(rows, costs)
        return total

    def _blame(self, evaluation: Evaluation, jobs: int, minutes: float) -> None:
        """A run's cost is shared by the paths that make it as wide as it is."""
        change = evaluation.change
        causes = change.unowned or {*change.touched.values(), *change.sources.values()} or {change.relevant}
        causes = {change.control} if change.control else causes
        for path in filter(None, causes):
            own = self.paths.setdefault(path, [0, 0, 0, 0])
            own[:] = (
                own[0] + 1,
                own[1] + (len(causes) == 1),
                own[2] + jobs / len(causes),
                own[3] + minutes / len(causes),
            )

    def _add_up(self) -> None:
        same_rows: dict[tuple[int, tuple[Row, ...]], list[_Shared]] = {}
        for (group, _, _), shared in self._pending.items():
            decision = shared.decision
            self.actions[group][decision.action] += shared.times
            self.reasons[group][f"{decision.action}: {plainly(decision.reason)}"] += shared.times
            if decision.rows:
                same_rows.setdefault((id(shared.costs), decision.rows), []).append(shared)
        for (_, rows), alike in same_rows.items():
            times, group = sum(shared.times for shared in alike), rows[0].group
            self.groups[group] = add_up([self.groups[group], _times(alike[0].total, times)])
            for runner, total in by_runner(rows, alike[0].costs).items():
                self.runners[runner] = add_up([self.runners[runner], _times(total, times)])
        for key, evaluation in self._outlines.items():
            times, widest = self._outline_times[key], self._with_everything(evaluation)
            jobs = evaluation.outline.jobs
            # What the same run would build with neither reuse nor pruning.
            self.stages["full"] += times * len({row.stage for job in jobs.values() for row in job.rows if row.stage})
            for group, job in jobs.items():
                own = (self._total(job.rows, evaluation.costs), widest.get(group, Total()))
                most = max(own, key=lambda total: (total.minutes, total.jobs))
                self.everything[group] = add_up([self.everything[group], _times(most, times)])
        for pending in (self._pending, self._totals, self._outlines, self._outline_times):
            pending.clear()

    def _with_everything(self, evaluation: Evaluation) -> Mapping[str, Total]:
        """What each group would cost for the same labels and inputs, if the change affected everything."""
        facts, settings, submodule = evaluation.facts, evaluation.context.settings, evaluation.change.submodule
        if (key := (id(settings), bool(submodule), facts.draft)) not in self._widest:
            # Unknown paths affect everything, but would hide that a submodule moved. A change to the rules does not.
            paths = [submodule, _RULE_FILE] if submodule and not settings.caller else None
            widest = facts.changing(changed_paths=paths, pack_paths=[_RULE_FILE], added_paths=None, deleted_paths=None)
            try:
                wide = self._evaluate(widest)
                totals = {group: total_of(job.rows, wide.costs) for group, job in wide.outline.jobs.items()}
            except InputError:
                totals = {}
            self._widest[key] = settings, totals
        return self._widest[key][1]

    def report(self) -> list[Block]:
        self._add_up()
        total, everything = add_up(self.groups.values()), add_up(self.everything.values())
        in_hours = bool(everything.minutes)
        spent, whole = (_size(own, in_hours) for own in (total, everything))
        # These would not run whatever the changes were, so they would only lengthen the tables.
        absent = [g for g, seen in self.actions.items() if seen["skip"] == self.plans and not self.everything[g].jobs]
        absent = absent if self.active else []
        reasons = [
            (group if rank == 0 else "", f"{times:,}", reason)
            for group, seen in self.reasons.items()
            if group not in absent
            for rank, (reason, times) in enumerate(seen.most_common(3))
        ]
        return [
            Lead(f"{count(self.plans, 'change')}: {self.active:,} run CI, with {jobs_and_time(total)}."),
            f"Running everything for each would take {jobs_and_time(everything)}, "
            f"so the rules save {1 - spent / whole:.1%}."
            if whole
            else "",
            *price_notes(total),
            Heading(f"{'Hours' if in_hours else 'Jobs'} by job group (█ planned, ░ saved)"),
            self._group_chart(in_hours, absent),
            *[f"  Off for every one of these changes: {', '.join(absent)}."] * bool(absent),
            *self._path_chart(in_hours),
            Heading("Runner pools"),
            self._runner_table(),
            Heading("Commonest reasons"),
            Table(("job group", "plans", "reason"), reasons),
            *self._stage_lines(),
        ]

    def _group_chart(self, in_hours: bool, without: Collection[str]) -> Table:
        scale = max((_size(total, in_hours) for total in self.everything.values()), default=0) or 1
        rows: list[list[Cell]] = []
        for group, seen in ((group, seen) for group, seen in self.actions.items() if group not in without):
            own, whole = self.groups[group], self.everything[group]
            cells = [group, f"{seen['run']:,}", f"{seen['prebuilt']:,}" * bool(seen["prebuilt"]), f"{own.jobs:,}"]
            cells += [hours(own.minutes), hours(whole.minutes)] if in_hours else ["", f"{whole.jobs:,}"]
            rows.append([*cells, Bar(length=_size(own, in_hours) / scale, whole=_size(whole, in_hours) / scale)])
        headers = ("job group", "runs", "prebuilt", "jobs", "hours", "everything", "")
        return Table(headers, rows).without_empty_columns()

    def _path_chart(self, in_hours: bool) -> list[Block]:
        measure = 3 if in_hours else 2
        top = sorted(self.paths.items(), key=lambda item: (-item[1][measure], item[0]))[:_TOP]
        if not top or not (scale := top[0][1][measure]):
            return []
        rows: list[list[Cell]] = [
            [
                hours(own[3]) if in_hours else f"{own[2]:,.1f}",
                Bar(length=own[measure] / scale),
                f"{own[0]:,}",
                f"{own[1]:,}",
                path,
            ]
            for path, own in top
        ]
        headers = ("hours" if in_hours else "jobs", "", "changes", "only cause", "path")
        return [Heading("The paths that cost most"), Table(headers, rows)]

    def _runner_table(self) -> Table:
        busiest = sorted(self.runners.items(), key=lambda item: (-item[1].minutes, -item[1].jobs))
        rows = [
            (hours(own.minutes) * bool(own.minutes), f"{own.jobs:,}", pool or "chosen by the workflow")
            for pool, own in busiest
        ]
        return Table(("hours", "jobs", "pool"), rows).without_empty_columns()

    def _stage_lines(self) -> list[Block]:
        if not (full := self.stages["full"]):
            return []
        built, copied, reusable = self.stages["run"], self.stages["prebuilt"], self.stages["reusable"]
        return [
            Heading(f"Stages rebuilt: {built:,} of {full:,} ({built / full:.1%}), a saving of {1 - built / full:.1%}"),
            f"  {copied:,} are prebuilt and {full - built - copied:,} pruned."
            + (" This supposes that a baseline is at hand." if self.assumed else ""),
            *([f"  Stage reuse, given baselines, would save {reusable:,} more."] if reusable else []),
        ]


def _size(total: Total, in_hours: bool) -> float:
    return total.minutes if in_hours else total.jobs
