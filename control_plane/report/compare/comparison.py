"""Adds up the differences between many pairs of plans, and says what they cost."""

from collections.abc import Mapping, Sequence
from typing import Any

from control_plane.errors import clip
from control_plane.planning.estimate import Total, add_up
from control_plane.planning.planner import Evaluation
from control_plane.report.compare.effects import Effect, Side, effects
from control_plane.report.costs import machine_time
from control_plane.report.document import Block, Heading, Lead, Table, count, duration, first, hours

_MAX_EFFECTS = 60


def _is_skipped(side: Side) -> bool:
    return isinstance(side, Evaluation) and side.outline.policy.skip is not None


class Comparison:
    """Which fixtures show each effect, and what all their plans cost on each side."""

    def __init__(self) -> None:
        self.fixtures = self.changed = 0
        self.totals = [Total(), Total()]
        self.wall_minutes = [0.0, 0.0]  # The longest of any one plan.
        self.workflows: dict[str, None] = {}
        self.by_effect: dict[Effect, list[str]] = {}

    def add(self, name: str, pairs: Mapping[str, tuple[Side, Side]]) -> list[Effect]:
        """`pairs` has the two sides of one fixture for each workflow."""
        # A workflow that is skipped either way has nothing to say about labels that are meant for another.
        busy = {workflow: pair for workflow, pair in pairs.items() if not all(map(_is_skipped, pair))} or pairs
        found = [effect for workflow, pair in busy.items() for effect in effects(*pair, workflow)]
        for pair in (pair for pair in pairs.values() if not any(isinstance(side, str) for side in pair)):
            for index, side in enumerate(pair):
                if isinstance(side, Evaluation) and (cost := side.plan.cost):
                    own = Total(
                        jobs=cost.jobs,
                        minutes=cost.minutes,
                        assumed_minutes=cost.assumed_minutes,
                        unpriced_jobs=cost.unpriced_jobs,
                    )
                    self.totals[index] = add_up([self.totals[index], own])
                    self.wall_minutes[index] = max(self.wall_minutes[index], cost.wall_minutes)
        self.workflows |= dict.fromkeys(pairs)
        self.fixtures += 1
        self.changed += bool(found)
        for effect in found:
            self.by_effect.setdefault(effect, []).append(name)
        return found

    def ranked(self) -> list[tuple[Effect, list[str]]]:
        return sorted(self.by_effect.items(), key=lambda item: -len(item[1]))

    def cost(self) -> dict[str, dict[str, Any]]:
        sides = ({key: round(value, 1) for key, value in vars(total).items()} for total in self.totals)
        return dict(zip(("before", "after"), sides, strict=True))

    def report(self, before: str, after: str, notes: Sequence[str] = ()) -> list[Block]:
        ranked = self.ranked()
        blocks: list[Block] = [Lead(self._verdict()), f"Before: {clip(before, 500)}. After: {clip(after, 500)}."]
        if ranked:
            blocks += self._totals()
        blocks += notes
        for workflow in self.workflows:
            own = [item for item in ranked[:_MAX_EFFECTS] if item[0].workflow == workflow]
            title = f"In {workflow}" if workflow else "With no workflow named" if len(self.workflows) > 1 else ""
            if own:
                blocks += [Heading(title) if title else "", self._table(own)]
        changed = {effect.workflow for effect in self.by_effect}
        if same := [name for name in self.workflows if name and name not in changed]:
            blocks += [""] * bool(ranked) + [f"Nothing changes in {' or '.join(same)}."]
        if len(ranked) > _MAX_EFFECTS:
            blocks.append(f"{count(len(ranked) - _MAX_EFFECTS, 'rarer effect')} not shown; JSON has all.")
        return blocks

    def _verdict(self) -> str:
        if not self.changed:
            return f"No difference{f' in {self.fixtures:,} fixtures' * (self.fixtures > 1)}."
        old, new = self.totals
        jobs, minutes = new.jobs - old.jobs, round(new.minutes - old.minutes, 1)
        amounts = {count(abs(jobs), "job"): jobs, machine_time(abs(minutes)): minutes}
        sums = {"adds": [a for a, n in amounts.items() if n > 0], "saves": [a for a, n in amounts.items() if n < 0]}
        change = ", and ".join(f"{verb} {' and '.join(own)}" for verb, own in sums.items() if own)
        share = f"{self.changed:,} of {self.fixtures:,} plans change. " * (self.fixtures > 1)
        kinds = {effect.kind for effect in self.by_effect}
        if not change and "error" in kinds:
            return f"{share}One side cannot be planned."
        if kinds == {"warning"}:
            return f"{share}The work is the same, with a new warning."
        return share + (f"This {change}." if change else "The work differs, and costs the same.")

    def _totals(self) -> list[str]:
        old, new = self.totals
        line = f"Jobs: {old.jobs:,} before, {new.jobs:,} after."
        if old.minutes or new.minutes:
            assumed = f" ({hours(old.assumed_minutes)} and {hours(new.assumed_minutes)} assumed)"
            line += f" Machine hours: {hours(old.minutes)} before, {hours(new.minutes)} after"
            line += assumed * bool(old.assumed_minutes or new.assumed_minutes) + "."
            if self.fixtures == 1 and len({*self.wall_minutes}) > 1:
                line += " From start to end: {} before, {} after.".format(*map(duration, self.wall_minutes))
            if old.unpriced_jobs or new.unpriced_jobs:
                line += f" Jobs with no duration: {old.unpriced_jobs:,} before, {new.unpriced_jobs:,} after."
        return [line]

    def _table(self, found: list[tuple[Effect, list[str]]]) -> Table:
        rows = []
        for effect, names in found:
            jobs, minutes = effect.jobs[1] - effect.jobs[0], effect.minutes[1] - effect.minutes[0]
            rows.append(
                [
                    effect.name if effect.kind == "job" else f"{effect.kind} {effect.name}".strip(),
                    clip(effect.before, 80),
                    clip(effect.after, 80),
                    f"{jobs:+,}" if jobs else "",
                    "+" * (minutes > 0) + hours(minutes) if minutes else "",
                    clip(effect.details(), 300),
                    f"{len(names):,}: {', '.join(clip(n, 60) for n in first(names, 2))}" * (self.fixtures > 1),
                ]
            )
        return Table(["what", "before", "after", "jobs", "hours", "details", "fixtures"], rows).without_empty_columns()
