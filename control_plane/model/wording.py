"""Conditions in words, for rules that give no `why` and for checklists."""

from collections.abc import Callable, Mapping

from control_plane.model.expressions import Condition, Expression, Fact, Rule, Test
from control_plane.model.values import Value, text


def describe_test(test: Test, wanted: Value, facts: Mapping[str, Fact]) -> str:
    """`wanted` is what the test asks for, with any facts in it filled in."""
    fact = facts[test.slot]
    if isinstance(test.wanted, bool):
        return fact.name if wanted else f"not {fact.name}"
    options = (" or ".join(map(text, wanted)) if isinstance(wanted, tuple) else text(wanted)) or "empty"
    if test.is_version:
        return f"{fact.name} satisfies {options}"
    phrases = {"labels": f"label {options}", "changed": f"{options} changed", "affected": f"{options} is affected"}
    return phrases.get(test.slot) or f"{fact.name} {'has' if fact.kind.is_list else 'is'} {options}"


def describe_rule(rule: Rule | None, facts: Mapping[str, Fact], evaluate: Callable[[Expression], Value]) -> str:
    def spell(condition: Condition) -> str:
        clauses = ((describe_test(test, evaluate(test.wanted), facts) for test in clause) for clause in condition)
        return ", or ".join(" and ".join(clause) for clause in clauses)

    if rule is None:
        return "the default"
    parts = [spell(rule.when or ()), rule.unless and f"unless {spell(rule.unless)}"]
    return ", ".join(str(part) for part in parts if part) or "the default"
