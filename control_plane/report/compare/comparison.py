"""Adds up the differences between many pairs of plans, and says what they cost."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from control_plane.errors import clip
from control_plane.planning.estimate import Total, add_up
from control_plane.planning.planner import Evaluation
from control_plane.report.compare.effects import Effect, EffectKind, Side, effects
from control_plane.report.costs import machine_time
from control_plane.report.document import Block, Heading, Lead, Table, count, duration, first, hours

_MAX_EFFECTS = 60


@dataclass(kw_only=True)
class _SideCost:
    """What all the plans of one side cost."""

    total: Total = field(default_factory=Total)
    wall_minutes: float = 0.0  # The longest of any one plan.

    def add(self, evaluation: Evaluation | None) -> None:
        if evaluation is not None:
            self.total = add_up([self.total, evaluation.cost.total.rounded()])
            self.wall_minutes = max(self.wall_minutes, evaluation.cost.wall_minutes)


class Comparison:
    """Collects which fixtures show each effect, and what all their plans cost on each side."""

    def __init__(self) -> None:
        self.fixtures = 0
        self.changed = 0  # The fixtures that have an effect.
        self.workflows: list[str] = []  # Empty text stands for plans with no workflow named.
        self._fixtures_by_effect: dict[Effect, list[str]] = {}
        self._before = _SideCost()
        self._after = _SideCost()

    def add(self, fixture: str, pairs: Mapping[str, tuple[Side, Side]]) -> list[Effect]:
        """Add one fixture and return its effects. `pairs` has its two sides for each workflow."""
        # A workflow that is skipped either way has nothing to say about labels that are meant for another.
        active = [workflow for workflow, pair in pairs.items() if not all(_is_skipped(side) for side in pair)]
        found = []
        for workflow in active or pairs:
            before, after = pairs[workflow]
            found += effects(before, after, workflow)

        for workflow, (before, after) in pairs.items():
            if workflow not in self.workflows:
                self.workflows.append(workflow)
            if not isinstance(before, str) and not isinstance(after, str):
                self._before.add(before)
                self._after.add(after)
        self.fixtures += 1
        if found:
            self.changed += 1
        for effect in found:
            self._fixtures_by_effect.setdefault(effect, []).append(fixture)
        return found

    def ranked(self) -> list[tuple[Effect, list[str]]]:
        """Return each effect with the fixtures that show it, the commonest first."""
        ranked = sorted(self._fixtures_by_effect, key=lambda effect: -len(self._fixtures_by_effect[effect]))
        return [(effect, self._fixtures_by_effect[effect]) for effect in ranked]

    def cost(self) -> dict[str, dict[str, Any]]:
        """Return the cost of each side as data for JSON."""
        return {"before": asdict(self._before.total.rounded()), "after": asdict(self._after.total.rounded())}

    def report(self, before: str, after: str, notes: Sequence[str] = ()) -> list[Block]:
        """Return the comparison for people. `before` and `after` say what each side is."""
        blocks: list[Block] = [Lead(self._verdict()), f"Before: {clip(before, 500)}. After: {clip(after, 500)}."]
        ranked = [effect for effect, _fixtures in self.ranked()]
        if ranked:
            blocks.append(self._totals())
        blocks += notes

        for workflow in self.workflows:
            shown = [effect for effect in ranked[:_MAX_EFFECTS] if effect.workflow == workflow]
            if shown:
                blocks += [self._heading(workflow), self._table(shown)]

        changed_workflows = {effect.workflow for effect in ranked}
        unchanged = [workflow for workflow in self.workflows if workflow and workflow not in changed_workflows]
        if unchanged:
            if ranked:
                blocks.append("")
            blocks.append(f"Nothing changes in {' or '.join(unchanged)}.")
        if len(ranked) > _MAX_EFFECTS:
            blocks.append(f"{count(len(ranked) - _MAX_EFFECTS, 'rarer effect')} not shown; JSON has all.")
        return blocks

    def _heading(self, workflow: str) -> Block:
        if workflow:
            return Heading(f"In {workflow}")
        if len(self.workflows) > 1:
            return Heading("With no workflow named")
        return ""

    def _verdict(self) -> str:
        if self.fixtures <= 1:
            return self._what_changes() if self.changed else "No difference."
        if not self.changed:
            return f"No difference in {self.fixtures:,} fixtures."
        return f"{self.changed:,} of {self.fixtures:,} plans change. {self._what_changes()}"

    def _what_changes(self) -> str:
        kinds = {effect.kind for effect in self._fixtures_by_effect}
        if kinds == {EffectKind.WARNING}:
            return "The work is the same, with a new warning."
        cost_change = _cost_change(self._before.total, self._after.total)
        if cost_change:
            return f"This {cost_change}."
        if EffectKind.ERROR in kinds:
            return "One side cannot be planned."
        return "The work differs, and costs the same."

    def _totals(self) -> str:
        old = self._before.total
        new = self._after.total
        line = f"Jobs: {old.jobs:,} before, {new.jobs:,} after."
        if not old.minutes and not new.minutes:
            return line

        line += f" Machine hours: {hours(old.minutes)} before, {hours(new.minutes)} after"
        if old.assumed_minutes or new.assumed_minutes:
            line += f" ({hours(old.assumed_minutes)} and {hours(new.assumed_minutes)} assumed)"
        line += "."
        old_wall = self._before.wall_minutes
        new_wall = self._after.wall_minutes
        if self.fixtures == 1 and old_wall != new_wall:
            line += f" From start to end: {duration(old_wall)} before, {duration(new_wall)} after."
        if old.unpriced_jobs or new.unpriced_jobs:
            line += f" Jobs with no duration: {old.unpriced_jobs:,} before, {new.unpriced_jobs:,} after."
        return line

    def _table(self, shown: list[Effect]) -> Table:
        rows = []
        for effect in shown:
            row = [
                _subject(effect),
                clip(effect.before, 80),
                clip(effect.after, 80),
                _jobs_cell(effect),
                _hours_cell(effect),
                clip(effect.details(), 300),
                self._fixtures_cell(effect),
            ]
            rows.append(row)
        return Table(["what", "before", "after", "jobs", "hours", "details", "fixtures"], rows).without_empty_columns()

    def _fixtures_cell(self, effect: Effect) -> str:
        if self.fixtures == 1:
            return ""
        fixtures = self._fixtures_by_effect[effect]
        examples = [clip(name, 60) for name in first(fixtures, 2)]
        return f"{len(fixtures):,}: {', '.join(examples)}"


def _is_skipped(side: Side) -> bool:
    return isinstance(side, Evaluation) and side.outline.policy.skip is not None


def _cost_change(old: Total, new: Total) -> str:
    """Say what the second side adds and what it saves, such as `adds 2 jobs, and saves 1.5 machine hours`."""
    more = []
    less = []
    jobs = new.jobs - old.jobs
    if jobs > 0:
        more.append(count(jobs, "job"))
    elif jobs < 0:
        less.append(count(-jobs, "job"))
    minutes = round(new.minutes - old.minutes, 1)
    if minutes > 0:
        more.append(machine_time(minutes))
    elif minutes < 0:
        less.append(machine_time(-minutes))

    clauses = []
    if more:
        clauses.append(f"adds {' and '.join(more)}")
    if less:
        clauses.append(f"saves {' and '.join(less)}")
    return ", and ".join(clauses)


def _subject(effect: Effect) -> str:
    if effect.kind == EffectKind.JOB:
        return effect.name
    return f"{effect.kind} {effect.name}".strip()


def _jobs_cell(effect: Effect) -> str:
    before, after = effect.jobs
    if after == before:
        return ""
    return f"{after - before:+,}"


def _hours_cell(effect: Effect) -> str:
    before, after = effect.minutes
    if after == before:
        return ""
    if after > before:
        return f"+{hours(after - before)}"
    return hours(after - before)
