"""Tells in a few lines what difference a label or an input makes to a run."""

from control_plane.model.plan import JobGroupDecision
from control_plane.model.states import Action
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count, first, listed, without_repeats
from control_plane.report.explain.decisions import GROUP_PHRASES, stage_verdict
from control_plane.report.explain.evidence import WHOLE_RUN, shown
from control_plane.report.explain.kinds.targets import target_verdict
from control_plane.report.explain.run import Refusal, Run
from control_plane.report.explain.suggestions import cost_change

MAX_DIFFERENCES = 12
NO_DIFFERENCE = "nothing changes in this run"


def differences(before: Run, after: Run | Refusal) -> list[str]:
    """Say what the second run does that the first does not."""
    if isinstance(after, Refusal):
        return [f"the run is refused: {after.message}"]
    lines = _work(before, after)
    if not lines and before.evaluation.fingerprint != after.evaluation.fingerprint:
        lines = ["the same jobs run with other values, which `control-plane diff` lists"]

    old_warnings = set(before.evaluation.warnings)
    new_warnings = [f"warning: {warning}" for warning in after.evaluation.warnings if warning not in old_warnings]
    lines += first(new_warnings, 3)

    cost = cost_change(before.evaluation, after.evaluation)
    if cost:
        lines.append(cost)
    return lines


def _work(before: Run, after: Run) -> list[str]:
    if before.skip and after.skip:
        return []
    if after.skip:
        return [f"the whole run is skipped: {after.skip.reason}"]
    if before.skip:
        running = [group for group, decision in after.evaluation.reused.jobs.items() if decision.rows]
        return [f"the run goes ahead, with {listed(running)}"]
    lines = _groups(before.evaluation, after.evaluation)
    lines += _stages_and_targets(before.evaluation, after.evaluation)
    lines += _facts(before, after)
    return first(lines, MAX_DIFFERENCES)


def _groups(before: Evaluation, after: Evaluation) -> list[str]:
    lines = []
    for group in before.program.jobs:
        old = before.plan.jobs[group]
        new = after.plan.jobs[group]
        if new.action != "run":
            if new.action != old.action:
                lines.append(f"{group} {GROUP_PHRASES[Action(new.action)]}")
        elif old.action != "run":
            lines.append(f"{group} runs {count(_jobs(new), 'job')}")
        elif _jobs(new) != _jobs(old):
            lines.append(f"{group} runs {count(_jobs(new), 'job')}, not {_jobs(old)}")
    return lines


def _jobs(decision: JobGroupDecision) -> int:
    if decision.cost:
        return decision.cost.jobs
    return len(decision.matrix)


def _stages_and_targets(before: Evaluation, after: Evaluation) -> list[str]:
    names_by_verdict: dict[str, list[str]] = {}
    for stage, decision in after.reused.stages.items():
        verdict = stage_verdict(decision)
        if verdict != stage_verdict(before.reused.stages[stage]):
            names_by_verdict.setdefault(verdict, []).append(stage)

    choices = [*before.outline.targets.choices, *after.outline.targets.choices]
    for target in without_repeats(choice.target for choice in choices):
        verdict = target_verdict(after, target)
        if verdict != target_verdict(before, target):
            names_by_verdict.setdefault(verdict, []).append(target)
    return [f"{listed(names, 5)}: {verdict}" for verdict, names in names_by_verdict.items()]


def _facts(before: Run, after: Run) -> list[str]:
    """Tell of the facts of the whole run whose entries give reasons, which marks them as worth telling."""
    lines = []
    for name, slot in before.public_facts().items():
        gives_reasons = any(entry.rule and entry.rule.why for entry in before.program.facts[slot].table)
        old = _value_for_run(before, slot)
        new = _value_for_run(after, slot)
        if gives_reasons and new != old:
            lines.append(f"{name} is {new}, not {old}")
    return lines


def _value_for_run(run: Run, slot: str) -> str:
    by_place = run.trace.values.get(slot, {})
    return shown(by_place.get(WHOLE_RUN, ""))
