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
        self._rules_of_step_outputs: set[Location] = set()
        for slot in named:
            self._rules_of_step_outputs.update(entry.rule.at for entry in program.facts[slot].table if entry.rule)
        # A fact that only an [[error]] reads may well be empty in every run that can be planned.
        warnings = tuple(notice for notice in program.notices if not notice.is_error)
        without_errors = replace(program, notices=warnings)
        self._traced_slots = read_by_planning(without_errors) | named

    def add(self, trace: Trace) -> None:
        """Count the rules that applied in one fixture's plan as reached."""
        self._reached |= trace.applied
        self._reached |= self._rules_of_step_outputs & trace.applied_anywhere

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
        tables = [fact.table for slot, fact in program.facts.items() if slot in self._traced_slots]
        tables += planning_tables(program)
        rules: list[Rule] = []
        for table in with_members(tables):
            rules += [entry.rule for entry in table if entry.rule]
        for listed in rule_lists(program):
            rules += listed
        rules += [notice.rule for notice in every_notice(program) if not notice.is_error]
        return rules

    def _as_written(self, expression: Expression) -> Value:
        """Spell an expression as the pack does, with each fact's name in braces."""
        if isinstance(expression, Ref):
            return self._name_in_braces(expression.slot)
        if isinstance(expression, Template):
            parts = list(expression.parts)
            parts[1::2] = [self._name_in_braces(slot) for slot in parts[1::2]]  # Literal text and slots alternate.
            return "".join(parts)
        if type(expression) is tuple:
            return tuple(self._as_written(item) for item in expression)
        literal: Value = expression
        return literal

    def _name_in_braces(self, slot: str) -> str:
        return "{" + self._program.facts[slot].name + "}"
