"""Follows a value through the facts that it rests on, to the labels, inputs, paths and files of the run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Table, Test
from control_plane.model.given import CHANGED_FILES, checkout_slot, input_slot, label_slot
from control_plane.model.location import NOWHERE, Location
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import Value, as_list
from control_plane.pack.compile.symbols import slots_in
from control_plane.report.document import Block, Heading, first
from control_plane.report.explain.evidence import from_paths, input_source, labels_behind, obstacles, shown, tried
from control_plane.report.explain.run import Run, listed
from control_plane.report.summary.overview import plainly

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
    return list(_Chain(run, where).behind_fact(slot, 0))


def causes_of_table(run: Run, table: Table, where: Where) -> list[Cause]:
    return list(_Chain(run, where).behind_table(table, 0))


def origins(causes: Sequence[Cause]) -> list[str]:
    """Return where the chains end, starting with those of the rule that decided."""
    return list(dict.fromkeys(cause.words for cause in causes if cause.is_origin))


def causes_section(run: Run, title: str, causes: Sequence[Cause]) -> list[Block]:
    """Show the chains under a heading. Long ones lose their middle, and keep their ends."""
    if not causes:
        return []
    if run.all_rules or len(causes) <= MAX_LINES:
        return [Heading(title), *(_line(run, cause) for cause in causes)]
    start = causes[: MAX_LINES // 2]
    rest = causes[MAX_LINES // 2 :]
    lines = [_line(run, cause) for cause in start]
    ends = first(origins(rest), MAX_LINES // 2)
    lines.append(f"  {len(rest):,} more lines, which --all shows" + (", end in:" if ends else ""))
    return [Heading(title), *lines, *(f"    {end}" for end in ends)]


def _line(run: Run, cause: Cause) -> str:
    return "  " * (cause.depth + 1) + run.placed(cause.words, cause.at)


class _Chain:
    """The causes of one value in one place. Each fact is followed once, however many paths lead to it."""

    def __init__(self, run: Run, where: Where) -> None:
        self._run = run
        self._where = where
        self._followed: set[str] = set()
        self._told: set[str] = set()

    def behind_fact(self, slot: str, depth: int) -> Iterator[Cause]:
        fact = self._run.program.facts[slot]
        if fact.table:
            yield from self.behind_table(fact.table, depth)
        elif fact.lookup and fact.lookup.key == CHANGED_FILES:
            yield from self._fact("changed", depth)
        elif fact.lookup and fact.lookup.of:
            yield from self._fact(fact.lookup.of, depth)
        elif not fact.lookup and slot not in self._followed:
            yield from self._given(slot, depth)

    def behind_table(self, table: Table, depth: int) -> Iterator[Cause]:
        """Follow the entry that gave the value, and then what kept each earlier one from applying."""
        if table[0].loop:
            yield from self._behind_list(table, depth)
            return
        checks = tried(self._run, (entry.rule for entry in table), self._where)
        passed_over = [check for check in checks if not check.applied]
        entry = next((entry for entry in table if all(entry.rule != check.rule for check in passed_over)), None)
        for check in checks:
            if check.applied:
                yield from self._tests(_grounds(check), depth)
        if entry:
            yield from self._behind_entry(entry, depth)
        for check in passed_over:
            yield from self._tests(_hindrances(check), depth)

    def _behind_entry(self, entry: Entry, depth: int) -> Iterator[Cause]:
        for slot in sorted(slots_in((entry.value, entry.edits))):
            yield from self._fact(slot, depth)
        for _, member in entry.members or ():
            yield from self.behind_table(member, depth)

    def _behind_list(self, table: Table, depth: int) -> Iterator[Cause]:
        """Follow what the entries go through, and the facts that they read besides the item."""
        for entry in table:
            assert entry.loop is not None
            for slot in sorted(slots_in((entry.loop.items,))):
                yield from self._fact(slot, depth)
            for slot in sorted(slots_in(entry)):
                yield from self._fact(slot, depth)

    def _tests(self, results: Sequence[TestResult], depth: int) -> Iterator[Cause]:
        for result in results:
            words = self._of_labels(result) if result.test.slot == "labels" else self._of_paths(result)
            if words:
                yield from self._origin(words, depth)
            elif groups := self._groups_named(result):
                for group in groups:
                    yield from self._group(group, depth)
            else:
                yield from self._fact(result.test.slot, depth)
            for slot in sorted(slots_in((result.test.wanted,))):
                yield from self._fact(slot, depth)

    def _groups_named(self, result: TestResult) -> list[str]:
        """Return the job groups that a test asks the finished plan about."""
        program = self._run.program
        if program.facts[result.test.slot].name not in _LISTS_OF_GROUPS or isinstance(result.wanted, bool):
            return []
        return [group for group in as_list(result.wanted) if group in program.jobs]

    def _group(self, group: str, depth: int) -> Iterator[Cause]:
        """Tell what the plan does with a job group, and follow the tests of the rules that decided it."""
        if f"group:{group}" in self._followed:
            return
        self._followed.add(f"group:{group}")
        program = self._run.program
        decision = self._run.evaluation.reused.jobs[group]
        words = f"the plan says {decision.action} for {group}: {plainly(decision.reason)}"
        yield Cause(words=words, depth=depth, at=decision.at)
        rules = [skip.rule for skip in program.skips]
        rules += [switch.rule for job in program.jobs.values() for switch in job.switches]
        own_conditions = [switch.rule for switch in program.jobs[group].switches if switch.state == "on"]
        deciding = [rule for rule in rules if rule.at == decision.at]
        if decision.action == "skip":
            deciding += own_conditions
        for rule in deciding:
            for check in tried(self._run, [rule]):
                yield from self._tests(_grounds(check) if check.applied else _hindrances(check), depth + 1)

    def _of_labels(self, result: TestResult) -> str:
        if isinstance(result.wanted, bool):
            return ""
        wanted = as_list(result.wanted)
        present = [label for label in wanted if label in as_list(result.actual)]
        if not present:
            return f"no label {listed(wanted, 4)}"
        if present[0] in self._run.settings.labels.implied:
            return f"the bump branch stands for {present[0]}"
        return f"label {listed(present, 4)}"

    def _of_paths(self, result: TestResult) -> str:
        slot = result.test.slot
        found = from_paths(self._run, result)
        names_components = slot in ("changed", "affected") and not isinstance(result.wanted, bool)
        if names_components and not result.met and self._run.evaluation.change.known:
            verb = "is in" if slot == "changed" else "reaches"
            return f"no changed path {verb} {listed(as_list(result.wanted), 4)}"
        return found or ""

    def _fact(self, slot: str, depth: int) -> Iterator[Cause]:
        if slot in self._followed:
            return
        self._followed.add(slot)
        fact = self._run.program.facts[slot]
        if not fact.table and not fact.lookup:
            yield from self._given(slot, depth)
            return
        value = self._value(slot)
        if value is None:  # It differs from item to item, but what it reads of the run does not.
            for inner in sorted(slots_in(fact.table)):
                yield from self._fact(inner, depth)
            if fact.lookup:
                yield from self.behind_fact(slot, depth)
        elif not slot.startswith("record:"):
            yield Cause(words=f"{fact.name} is {shown(value)}", depth=depth, at=fact.at)
            yield from self.behind_fact(slot, depth + 1)

    def _given(self, slot: str, depth: int) -> Iterator[Cause]:
        """Tell of a fact that the pack does not work out."""
        run = self._run
        name = run.program.facts[slot].name
        value = self._value(slot)
        if slot.startswith("plan:"):
            yield from self._origin(f"{name} comes from the finished plan", depth)
        elif value is None:
            return
        elif slot == input_slot(name):
            yield from self._origin(f"{name.upper()} is {shown(value)}, {input_source(run, name)}", depth)
        elif slot == checkout_slot(name):
            file = run.program.checkout[name].file
            yield from self._origin(f"{name} is {shown(value)}, going by the file {file}", depth)
        elif prefixes := self._label_prefixes(slot):
            labels = labels_behind(run, slot)
            yield from self._origin(f"label {listed(labels, 4)}" if labels else f"no label {listed(prefixes)}", depth)
        else:
            result = TestResult(
                word="when", test=Test(slot=slot, wanted=True), wanted=True, actual=value, met=bool(value)
            )
            yield from self._origin(from_paths(run, result) or f"{name} is {shown(value)}", depth)

    def _label_prefixes(self, slot: str) -> list[str]:
        """Return the labels, each with its *, whose values the fact holds."""
        labels = self._run.program.labels.items()
        return [name for name, own in labels if slot in (label_slot(own.fact), label_slot(own.fact, for_platform=True))]

    def _origin(self, words: str, depth: int) -> Iterator[Cause]:
        if words not in self._told:
            self._told.add(words)
            yield Cause(words=words, depth=depth, is_origin=True)

    def _value(self, slot: str) -> Value | None:
        """Return the fact's value in this place, or None if it has no single one here."""
        where = self._where
        noted = self._run.trace.values.get(slot, {})
        for place in (
            where,
            Where(platform=where.platform, target=where.target),
            Where(platform=where.platform),
            Where(),
        ):
            if place in noted:
                return noted[place]
        fact = self._run.program.facts[slot]
        in_view = {RUN: True, PLATFORM: bool(where.platform), TARGET: bool(where.target)}
        if in_view.get(fact.level) and not fact.table and not fact.lookup:
            return self._run.evaluation.fact(slot, where)
        return None


def _hindrances(check: Check) -> list[TestResult]:
    """Return the tests that kept a rule from applying: a clause of its `unless`, or those that `when` failed."""
    found = obstacles(check)
    if found and found[0].word == "unless":
        return found
    return [result for result in found if not result.met]


def _grounds(check: Check) -> list[TestResult]:
    """Return the tests that made a rule apply: a clause of its `when` that holds, and those that `unless` failed."""
    rest = list(check.tests)
    holding: list[TestResult] = []
    for clause in check.rule.when or ():
        results = rest[: len(clause)]
        rest = rest[len(clause) :]
        if not holding and all(result.met for result in results):
            holding = results
    return holding + [result for result in rest if not result.met]
