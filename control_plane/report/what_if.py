"""Finds the smallest change of labels or inputs that changes an answer, by planning the candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from control_plane.errors import InputError
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.values import as_list, text
from control_plane.planning.labels import values_of
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.lint import every_rule

MAX_STEPS = 3
MAX_PLANS = 600

# The answer, and the reason for it.
Question = Callable[[Evaluation], tuple[str, str]]


@dataclass
class Suggestion:
    steps: list[str]
    answer: str
    evaluation: Evaluation


def suggestions(
    planner: Planner, start: Evaluation, question: Question, *, target: str = "", goal: str = ""
) -> list[Suggestion]:
    """One for each other answer. A step that changes only the reason is on the way, and is built upon.

    The search ends at the first depth that gives an answer, or with `goal`, that answer.
    """
    answer, reason = question(start)
    reasons, found, budget = {reason}, dict[str, Suggestion](), MAX_PLANS
    frontier = [Suggestion([], answer, start)]
    for _ in range(MAX_STEPS):
        reached = []
        for state in frontier:
            for step, changes in _moves(state.evaluation, target):
                if (budget := budget - 1) < 0:
                    break
                try:
                    evaluation = planner.evaluate(state.evaluation.facts.changing(**changes))
                except InputError:
                    continue
                reached.append(Suggestion([*state.steps, step], question(evaluation)[0], evaluation))
        frontier = []
        for state in sorted(reached, key=lambda state: _cost(start, state)):
            if state.answer != answer:
                found.setdefault(state.answer, state)
            elif (reason := question(state.evaluation)[1]) not in reasons:
                reasons.add(reason)
                frontier.append(state)
        # Skipping the whole run changes any answer, but is seldom what the asker wants.
        if any(_runs_something(state.evaluation) and goal in ("", answer, state.answer) for state in found.values()):
            break
    return sorted(found.values(), key=lambda state: (state.answer != goal, not _runs_something(state.evaluation)))


def _runs_something(evaluation: Evaluation) -> bool:
    return any(job.action != "skip" for job in evaluation.plan.jobs.values())


def _cost(start: Evaluation, state: Suggestion) -> tuple[bool, int, int]:
    """Labels are easier to change than inputs; after that, the less else changes the better."""

    def work(evaluation: Evaluation) -> set[tuple[str, str]]:
        return {(group, row.identity) for group, verdict in evaluation.verdicts.items() for row in verdict.rows}

    inputs = sum("the label" not in step for step in state.steps)
    return not _runs_something(state.evaluation), inputs, len(work(start) ^ work(state.evaluation))


def _moves(evaluation: Evaluation, target: str) -> Iterator[tuple[str, dict[str, Any]]]:
    run, facts = evaluation.run, evaluation.facts
    if facts.event in PULL_REQUEST_EVENTS:
        for label in facts.labels:
            yield f"remove the label {label}", {"labels": [other for other in facts.labels if other != label]}
        clauses = (clause for rule in every_rule(run.rules) for clause in rule.clauses())
        named = {word for clause in clauses for wanted in clause.values() for word in as_list(wanted)}
        for name, spec in run.rules.labels.items():
            # Values that no rule names act alike, so a few stand for all.
            every = values_of(spec, run.targets)
            values = [v for n, v in enumerate(every) if n < 4 or v in named or name[:-1] + v in named]
            values = [target] if spec.adds_target and target else values
            for label in [name[:-1] + value for value in values] if name.endswith("*") else [name]:
                if label not in facts.labels:
                    yield f"add the label {label}", {"labels": [*facts.labels, label]}
    for name, setting in run.rules.inputs.items():
        current = text(run.scope[name])
        if name in facts.inputs:
            yield f"unset {name.upper()}", {"inputs": facts.inputs | {name: ""}}
        options = {
            "boolean": ["true", "false"],
            "text": setting.choices,
            "targets": [",".join(filter(None, (current, target))), "all", "none"],
        }
        for value in options.get(setting.type, []):
            if value and value != current:
                yield f"set {name.upper()}={value}", {"inputs": facts.inputs | {name: value}}
    if evaluation.judge and not facts.assume_baseline and not facts.baselines:
        yield "have a baseline (--assume-baseline)", {"assume_baseline": True, "baseline_error": ""}
