"""Works out from a pack's rules which lists must have items, to tell whether an `if` guards its matrix."""

from dataclasses import dataclass, replace

from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import PLATFORM, Entry, Expression, Ref, Rule, Spelling, Table, Test
from control_plane.model.given import plan_slot
from control_plane.model.location import NOWHERE
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class Filled:
    """The claim that a list has an item, or one that passes some conditions."""

    items: Expression
    platform: str = ""  # Empty if the list is the whole run's.
    conditions: str = ""  # As text, which serves only to compare two claims.


Claims = frozenset[Filled]


def has_rows(group: str) -> Filled:
    """Return the claim that a job group has a row on some platform."""
    return Filled(items=Ref(plan_slot(group)))


class Prover:
    """Finds the claims that follow from the tables of one output. `platform` is empty if it is the whole run's."""

    def __init__(self, program: Program, platform: str) -> None:
        self._program = program
        self._platform = platform

    def is_boolean(self, table: Table) -> bool:
        """Tell whether a table's value is always true or false."""
        if table and table[-1].edits:
            return table[-1].edits.spelling is Spelling.BOOLEAN
        return all(isinstance(entry.value, bool) or self._boolean_table_behind(entry) for entry in table)

    def if_set(self, table: Table) -> Claims:
        """Return what holds if a table's value is true or has items, whichever entry made it so."""
        ways = []
        for entry in table:
            if entry.loop:
                claim = self.adds_items(entry)
                unconditional = replace(claim, conditions="")
                ways.append(self._with_consequences(unconditional) | {claim})
            elif entry.value is not False:
                ways.append(self.if_applies(entry.rule) | self.if_set(self._boolean_table_behind(entry)))
        return _common_to(ways)

    def if_applies(self, rule: Rule | None) -> Claims:
        """Return what holds if a rule applies, whichever clause made it so."""
        if rule is None:
            return frozenset()
        ways = []
        for clause in rule.when or ():
            claims: Claims = frozenset()
            for test in clause:
                claims |= self._if_met(test)
            ways.append(claims)
        return _common_to(ways)

    def adds_items(self, entry: Entry) -> Filled:
        """Return the claim that an entry with a loop adds an item to its list."""
        assert entry.loop is not None
        loop = entry.loop
        rule = entry.rule or Rule(at=NOWHERE)
        claim = self._has_items(loop.items)
        conditions = (rule.when, rule.unless, loop.follow, loop.backwards, loop.repeat, loop.partners)
        if not any(conditions) and not loop.partner_slot:
            return claim
        # Two loops over one list have a slot each for their item, and must still compare as equal.
        text = repr(conditions)
        text = text.replace(f"'{loop.slot}'", "'item'")
        text = text.replace(f"'{loop.slot}.", "'item.")
        text = text.replace(f"'{loop.slot}:", "'item:")
        return replace(claim, conditions=text)

    def always_adds_items(self, entry: Entry) -> bool:
        """Tell whether a value entry has no condition, and loops over literal text or a catalog that is not empty."""
        claim = self.adds_items(entry)
        if claim.conditions:
            return False
        if isinstance(claim.items, tuple):
            return any(isinstance(item, str) for item in claim.items)
        if not isinstance(claim.items, Ref):
            return False
        lookup = self._program.facts[claim.items.slot].lookup
        if lookup is None or lookup.of:
            return False
        return bool(self._program.catalogs[lookup.catalog].on(claim.platform))

    def _if_met(self, test: Test) -> Claims:
        """Return what holds if a test is met."""
        if test.wanted is True:
            return self.if_set(self._boolean_table_of(test.slot)) | {self._has_items(Ref(test.slot))}

        for_platform = bool(self._platform)
        if test.slot == plan_slot("plan.running", for_platform=for_platform) and isinstance(test.wanted, str):
            rows = Ref(plan_slot(test.wanted, for_platform=for_platform))
            return self._with_consequences(Filled(items=rows, platform=self._platform))

        # In a pack with targets, a platform is in the plan only if it has one.
        asks_for_platforms = for_platform and test.slot == plan_slot("plan.platforms", for_platform=True)
        if asks_for_platforms and test.wanted in (Ref(PLATFORM), self._platform) and self._program.targets.entries:
            return frozenset([Filled(items=Ref(TARGETS), platform=self._platform)])
        return frozenset()

    def _has_items(self, items: Expression) -> Filled:
        if isinstance(items, Ref) and self._program.facts[items.slot].level != PLATFORM:
            return Filled(items=items)
        return Filled(items=items, platform=self._platform)

    def _with_consequences(self, claim: Filled) -> Claims:
        """Return a claim and what follows from it: a group that has a row on one platform has one in the run."""
        for group in self._program.jobs:
            if claim.items == Ref(plan_slot(group, for_platform=True)):
                return frozenset([claim, has_rows(group)])
        return frozenset([claim])

    def _boolean_table_behind(self, entry: Entry) -> Table:
        """If an entry only refers to a boolean fact, return that fact's table."""
        if entry.loop or entry.edits or not isinstance(entry.value, Ref):
            return ()
        return self._boolean_table_of(entry.value.slot)

    def _boolean_table_of(self, slot: str) -> Table:
        table = self._program.facts[slot].table
        return table if self.is_boolean(table) else ()


def _common_to(ways: list[Claims]) -> Claims:
    if not ways:
        return frozenset()
    return frozenset.intersection(*ways)
