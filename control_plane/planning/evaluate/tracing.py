"""Writes down in a trace each rule that a scope tries, and each fact that it works out."""

from collections.abc import Callable
from typing import TypeVar

from control_plane.errors import InputError
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Condition, Rule, Test
from control_plane.model.trace import Check, TestResult, Trace, Where
from control_plane.model.values import Value, text
from control_plane.planning.evaluate.protocols import AnyScope

T = TypeVar("T")


def note_fact(trace: Trace, scope: AnyScope, slot: str, value: Value) -> None:
    """Write down the value that a fact has in a scope."""
    if trace.only is None:
        trace.values.setdefault(slot, {})[_where(scope)] = value


def note_rule(trace: Trace, scope: AnyScope, rule: Rule, *, applied: bool, in_doubt: bool) -> None:
    """Write down whether a rule applied in a scope and, unless the trace is a quick one, why."""
    if applied:
        trace.applied.add(rule.at)
    if trace.only is not None:
        return
    reason = str(_or_empty(lambda: scope.reason(rule)))
    # A checklist shows every test, also those that the answer did not need.
    tests = _results(scope, rule.when or (), "when") + _results(scope, rule.unless, "unless")
    where = _where(scope)
    check = Check(rule=rule, where=where, applied=applied, reason=reason, tests=tuple(tests), in_doubt=in_doubt)
    trace.checks.setdefault(rule.at, {})[where] = check


def _where(scope: AnyScope) -> Where:
    if scope.level == RUN:
        return Where()
    row: tuple[str, ...] = ()
    if scope.level not in (PLATFORM, TARGET):
        row = (scope.level, *map(text, scope.given.values()))
    return Where(platform=_name_of(scope, PLATFORM), target=_name_of(scope, TARGET), row=row)


def _name_of(scope: AnyScope, level: str) -> str:
    """Return the name of the platform or target that is in view, or empty text."""
    if level not in scope.levels:
        return ""
    return text(scope.levels[level].given[level])


def _results(scope: AnyScope, condition: Condition, first_word: str) -> list[TestResult]:
    results = []
    word = first_word
    for clause in condition:
        for test in clause:
            results.append(_result(scope, test, word))
            word = "and"
        word = "or"
    return results


def _result(scope: AnyScope, test: Test, word: str) -> TestResult:
    wanted = _or_empty(lambda: scope.value(test.wanted))
    actual = _or_empty(lambda: scope[test.slot])
    met = _or_empty(lambda: scope.meets(test))
    return TestResult(word=word, test=test, wanted=wanted, actual=actual, met=bool(met))


def _or_empty(evaluate: Callable[[], T]) -> T | str:
    """Evaluate something that the plan itself may not need, and whose failure must therefore not stop it."""
    try:
        return evaluate()
    except InputError:
        return ""
