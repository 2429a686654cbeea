"""Finds the differences between two plans."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from control_plane.errors import clip
from control_plane.model.plan import Cost, Decision, JobGroupDecision
from control_plane.model.program import Program
from control_plane.model.states import Action
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count, first, without_repeats
from control_plane.report.reasons import plainly
from control_plane.report.summary.coverage import PlatformTarget, groups_by_target

Side = Evaluation | str | None  # A plan, the error that prevented it, or None if the workflow does not start.
_ABSENT = "absent"


class EffectKind(StrEnum):
    """What it is that differs."""

    JOB = "job"
    NEEDS = "needs"
    STAGE = "stage"
    TARGET = "target"
    OUTPUT = "output"
    WARNING = "warning"
    WORKFLOW = "workflow"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One difference. Its fields are the keys that `diff --format json` prints."""

    kind: EffectKind
    name: str = ""
    before: str
    after: str
    reason: str = ""
    added: tuple[str, ...] = ()  # The names of rows, or the keys of an output.
    removed: tuple[str, ...] = ()
    changed_keys: tuple[str, ...] = ()
    workflow: str = ""
    jobs: tuple[int, int] = (0, 0)  # Before and after.
    minutes: tuple[float, float] = (0, 0)

    def details(self) -> str:
        """Say why it differs, and which rows or keys do."""
        parts = []
        if self.reason:
            parts.append(self.reason)
        names_by_verb = {"adds": self.added, "removes": self.removed, "changes": self.changed_keys}
        for verb, names in names_by_verb.items():
            if any(names):
                parts.append(f"{verb} {', '.join(first(names, 4))}")
        return "; ".join(parts)


def effects(before: Side, after: Side, workflow: str = "") -> list[Effect]:
    """Return every difference between the two sides of one fixture in one workflow."""
    if isinstance(before, Evaluation) and isinstance(after, Evaluation):
        found = _plan_effects(before, after)
    elif isinstance(after, str):
        outcome_before = "fails" if isinstance(before, str) else "plans"
        found = [Effect(kind=EffectKind.ERROR, before=outcome_before, after="fails", reason=after)]
    elif isinstance(before, str):
        found = [Effect(kind=EffectKind.ERROR, before="fails", after="plans", reason=before)]
    else:
        effect = Effect(kind=EffectKind.WORKFLOW, name=workflow, before=_starts(before), after=_starts(after))
        found = [_with_cost(effect, _run_cost(before), _run_cost(after))]
    return [replace(effect, workflow=workflow) for effect in found]


def _starts(side: Evaluation | None) -> str:
    return "starts" if side else "does not start"


def _run_cost(side: Evaluation | None) -> Cost:
    if side is None:
        return Cost()
    return side.plan.cost or Cost()


def _group_cost(decision: JobGroupDecision | None) -> Cost:
    if decision is None:
        return Cost()
    return decision.cost or Cost()


def _with_cost(effect: Effect, before: Cost, after: Cost) -> Effect:
    return replace(effect, jobs=(before.jobs, after.jobs), minutes=(before.minutes, after.minutes))


def _plan_effects(before: Evaluation, after: Evaluation) -> list[Effect]:
    old = before.plan
    new = after.plan
    found = []
    if old.fingerprint != new.fingerprint or old.cost != new.cost:
        for group in old.jobs | new.jobs:
            found += _group_effects(group, before, after)
        found += _stage_effects(before, after)
    if not before.outline.policy.skip and not after.outline.policy.skip:
        found += _target_effects(before, after)
        found += _output_effects(before, after)
    for warning in new.warnings:
        if warning not in old.warnings:
            found.append(Effect(kind=EffectKind.WARNING, before="", after="new", reason=warning))
    return found


def _action(decision: Decision | None) -> str:
    if decision is None:
        return _ABSENT
    return decision.action


def _group_effects(group: str, before: Evaluation, after: Evaluation) -> list[Effect]:
    """Return what differs in one job group: its action, rows or cost, and the groups that it needs."""
    old = before.plan.jobs.get(group)
    new = after.plan.jobs.get(group)
    old_rows = _rows_by_name(before, group)
    new_rows = _rows_by_name(after, group)

    reason = ""
    if new and new.action != _action(old):
        reason = clip(plainly(after.reused.jobs[group].reason), 1000)
    if _passed_rows(before, group) != _passed_rows(after, group) and new_rows:
        reason = (
            f"rows that have already passed: {_passed_rows(before, group)} before, {_passed_rows(after, group)} after"
        )
    removed = _only_in(old_rows, new_rows)
    changed_keys = []
    for name, row in old_rows.items():
        changed_keys += _differing_keys(row, new_rows.get(name, row))
    effect = Effect(
        kind=EffectKind.JOB,
        name=group,
        before=_group_state(old),
        after=_group_state(new),
        reason=reason,
        added=_only_in(new_rows, old_rows),
        removed=removed if new_rows else (),  # A group that is gone has lost all its rows, which needs no list.
        changed_keys=tuple(without_repeats(changed_keys)),
    )

    found = []
    old_cost = _group_cost(old)
    new_cost = _group_cost(new)
    cost_differs = old_cost.jobs != new_cost.jobs or old_cost.minutes != new_cost.minutes
    if effect.before != effect.after or effect.added or removed or changed_keys or cost_differs:
        found.append(_with_cost(effect, old_cost, new_cost))
    if old and new and old_rows and new_rows and _needs(old) != _needs(new):
        found.append(Effect(kind=EffectKind.NEEDS, name=group, before=_needs(old), after=_needs(new)))
    return found


def _passed_rows(evaluation: Evaluation, group: str) -> int:
    return len([row for row in evaluation.optimized.passed.left_out if row.group == group])


def _needs(decision: JobGroupDecision) -> str:
    """Describe what a group waits for, and whether the gate waits for it."""
    described = ", ".join(decision.needs) or "nothing"
    if decision.after:
        described += f"; runs after {', '.join(decision.after)}"
    if not decision.required:
        described += "; is not required"
    return described


def _group_state(decision: JobGroupDecision | None) -> str:
    """Return a group's action with its number of rows, and its number of jobs if that is another."""
    if decision is None or not decision.matrix:
        return _action(decision)
    rows = len(decision.matrix)
    state = f"{decision.action}, {count(rows, 'row')}"
    if decision.cost and decision.cost.jobs != rows:
        state += f" ({count(decision.cost.jobs, 'job')})"
    return state


def _rows_by_name(evaluation: Evaluation, group: str) -> dict[str, dict[str, str]]:
    """Return a group's rows as they are before runners are drawn, so that another draw is no difference."""
    if group not in evaluation.reused.jobs:
        return {}
    rows: dict[str, dict[str, str]] = {}
    for row in evaluation.reused.jobs[group].rows:
        cells = evaluation.finished.cells[row]
        name = evaluation.program.jobs[group].row_name(cells)
        if name in rows:
            name += f" #{len(rows) + 1}"
        rows[name] = {key: text(cell) for key, cell in cells.items()}
    return rows


def _only_in(own: Mapping[str, object], other: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(key for key in own if key not in other)


def _differing_keys(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _stage_effects(before: Evaluation, after: Evaluation) -> list[Effect]:
    found = []
    for stage in before.plan.stages | after.plan.stages:
        new = after.plan.stages.get(stage)
        old_action = _action(before.plan.stages.get(stage))
        new_action = _action(new)
        follows_its_group = {old_action, new_action} == {Action.RUN, Action.SKIP}  # That group's effect tells of it.
        if old_action != new_action and not follows_its_group:
            reason = new.reason if new else ""
            found.append(Effect(kind=EffectKind.STAGE, name=stage, before=old_action, after=new_action, reason=reason))
    return found


@dataclass(frozen=True, kw_only=True)
class _TargetState:
    """A target's action and reported facts on one platform, in words, and the reasons for them."""

    words: str = Action.SKIP
    reason: str = ""


def _target_effects(before: Evaluation, after: Evaluation) -> list[Effect]:
    old_states = _target_states(before)
    new_states = _target_states(after)
    found = []
    for name in old_states | new_states:
        old = old_states.get(name, _TargetState())
        new = new_states.get(name, _TargetState())
        if old.words != new.words:
            found.append(
                Effect(kind=EffectKind.TARGET, name=name, before=old.words, after=new.words, reason=new.reason)
            )
    return found


def _target_states(evaluation: Evaluation) -> dict[str, _TargetState]:
    """Return the state of each target on each platform. One whose rows were all dropped counts as skipped."""
    states = {}
    for platform, decisions in evaluation.plan.targets.items():
        for name, decision in decisions.items():
            parts: list[str] = [decision.action]
            parts += [text(value) or f"no {fact}" for fact, value in decision.facts.items()]
            reasons = [decision.reason, *decision.reasons.values()]
            states[f"{name} on {platform}"] = _TargetState(words=", ".join(parts), reason="; ".join(reasons))

    with_jobs = groups_by_target(evaluation, with_passed=True)
    for choice in evaluation.outline.targets.choices:
        if choice.selected and PlatformTarget(choice.platform, choice.target) not in with_jobs:
            states[f"{choice.name} on {choice.platform}"] = _TargetState(reason="it has no job of its own")
    return states


def _output_effects(before: Evaluation, after: Evaluation) -> list[Effect]:
    notes = _note_names(before.program) | _note_names(after.program)
    found = []
    for name in before.outputs | after.outputs:
        old = before.outputs.get(name, _ABSENT)
        new = after.outputs.get(name, _ABSENT)
        if old == new or name in notes:
            continue
        effect = Effect(kind=EffectKind.OUTPUT, name=name, before=_output_state(old), after=_output_state(new))
        old_object = _as_object(old)
        new_object = _as_object(new)
        if old_object is None or new_object is None:
            found.append(effect)
        elif old_object != new_object:
            found.append(_with_keys(effect, old_object, new_object))
    return found


def _note_names(program: Program) -> set[str]:
    """Return the names of the outputs that are for people to read."""
    outputs = {**program.outputs, **program.step_outputs}
    return {name for name, output in outputs.items() if output.is_note}


def _with_keys(effect: Effect, old: Mapping[str, Any], new: Mapping[str, Any]) -> Effect:
    changed = tuple(key for key in new if key in old and old[key] != new[key])
    return replace(effect, added=_only_in(new, old), removed=_only_in(old, new), changed_keys=changed)


def _output_state(value: str) -> str:
    """Return an output's value or, since a JSON object is too long to read, the number of its keys."""
    members = _as_object(value)
    if members is None:
        return value
    return count(len(members), "key")


def _as_object(value: str) -> Mapping[str, Any] | None:
    if not value.startswith("{"):
        return None
    try:
        return dict(json.loads(value))
    except ValueError:
        return None
