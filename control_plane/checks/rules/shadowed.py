"""Finds rules that never count, because an earlier one always applies first."""

from collections.abc import Iterator, Sequence

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.subject import CheckedPack
from control_plane.model.expressions import Condition, Rule, Test
from control_plane.model.program import Program
from control_plane.pack.written_rules import added_by_compiler, every_table, options, rule_lists

_ALWAYS: Condition = ((),)


def check(pack: CheckedPack) -> Iterator[Finding]:
    added = added_by_compiler(pack.program)
    for listed in _lists_where_the_first_wins(pack.program):
        rules = [rule for rule in listed if rule.at]
        for index, rule in enumerate(rules):
            shadowing = [earlier for earlier in rules[:index] if _shadows(earlier, rule)]
            if shadowing and rule.at not in added:
                yield from _report(pack, rule, shadowing[0])


def _report(pack: CheckedPack, rule: Rule, earlier: Rule) -> Iterator[Finding]:
    is_unconditional = not earlier.when and not earlier.unless
    if pack.own.has(rule.at) or is_unconditional:
        key = earlier.at.dotted_keys
        yield pack.finding(rule.at, f"shadowed: {key} always applies first; reorder them, or remove one")
    elif pack.own.has(earlier.at):
        # A child changes what it inherits by putting a rule first.
        yield pack.finding(earlier.at, f"it takes the place of the inherited {rule.at}", Severity.NOTE)


def _lists_where_the_first_wins(program: Program) -> Iterator[list[Rule]]:
    yield from rule_lists(program)
    for _, table in every_table(program):
        if table and not table[0].loop:
            yield [entry.rule for entry in table if entry.rule]


def _shadows(earlier: Rule, later: Rule) -> bool:
    """Tell whether the earlier rule applies in every run in which the later one does."""
    if later.at == earlier.at or later.when == ():
        return False
    if earlier.unless and earlier.unless != later.unless:
        return False
    return all(_implies_any(clause, _when(earlier)) for clause in _when(later))


def _when(rule: Rule) -> Condition:
    return _ALWAYS if rule.when is None else rule.when


def _implies_any(clause: Sequence[Test], condition: Condition) -> bool:
    """Tell whether every run that meets a clause also meets one clause of a condition."""
    return any(_implies_all(clause, other) for other in condition)


def _implies_all(clause: Sequence[Test], tests: Sequence[Test]) -> bool:
    return all(_implies(clause, test) for test in tests)


def _implies(clause: Sequence[Test], test: Test) -> bool:
    """Tell whether every run that meets a clause also meets a test."""
    of_same_fact = [own for own in clause if own.slot == test.slot]
    return any(options(own) <= options(test) for own in of_same_fact)
