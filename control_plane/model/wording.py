"""Puts conditions into words, for rules that give no `why` and for checklists."""

from collections.abc import Callable, Mapping

from control_plane.model.expressions import Condition, Expression, Fact, Rule, Test
from control_plane.model.given import MATCHED
from control_plane.model.values import Value, text

_PHRASES = {
    "labels": "label {0}",
    "changed": "{0} changed",
    "affected": "{0} is affected",
    MATCHED: "a changed path matches {0}",
}


def describe_test(test: Test, wanted: Value, facts: Mapping[str, Fact]) -> str:
    """Put one test into words. `wanted` is what it asks for, with any facts in it filled in."""
    fact = facts[test.slot]
    if isinstance(test.wanted, bool):
        return fact.name if wanted else f"not {fact.name}"

    items = wanted if isinstance(wanted, tuple) else (wanted,)
    options = " or ".join(map(text, items)) or "empty"
    if test.is_version:
        return f"{fact.name} satisfies {options}"
    if test.slot in _PHRASES:
        return _PHRASES[test.slot].format(options)
    if fact.kind.is_list:
        return f"{fact.name} has {options}"
    return f"{fact.name} is {options}"


def describe_rule(rule: Rule | None, facts: Mapping[str, Fact], evaluate: Callable[[Expression], Value]) -> str:
    """Put a rule's `when` and `unless` into words."""
    parts = []
    if rule and rule.when:
        parts.append(_describe_condition(rule.when, facts, evaluate))
    if rule and rule.unless:
        parts.append("unless " + _describe_condition(rule.unless, facts, evaluate))
    return ", ".join(part for part in parts if part) or "the default"


def _describe_condition(
    condition: Condition, facts: Mapping[str, Fact], evaluate: Callable[[Expression], Value]
) -> str:
    clauses = []
    for clause in condition:
        tests = [describe_test(test, evaluate(test.wanted), facts) for test in clause]
        clauses.append(" and ".join(tests))
    return ", or ".join(clauses)
