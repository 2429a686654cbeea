"""The differences between two plans, and between many pairs grouped by effect."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from control_plane.errors import clip
from control_plane.model.plan import Cost, Decision, JobGroupDecision
from control_plane.model.program import NOTE
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count, first
from control_plane.report.reasons import plainly
from control_plane.report.summary.coverage import PlatformTarget, groups_by_target

Side = Evaluation | str | None  # A plan, the error that prevented it, or None if the workflow does not start.
_ABSENT = "absent"


@dataclass(frozen=True)
class Effect:
    """One difference. `jobs` and `minutes` are those of a job group, before and after."""

    kind: str  # job, needs, stage, target, output, warning, workflow or error.
    name: str
    before: str
    after: str
    reason: str = ""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed_keys: tuple[str, ...] = ()
    workflow: str = ""
    jobs: tuple[int, int] = (0, 0)
    minutes: tuple[float, float] = (0, 0)

    def details(self) -> str:
        parts = {"": (self.reason,), "adds ": self.added, "removes ": self.removed, "changes ": self.changed_keys}
        return "; ".join(lead + ", ".join(first(items, 4)) for lead, items in parts.items() if any(items))


def effects(before: Side, after: Side, workflow: str = "") -> list[Effect]:
    if isinstance(before, Evaluation) and isinstance(after, Evaluation):
        found = [*_work_effects(before, after), *_other_effects(before, after)]
    elif isinstance(before, str) or isinstance(after, str):
        left, right = ("fails" if isinstance(side, str) else "plans" for side in (before, after))
        found = [Effect("error", "", left, right, after if isinstance(after, str) else str(before))]
    else:
        left, right = ("does not start" if side is None else "starts" for side in (before, after))
        found = [
            _costing(
                Effect("workflow", workflow, left, right),
                before.plan.cost if before else None,
                after.plan.cost if after else None,
            )
        ]
    return [replace(effect, workflow=workflow) for effect in found] if workflow else found


def _costing(effect: Effect, before: Cost | None, after: Cost | None) -> Effect:
    old, new = before or Cost(), after or Cost()
    return replace(effect, jobs=(old.jobs, new.jobs), minutes=(old.minutes, new.minutes))


def _work_effects(before: Evaluation, after: Evaluation) -> Iterator[Effect]:
    old, new = before.plan, after.plan
    if (old.fingerprint, old.cost) == (new.fingerprint, new.cost):
        return
    for group in old.jobs | new.jobs:
        yield from _job_effect(group, before, after)
    # A stage that merely follows its group is not news.
    for name in old.stages | new.stages:
        left, right = _action(old.stages.get(name)), _action(new.stages.get(name))
        if left != right and {left, right} != {"run", "skip"}:
            yield Effect("stage", name, left, right, new.stages[name].reason if name in new.stages else "")


def _other_effects(before: Evaluation, after: Evaluation) -> Iterator[Effect]:
    if not before.outline.policy.skip and not after.outline.policy.skip:
        left_targets, right_targets = _targets(before), _targets(after)
        for name in left_targets | right_targets:
            (left, _), (right, reason) = (t.get(name, ("skip", "")) for t in (left_targets, right_targets))
            if left != right:
                yield Effect("target", name, left, right, reason)
        for name in (name for name in before.outputs | after.outputs if not name.endswith(NOTE)):
            yield from _output_effect(name, before.outputs.get(name, _ABSENT), after.outputs.get(name, _ABSENT))
    old, new = before.plan.warnings, after.plan.warnings
    yield from (Effect("warning", "", "", "new", warning) for warning in new if warning not in old)


def _output_effect(name: str, before: str, after: str) -> Iterator[Effect]:
    """An output that holds a JSON object is too long to read, so only its keys are given."""
    if before == after:
        return
    old, new = _as_object(before), _as_object(after)
    left, right = (
        value if found is None else count(len(found), "key") for value, found in ((before, old), (after, new))
    )
    if old is None or new is None:
        yield Effect("output", name, left, right)
    elif old != new:
        added, removed = tuple(key for key in new if key not in old), tuple(key for key in old if key not in new)
        changed = tuple(key for key in new if key in old and old[key] != new[key])
        yield Effect("output", name, left, right, "", added, removed, changed)


def _as_object(value: str) -> Mapping[str, Any] | None:
    try:
        return dict(json.loads(value)) if value.startswith("{") else None
    except ValueError:
        return None


def _action(decision: Decision | None) -> str:
    return decision.action if decision else _ABSENT


def _state(job: JobGroupDecision | None) -> str:
    if not job or not job.matrix:
        return _action(job)
    jobs = job.cost.jobs if job.cost else len(job.matrix)
    return f"{job.action}, {count(len(job.matrix), 'row')}" + f" ({count(jobs, 'job')})" * (jobs != len(job.matrix))


def _targets(evaluation: Evaluation) -> dict[str, tuple[str, str]]:
    """One that is selected and has all its rows dropped is not built, and so counts as skipped."""
    busy, names = groups_by_target(evaluation), evaluation.context.settings.names
    idle = {
        (p, names.name(t, p))
        for p, own in evaluation.outline.targets.selected.items()
        for t in own
        if PlatformTarget(p, t) not in busy
    }
    return {
        f"{name} on {platform}": ("skip", "it has no job of its own")
        if (platform, name) in idle
        else (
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
    keys = {key: None for a, b in pairs if a != b for key in a | b if a.get(key) != b.get(key)}
    states = [_state(job) for job in (old, new)]
    added, removed = tuple(n for n in right if n not in left), tuple(n for n in left if n not in right)
    reason = clip(plainly(after.reused.jobs[group].reason), 1000) if new and _action(old) != new.action else ""
    effect = Effect("job", group, states[0], states[1], reason, added, removed if right else (), tuple(keys))
    effect = _costing(effect, old.cost if old else None, new.cost if new else None)
    if states[0] != states[1] or keys or added or removed or len({*zip(effect.jobs, effect.minutes, strict=True)}) > 1:
        yield effect
    if left and right and old and new and old.needs != new.needs:
        yield Effect("needs", group, ", ".join(old.needs) or "nothing", ", ".join(new.needs) or "nothing")
