"""Collects the rules that fixtures reach, to find those that none does."""

from dataclasses import replace

from control_plane.model.expressions import Expression, Ref, Rule, Template
from control_plane.model.location import Location
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.model.values import Value
from control_plane.model.wording import describe_rule
from control_plane.pack.read.own_files import OwnFiles
from control_plane.pack.written_rules import (
    added_by_compiler,
    every_notice,
    planning_tables,
    read_by_planning,
    read_later,
    rule_lists,
    with_members,
)


class Coverage:
    """Collects the rules that fixtures reach."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reached: set[Location] = set()
        # The trace holds the named facts that only step outputs read, without counting them as part of the plan.
        named = read_later(program).intersection(program.names.values())
        self._later = {entry.rule.at for slot in named for entry in program.facts[slot].table if entry.rule}
        # A fact that only an [[error]] reads may well be empty in every run that can be planned.
        warnings = tuple(notice for notice in program.notices if not notice.is_error)
        self._traced = read_by_planning(replace(program, notices=warnings)) | named

    def add(self, trace: Trace) -> None:
        self._reached |= trace.applied | (self._later & trace.applied_anywhere)

    def unreached(self, own: OwnFiles) -> dict[Location, str]:
        """Return the place of each of the pack's own rules that was not reached, with the rule in words."""
        excused = self._reached | added_by_compiler(self._program)
        found = {}
        for rule in self._reachable_rules():
            if rule.at not in excused and own.has(rule.at):
                why = self._as_written(rule.why) or describe_rule(rule, self._program.facts, self._as_written)
                found[rule.at] = str(why)
        return found

    def _reachable_rules(self) -> list[Rule]:
        """Return the rules that a fixture can reach. One that refuses a run cannot have a fixture."""
        program = self._program
        tables = [fact.table for slot, fact in program.facts.items() if slot in self._traced]
        tables += planning_tables(program)
        rules = [entry.rule for table in with_members(tables) for entry in table if entry.rule]
        rules += (rule for listed in rule_lists(program) for rule in listed)
        rules += (notice.rule for notice in every_notice(program) if not notice.is_error)
        return rules

    def _as_written(self, expression: Expression) -> Value:
        if isinstance(expression, Ref):
            return f"{{{self._program.facts[expression.slot].name}}}"
        if isinstance(expression, Template):
            return "".join(str(self._as_written(Ref(p))) if n % 2 else p for n, p in enumerate(expression.parts))
        written: Value = tuple(map(self._as_written, expression)) if type(expression) is tuple else expression
        return written
