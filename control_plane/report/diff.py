"""The differences between two plans, and between many pairs grouped by effect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from control_plane.model.plan import Decision
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Heading, Table, count, first

_ABSENT = "absent"


@dataclass(frozen=True)
class Effect:
    kind: str  # job, needs, stage, target, output, warning or error.
    name: str
    before: str
    after: str
    reason: str = ""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed_keys: tuple[str, ...] = ()

    def details(self) -> str:
        parts = {"": (self.reason,), "adds ": self.added, "removes ": self.removed, "changes ": self.changed_keys}
        return "; ".join(lead + ", ".join(first(items, 6)) for lead, items in parts.items() if any(items))


def effects(before: Evaluation, after: Evaluation) -> Iterator[Effect]:
    old, new = before.plan, after.plan
    if old.fingerprint != new.fingerprint:
        for group in old.jobs | new.jobs:
            yield from _job_effect(group, before, after)
        # A stage that merely follows its group is not news.
        for name in old.stages | new.stages:
            left, right = _action(old.stages.get(name)), _action(new.stages.get(name))
            if left != right and {left, right} != {"run", "skip"}:
                yield Effect("stage", name, left, right, new.stages[name].reason if name in new.stages else "")
    if not before.outline.policy.skip and not after.outline.policy.skip:
        left_targets, right_targets = _targets(before), _targets(after)
        for name in left_targets | right_targets:
            (left, _), (right, reason) = (t.get(name, ("skip", "")) for t in (left_targets, right_targets))
            if left != right:
                yield Effect("target", name, left, right, reason)
        for name in old.outputs | new.outputs:
            if (left := old.outputs.get(name, _ABSENT)) != (right := new.outputs.get(name, _ABSENT)):
                yield Effect("output", name, left, right)
    yield from (Effect("warning", "", "", "new", warning) for warning in new.warnings if warning not in old.warnings)


def _action(decision: Decision | None) -> str:
    return decision.action if decision else _ABSENT


def _targets(evaluation: Evaluation) -> dict[str, tuple[str, str]]:
    return {
        f"{name} on {platform}": (
            ", ".join([target.action, *(text(value) or f"no {fact}" for fact, value in target.facts.items())]),
            "; ".join([target.reason, *target.reasons.values()]),
        )
        for platform, targets in evaluation.plan.targets.items()
        for name, target in targets.items()
    }


def _rows(evaluation: Evaluation, group: str) -> dict[str, dict[str, str]]:
    """Rows by name, before runners are drawn, so that a different draw is no difference."""
    rows: dict[str, dict[str, str]] = {}
    for row in evaluation.reused.jobs[group].rows if group in evaluation.reused.jobs else ():
        cells = evaluation.finished.cells[row]
        name = evaluation.program.jobs[group].row_name(cells)
        rows[f"{name} #{len(rows) + 1}" if name in rows else name] = {key: text(cell) for key, cell in cells.items()}
    return rows


def _job_effect(group: str, before: Evaluation, after: Evaluation) -> Iterator[Effect]:
    left, right = _rows(before, group), _rows(after, group)
    old, new = before.plan.jobs.get(group), after.plan.jobs.get(group)
    pairs = [(row, right[name]) for name, row in left.items() if name in right]
    keys = {key: None for a, b in pairs for key in a | b if str(a.get(key)) != str(b.get(key))}
    states = [_action(job) + (f", {count(len(job.matrix), 'row')}" if job and job.matrix else "") for job in (old, new)]
    if states[0] != states[1] or keys or left.keys() != right.keys():
        added, removed = tuple(n for n in right if n not in left), tuple(n for n in left if n not in right)
        reason = new.reason if new and _action(old) != new.action else ""
        yield Effect("job", group, states[0], states[1], reason, added, removed if right else (), tuple(keys))
    if left and right and old and new and old.needs != new.needs:
        yield Effect("needs", group, ", ".join(old.needs) or "nothing", ", ".join(new.needs) or "nothing")


@dataclass
class Comparison:
    """Which fixtures show each effect."""

    fixtures: int = 0
    changed: int = 0
    jobs: list[int] = field(default_factory=lambda: [0, 0])
    by_effect: dict[Effect, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, before: Evaluation | str, after: Evaluation | str) -> list[Effect]:
        """A side that could not be planned is given as its error."""
        if isinstance(before, str) or isinstance(after, str):
            left, right = ("fails" if isinstance(side, str) else "plans" for side in (before, after))
            found = [Effect("error", "", left, right, after if isinstance(after, str) else str(before))]
        else:
            found = list(effects(before, after))
            for side, evaluation in enumerate((before, after)):
                self.jobs[side] += sum(len(job.matrix) for job in evaluation.plan.jobs.values())
        self.fixtures += 1
        self.changed += bool(found)
        for effect in found:
            self.by_effect[effect].append(name)
        return found

    def ranked(self) -> list[tuple[Effect, list[str]]]:
        return sorted(self.by_effect.items(), key=lambda item: -len(item[1]))

    def report(self, title: str, limit: int = 60) -> list[Block]:
        many, ranked = self.fixtures > 1, self.ranked()
        if not ranked:
            return [Heading(title), f"No difference{f' in {self.fixtures:,} fixtures' if many else ''}."]
        rows = [
            [effect.name if effect.kind == "job" else f"{effect.kind} {effect.name}".strip(), effect.before]
            + [effect.after, effect.details()[:300]]
            + ([f"{len(names):,}: {', '.join(name[:60] for name in first(names, 2))}"] if many else [])
            for effect, names in ranked[:limit]
        ]
        share = f"{self.changed:,} of {self.fixtures:,} plans change. " if many else ""
        return [
            Heading(title),
            f"{share}Jobs: {self.jobs[0]:,} before, {self.jobs[1]:,} after.",
            "",
            Table(["what", "before", "after", "details"] + ["fixtures"] * many, rows),
            *(
                [f"{count(len(ranked) - limit, 'rarer effect')} not shown; JSON has all."]
                if len(ranked) > limit
                else []
            ),
        ]
