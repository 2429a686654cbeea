"""Finds the labels, inputs and values that rules ask about, which are the ones worth trying to change."""

from collections.abc import Iterable
from dataclasses import dataclass

from control_plane.model.expressions import Ref, Rule, Test, inner_parts
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.report.document import without_repeats


@dataclass(frozen=True, kw_only=True)
class Mentions:
    """What some rules ask about, directly or through the facts that they read."""

    labels: list[str]  # Those that the rules name themselves come first.
    words: set[str]  # Every text that they test for, in lower case.
    slots: set[str]  # Those of the given facts that they depend on.


def mentions(program: Program, parts: Iterable[object], *, through_facts: bool = True) -> Mentions:
    """Return what some compiled pieces of the pack ask about."""
    labels = []
    words: set[str] = set()
    slots: set[str] = set()
    followed_facts = set()
    pending = list(parts)
    for part in pending:  # The list grows as the loop goes.
        if isinstance(part, Test):
            texts = _texts_wanted(part)
            words.update(text.lower() for text in texts)
            if part.slot == "labels":
                labels += texts
        if isinstance(part, Test | Ref) and part.slot not in followed_facts:
            followed_facts.add(part.slot)
            fact = program.facts[part.slot]
            slots.update(fact.reads)
            if through_facts:
                pending.append(fact.table)
        pending += inner_parts(part)
    return Mentions(labels=without_repeats(labels), words=words, slots=slots)


def mentioned_anywhere(program: Program) -> Mentions:
    """Return what any rule that decides work asks about."""
    parts: list[object] = [program.selection, program.skips, program.pruning, program.reuse, program.skip_passed]
    parts += program.facts.values()
    parts += program.jobs.values()
    return mentions(program, parts)


def mentioned_near(program: Program, at: Location) -> Mentions:
    """Return what the rule at a location asks about, together with the rules that it competes with."""
    near = []
    for rules in _competing_rules(program):
        if any(rule.at == at for rule in rules):
            near += rules
    return mentions(program, near)


def _competing_rules(program: Program) -> list[list[Rule]]:
    """Return the lists of rules that each make one decision together."""
    lists = [[skip.rule] for skip in program.skips]
    lists.append([entry.rule for entry in program.pruning if entry.rule])
    lists.append([entry.rule for entry in program.skip_passed if entry.rule])
    if program.reuse:
        lists.append([entry.rule for entry in program.reuse.mode if entry.rule])
    for job in program.jobs.values():
        lists.append([switch.rule for switch in job.switches])
    return lists


def _texts_wanted(test: Test) -> list[str]:
    if isinstance(test.wanted, str):
        return [test.wanted]
    if isinstance(test.wanted, tuple):
        return [option for option in test.wanted if isinstance(option, str)]
    return []
