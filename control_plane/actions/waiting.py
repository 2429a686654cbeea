"""Writes and recognises the conditions of a job that waits for another, which the plan may leave out."""

from collections.abc import Iterable, Sequence

from control_plane.actions.expressions import Call, Expression, Not, as_template, children, expressions_in, walk


def passed_if_planned(setup_job: str, group: str) -> str:
    """Return the condition that a group's job has succeeded, unless the plan does not run it."""
    plan = f"fromJSON(needs.{setup_job}.outputs.plan)"
    return f"(needs.{group}.result == 'success' || {plan}.jobs.{group}.action != 'run')"


def without_waits(condition: str, setup_jobs: Iterable[str], groups: Sequence[str]) -> str:
    """Return a job's `if` with `true` in place of `passed_if_planned` for these groups."""
    condition = " ".join(condition.split())
    for setup_job in setup_jobs:
        for group in groups:
            condition = condition.replace(passed_if_planned(setup_job, group), "true")
    return condition


def may_follow_a_skip(condition: str) -> bool:
    """Tell whether a job with this `if` can start although one that it needs was skipped. Raise ExpressionError."""
    for expression in expressions_in(as_template(condition or "true")):
        for part in walk(expression):
            if isinstance(part, Call) and part.function in ("always", "cancelled", "failure"):
                return True
    return False


def asks_for_status(condition: Expression) -> bool:
    """Tell whether a condition asks that the jobs before it all ran, or that one of them failed."""
    match condition:
        case Not(operand=Call(function="failure")):
            return False
        case Call(function="success" | "failure"):
            return True
    return any(asks_for_status(part) for part in children(condition))
