"""Finds rules that remove work because one component changed, whatever else changed with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.checks.rules.supposed import Answer, SupposedRun
from control_plane.model.expressions import Condition, Rule
from control_plane.model.given import MATCHED
from control_plane.model.location import NOWHERE
from control_plane.model.program import Program
from control_plane.model.states import RUNNING_STATES
from control_plane.pack.written_rules import added_by_compiler


@dataclass(frozen=True, kw_only=True)
class _Choice:
    """A rule that keeps or removes some work. In a list of choices, the first that applies decides."""

    rule: Rule
    keeps_work: bool


def check(pack: CheckedPack) -> Iterator[Finding]:
    comparison = _Comparison(pack.program)
    places = []
    for choices in _lists_of_choices(pack.program):
        places += [rule.at for rule in comparison.faulty_rules(choices)]
    added = added_by_compiler(pack.program)
    for at in dict.fromkeys(places):
        is_a_default = at.keys[-1:] == ("default",)
        if at not in added or is_a_default:
            yield pack.finding(
                at,
                "This rule removes work when any one changed file matches, even if others changed. "
                "Test for the components that need the work instead, or add these paths to `ignore`.",
            )


def _lists_of_choices(program: Program) -> Iterator[list[_Choice]]:
    selection = program.selection
    yield [_Choice(rule=skip.rule, keeps_work=False) for skip in program.skips]
    yield [_Choice(rule=rule, keeps_work=False) for rule in selection.drop]
    if selection.default is not None:
        selecting = [_Choice(rule=rule, keeps_work=True) for rule in (*selection.default, *selection.add)]
        otherwise_left_out = _Choice(rule=Rule(at=NOWHERE), keeps_work=False)
        yield [*selecting, otherwise_left_out]
    for job in program.jobs.values():
        yield [_Choice(rule=switch.rule, keeps_work=switch.state in RUNNING_STATES) for switch in job.switches]
        yield [_Choice(rule=drop.rule, keeps_work=False) for drop in job.drops]


class _Comparison:
    """Compares a run in which every component changed with the same run in which none did."""

    def __init__(self, program: Program) -> None:
        shared = {"paths_known": True, "relevant_change": True, "unowned_change": False}
        self._all_changed = SupposedRun(program, shared | {"changed": True, "affected": True, MATCHED: True})
        self._none_changed = SupposedRun(program, shared | {"changed": False, "affected": False, MATCHED: False})

    def faulty_rules(self, choices: Iterable[_Choice]) -> Iterator[Rule]:
        """Yield the rules that remove work, or stop keeping it, because more components changed."""
        stopped_keeping: list[Rule] = []  # These do harm only if a later rule may remove the work.
        for choice in choices:
            rule = choice.rule
            answer = self._all_changed.applies(rule)
            if choice.keeps_work:
                if answer is Answer.YES:
                    return
                if self._grows_less_likely(rule.when) or self._a_clause_grows_likelier(rule.unless):
                    stopped_keeping.append(rule)
            elif answer is not Answer.NO:
                yield from stopped_keeping
                if self._a_clause_grows_likelier(rule.when) or self._a_clause_grows_less_likely(rule.unless):
                    yield rule

    def _grows_likelier(self, condition: Condition) -> bool:
        return self._all_changed.holds(condition) > self._none_changed.holds(condition)

    def _grows_less_likely(self, condition: Condition | None) -> bool:
        return self._all_changed.holds(condition) < self._none_changed.holds(condition)

    def _a_clause_grows_likelier(self, condition: Condition | None) -> bool:
        return any(self._grows_likelier((clause,)) for clause in condition or ())

    def _a_clause_grows_less_likely(self, condition: Condition) -> bool:
        return any(self._grows_less_likely((clause,)) for clause in condition)
