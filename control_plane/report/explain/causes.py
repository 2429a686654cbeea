"""Follows a value through the facts that it rests on, to the labels, inputs, paths and files of the run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Rule, Table
from control_plane.model.given import CHANGED_FILES, catalog_entry_slot, checkout_slot, input_slot, is_plan_slot
from control_plane.model.location import NOWHERE, Location
from control_plane.model.states import Action, JobState
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import Value, as_list
from control_plane.pack.compile.symbols import slots_in
from control_plane.report.document import Block, Heading, first, listed, without_repeats
from control_plane.report.explain.evidence import (
    COMPONENT_LISTS,
    input_source,
    labels_behind,
    labels_that_fill,
    path_evidence,
    shown,
    tests_against,
    tests_in_favour,
    tried,
)
from control_plane.report.explain.run import Run
from control_plane.report.reasons import plainly

MAX_LINES = 24
_LISTS_OF_GROUPS = ("plan.running", "plan.enabled", "plan.prunable")


@dataclass(frozen=True, kw_only=True)
class Cause:
    """One line of a chain. The lines that follow it at a greater depth are its own causes."""

    words: str
    depth: int
    at: Location = NOWHERE
    is_origin: bool = False  # It comes from the run itself, so the chain ends here.


def causes_of_fact(run: Run, slot: str, where: Where) -> list[Cause]:
    """Return the chains that give a fact its value in one place."""
    return list(_CauseFinder(run, where).behind_fact(slot, depth=0))


def causes_of_table(run: Run, table: Table, where: Where) -> list[Cause]:
    """Return the chains that give a table, such as an output's, its value in one place."""
    return list(_CauseFinder(run, where).behind_table(table, depth=0))


def origins(causes: Sequence[Cause]) -> list[str]:
    """Return where the chains end, starting with those of the rule that decided."""
    return without_repeats(cause.words for cause in causes if cause.is_origin)


def causes_section(run: Run, title: str, causes: Sequence[Cause]) -> list[Block]:
    """Show the chains under a heading. Long ones lose their middle, and keep their ends."""
    if not causes:
        return []
    half = MAX_LINES // 2
    hidden: Sequence[Cause] = ()
    if len(causes) > MAX_LINES and not run.all_rules:
        hidden = causes[half:]
        causes = causes[:half]

    blocks: list[Block] = [Heading(title)]
    for cause in causes:
        indent = "  " * (cause.depth + 1)
        blocks.append(indent + run.cite(cause.words, cause.at))

    ends = first(origins(hidden), half)
    if ends:
        blocks.append(f"  {len(hidden):,} more lines, which --all shows, end in:")
        blocks += [f"    {end}" for end in ends]
    elif hidden:
        blocks.append(f"  {len(hidden):,} more lines, which --all shows")
    return blocks


class _CauseFinder:
    """Finds the causes of one value in one place. Each fact is followed once, however many chains lead to it."""

    def __init__(self, run: Run, where: Where) -> None:
        self._run = run
        self._program = run.program
        self._where = where
        self._followed_facts: set[str] = set()
        self._followed_groups: set[str] = set()
        self._told_origins: set[str] = set()

    def behind_fact(self, slot: str, depth: int) -> Iterator[Cause]:
        """Follow what a fact is made from, with no line for the fact itself."""
        fact = self._program.facts[slot]
        if fact.table:
            yield from self.behind_table(fact.table, depth)
        elif fact.lookup and fact.lookup.key == CHANGED_FILES:
            yield from self._fact("changed", depth)
        elif fact.lookup and fact.lookup.of:
            yield from self._fact(fact.lookup.of, depth)
        elif not fact.lookup and slot not in self._followed_facts:
            yield from self._given_fact(slot, depth)

    def behind_table(self, table: Table, depth: int) -> Iterator[Cause]:
        """Follow the entry that gave the value, and then what kept each earlier one from applying."""
        if table[0].loop:
            yield from self._behind_list(table, depth)
            return
        checks = tried(self._run, [entry.rule for entry in table], self._where)
        passed_over = [check for check in checks if not check.applied]
        for check in checks:
            if check.applied:
                yield from self._behind_check(check, depth)

        failed_rules = [check.rule for check in passed_over]
        for entry in table:
            if entry.rule not in failed_rules:
                yield from self._behind_entry(entry, depth)
                break
        for check in passed_over:
            yield from self._behind_check(check, depth)

    def _behind_entry(self, entry: Entry, depth: int) -> Iterator[Cause]:
        yield from self._facts_in((entry.value, entry.edits), depth)
        for _name, member in entry.members or ():
            yield from self.behind_table(member, depth)

    def _behind_list(self, table: Table, depth: int) -> Iterator[Cause]:
        """Follow what the entries go through, and the facts that they read besides the item."""
        for entry in table:
            assert entry.loop is not None
            yield from self._facts_in((entry.loop.items, entry.loop.partners), depth)
            yield from self._facts_in((entry,), depth)

    def _behind_check(self, check: Check, depth: int) -> Iterator[Cause]:
        """Follow the tests that decided whether a rule applies."""
        results = tests_in_favour(check) if check.applied else tests_against(check)
        for result in results:
            yield from self._behind_test(result, depth)
            yield from self._facts_in((result.test.wanted,), depth)

    def _behind_test(self, result: TestResult, depth: int) -> Iterator[Cause]:
        origin = self._deciding_labels(result) or self._deciding_paths(result)
        groups = self._groups_named(result)
        if origin:
            yield from self._origin(origin, depth)
        elif groups:
            for group in groups:
                yield from self._group(group, depth)
        else:
            yield from self._fact(result.test.slot, depth)

    def _deciding_labels(self, result: TestResult) -> str:
        """If a test asks for certain labels, say which of them the run has."""
        if result.test.slot != "labels" or isinstance(result.wanted, bool):
            return ""
        wanted = as_list(result.wanted)
        present = [label for label in wanted if label in as_list(result.actual)]
        if not present:
            return f"no label {listed(wanted, 4)}"
        if present[0] in self._run.settings.labels.implied:
            return f"the bump branch stands for {present[0]}"
        return f"label {listed(present, 4)}"

    def _deciding_paths(self, result: TestResult) -> str:
        """If a test is about the changed paths, say which of them decided it."""
        slot = result.test.slot
        names_components = slot in COMPONENT_LISTS and not isinstance(result.wanted, bool)
        if names_components and not result.met and self._run.evaluation.change.known:
            verb = "is in" if slot == "changed" else "reaches"
            return f"no changed path {verb} {listed(as_list(result.wanted), 4)}"
        return path_evidence(self._run, slot, result.wanted, result.actual) or ""

    def _groups_named(self, result: TestResult) -> list[str]:
        """Return the job groups that a test asks the finished plan about."""
        fact = self._program.facts[result.test.slot]
        if fact.name not in _LISTS_OF_GROUPS or isinstance(result.wanted, bool):
            return []
        return [group for group in as_list(result.wanted) if group in self._program.jobs]

    def _group(self, group: str, depth: int) -> Iterator[Cause]:
        """Tell what the plan does with a job group, and follow the tests of the rules that decided it."""
        if group in self._followed_groups:
            return
        self._followed_groups.add(group)
        decision = self._run.evaluation.reused.jobs[group]
        words = f"the plan says {decision.action} for {group}: {plainly(decision.reason)}"
        yield Cause(words=words, depth=depth, at=decision.at)

        rules = self._rules_at(decision.at)
        if decision.action == Action.SKIP:
            switches = self._program.jobs[group].switches
            rules += [switch.rule for switch in switches if switch.state == JobState.ON]
        for rule in rules:
            for check in tried(self._run, [rule]):
                yield from self._behind_check(check, depth + 1)

    def _rules_at(self, at: Location) -> list[Rule]:
        """Return the skip rules and the switches at a location."""
        rules = [skip.rule for skip in self._program.skips]
        for job in self._program.jobs.values():
            rules += [switch.rule for switch in job.switches]
        return [rule for rule in rules if rule.at == at]

    def _facts_in(self, parts: tuple[object, ...], depth: int) -> Iterator[Cause]:
        for slot in sorted(slots_in(parts)):
            yield from self._fact(slot, depth)

    def _fact(self, slot: str, depth: int) -> Iterator[Cause]:
        """Tell a fact's value, and follow what it is made from."""
        if slot in self._followed_facts:
            return
        self._followed_facts.add(slot)
        fact = self._program.facts[slot]
        if not fact.table and not fact.lookup:
            yield from self._given_fact(slot, depth)
            return
        value = self._value(slot)
        if value is None:  # It differs from item to item, but what it reads of the run does not.
            yield from self._facts_in(fact.table, depth)
            if fact.lookup:
                yield from self.behind_fact(slot, depth)
        elif slot != catalog_entry_slot(fact.name):  # The name of a catalog entry is a constant, and causes nothing.
            yield Cause(words=f"{fact.name} is {shown(value)}", depth=depth, at=fact.at)
            yield from self.behind_fact(slot, depth + 1)

    def _given_fact(self, slot: str, depth: int) -> Iterator[Cause]:
        """Tell of a fact that the pack does not work out."""
        value = self._value(slot)
        if is_plan_slot(slot):
            yield from self._origin(f"{self._program.facts[slot].name} comes from the finished plan", depth)
        elif value is not None:
            yield from self._origin(self._source_of(slot, value), depth)

    def _source_of(self, slot: str, value: Value) -> str:
        """Say which input, file, label or path gives a fact of the run its value."""
        name = self._program.facts[slot].name
        if slot == input_slot(name):
            return f"{name.upper()} is {shown(value)}, {input_source(self._run, name)}"
        if slot == checkout_slot(name):
            return f"{name} is {shown(value)}, going by the file {self._program.checkout[name].file}"
        present = labels_behind(self._run, slot)
        if present:
            return f"label {listed(present, 4)}"
        declared = labels_that_fill(self._run, slot)
        if declared:
            return f"no label {listed(declared)}"
        return path_evidence(self._run, slot, wanted=True, actual=value) or f"{name} is {shown(value)}"

    def _origin(self, words: str, depth: int) -> Iterator[Cause]:
        if words not in self._told_origins:
            self._told_origins.add(words)
            yield Cause(words=words, depth=depth, is_origin=True)

    def _value(self, slot: str) -> Value | None:
        """Return the fact's value in this place, or None if it has no single one here."""
        where = self._where
        noted = self._run.trace.values.get(slot, {})
        at_target = Where(platform=where.platform, target=where.target)
        at_platform = Where(platform=where.platform)
        for place in (where, at_target, at_platform, Where()):
            if place in noted:
                return noted[place]

        fact = self._program.facts[slot]
        is_in_view = {RUN: True, PLATFORM: bool(where.platform), TARGET: bool(where.target)}
        if is_in_view.get(fact.level) and not fact.table and not fact.lookup:
            return self._run.evaluation.fact(slot, where)
        return None
