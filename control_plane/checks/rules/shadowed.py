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
            if rule.at in added:
                continue
            earlier = next((other for other in rules[:index] if _shadows(other, rule)), None)
            if earlier is None:
                continue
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
    if later.at == earlier.at or later.when == ():
        return False
    if earlier.unless and earlier.unless != later.unless:
        return False
    return all(any(_implies(narrow, wide) for wide in _when(earlier)) for narrow in _when(later))


def _when(rule: Rule) -> Condition:
    return _ALWAYS if rule.when is None else rule.when


def _implies(narrow: Sequence[Test], wide: Sequence[Test]) -> bool:
    """Tell whether every run that meets the narrow clause also meets the wide one."""
    return all(any(own.slot == test.slot and options(own) <= options(test) for own in narrow) for test in wide)
