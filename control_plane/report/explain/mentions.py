"""Finds the labels, inputs and values that rules ask about, which are the ones worth trying to change."""

from collections.abc import Iterable

from control_plane.model.expressions import Ref, Test, inner_parts
from control_plane.model.location import Location
from control_plane.model.program import Program


def mentions(program: Program, parts: Iterable[object]) -> set[str]:
    """Each text that these compiled rules test for, in lower case, and the slot of each fact that they rest on."""
    found, pending, seen = set[str](), list(parts), set[str]()
    for part in pending:
        if isinstance(part, Test):
            wanted = part.wanted if type(part.wanted) is tuple else (part.wanted,)
            found.update(word.lower() for word in wanted if isinstance(word, str))
        if isinstance(part, Test | Ref) and part.slot not in seen:
            seen.add(part.slot)
            found.update(slot.removesuffix("@platform") for slot in program.facts[part.slot].reads)
            pending.append(program.facts[part.slot].table)
        pending += inner_parts(part)
    return found


def mentioned_anywhere(program: Program) -> set[str]:
    parts = (program.selection, program.skips, program.pruning, program.reuse)
    return mentions(program, (*program.facts.values(), *program.jobs.values(), *parts))


def mentioned_near(program: Program, at: Location) -> set[str]:
    """What the rule at a place asks about, together with the rules that it competes with."""
    lists = [[skip.rule] for skip in program.skips]
    for table in (program.pruning, program.reuse.mode if program.reuse else ()):
        lists.append([entry.rule for entry in table if entry.rule])
    for job in program.jobs.values():
        lists.append([switch.rule for switch in job.switches])
    return mentions(program, (tuple(rules) for rules in lists if any(rule.at == at for rule in rules)))
