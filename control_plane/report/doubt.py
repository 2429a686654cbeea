"""Rules that would skip work just when the planner knows least, since every component then counts as changed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from control_plane.model.expressions import Condition, Ref, Rule, Test
from control_plane.model.program import Finding, Program
from control_plane.model.values import text
from control_plane.report.written_rules import added_by_compiler, options

NO, MAYBE, YES = 0, 1, 2
_LISTS = ("changed", "affected")
_UNKNOWN = object()
_DOUBTS = {"if the diff is unknown": False, "if the pack or the workflow itself changed": True}  # To `paths_known`.
_RUNS = ("required", "on", "follows")


class _Supposed:
    """Answers conditions from a few supposed facts. Whatever needs another fact is MAYBE."""

    def __init__(self, program: Program, *, paths_known: bool, all_changed: bool) -> None:
        self._facts = program.facts
        self._values: dict[str, Any] = dict.fromkeys(_LISTS, all_changed)
        self._values |= {"paths_known": paths_known, "relevant_change": True, "unowned_change": True}

    def _value(self, slot: str) -> Any:
        if slot not in self._values:
            self._values[slot] = _UNKNOWN
            for entry in self._facts[slot].table:
                answer = MAYBE if entry.loop or entry.edits else self.applies(entry.rule) if entry.rule else YES
                if answer == YES and isinstance(entry.value, str | bool):
                    self._values[slot] = entry.value
                elif answer == YES and isinstance(entry.value, Ref) and entry.value.slot not in _LISTS:
                    self._values[slot] = self._value(entry.value.slot)
                if answer != NO:
                    break
        return self._values[slot]

    def _meets(self, test: Test) -> int:
        value, wanted = self._value(test.slot), options(test)
        if value is _UNKNOWN or test.is_version:
            return MAYBE
        if isinstance(test.wanted, bool) or test.slot in _LISTS:
            return YES if bool(value) is (test.wanted is not False) else NO
        return YES if text(value) in wanted else NO if all(isinstance(one, str) for one in wanted) else MAYBE

    def holds(self, condition: Condition | None) -> int:
        if condition is None:
            return YES
        return max((min(map(self._meets, clause), default=YES) for clause in condition), default=NO)

    def applies(self, rule: Rule) -> int:
        return min(self.holds(rule.when), YES - self.holds(rule.unless))


class _Doubt:
    """Compares a run in which every component counts as changed with the same run in which none does."""

    def __init__(self, program: Program, paths_known: bool) -> None:
        self._all = _Supposed(program, paths_known=paths_known, all_changed=True)
        self._none = _Supposed(program, paths_known=paths_known, all_changed=False)

    def _shifts(self, condition: Condition | None, direction: int) -> bool:
        return any((self._all.holds((c,)) - self._none.holds((c,))) * direction > 0 for c in condition or ())

    def faulty(self, rules: Iterable[tuple[Rule, bool]]) -> Iterator[Rule]:
        """Of rules in order, each with whether it keeps work: those that remove it, or stop keeping it, in doubt."""
        lapsed: list[Rule] = []
        for rule, keeps in rules:
            answer = self._all.applies(rule)
            if keeps and answer == YES:
                return
            stops_holding = self._all.holds(rule.when) < self._none.holds(rule.when)
            if keeps and (stops_holding or self._shifts(rule.unless, +1)):
                lapsed.append(rule)
            elif not keeps and answer != NO:
                yield from lapsed
                if self._shifts(rule.when, +1) or self._shifts(rule.unless, -1):
                    yield rule


def skips_in_doubt(program: Program) -> Iterator[Finding]:
    selection, left_out = program.selection, (Rule(""), False)
    lists = [[(skip.rule, False) for skip in program.skips], [(rule, False) for rule in selection.drop]]
    if selection.default is not None:
        lists.append([*((rule, True) for rule in (*selection.default, *selection.add)), left_out])
    for job in program.jobs.values():
        lists.append([(switch.rule, switch.state in _RUNS) for switch in job.switches])
        lists.append([(drop.rule, False) for drop in job.drops])
    yield from _findings({words: _Doubt(program, known) for words, known in _DOUBTS.items()}, lists, program)


def _findings(
    doubts: Mapping[str, _Doubt], lists: list[list[tuple[Rule, bool]]], program: Program
) -> Iterator[Finding]:
    cases: dict[str, dict[str, None]] = {}
    for words, doubt in doubts.items():
        for rule in (rule for rules in lists for rule in doubt.faulty(rules)):
            cases.setdefault(rule.at, {})[words] = None
    fix = "test for the components that need the work instead, or add these paths to `ignore`"
    added = added_by_compiler(program)
    for at, when in cases.items():
        if at not in added or at.endswith(".default"):
            yield Finding(at, f"it removes work if any one path matches, and {' or '.join(when)}; {fix}")
