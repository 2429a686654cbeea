"""The two sides that `diff` and `replay --against` compare."""

from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from control_plane.cli.dry_run import DryRun, located
from control_plane.errors import InputError, clip
from control_plane.gather.earlier_rules import names_a_pack, rules_at
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.rules import load_rules
from control_plane.pack.written_rules import quick_trace
from control_plane.planning.planner import Evaluation
from control_plane.planning.run.memory import key_of
from control_plane.planning.settings import caller_of
from control_plane.report.compare.effects import Side
from control_plane.report.compare.rule_changes import RuleChanges

BEFORE = 0
AFTER = 1

# The facts that differ in every run.
_RUN_MARKS = {"run_id", "sha", "short_sha", "date", "yyyymmdd"}


class Sides:
    """The packs before and after a change. Another pack is the side called after, and a git ref is the one before."""

    def __init__(self, own: DryRun, against: str | None, root: Path | None = None) -> None:
        self.before = own
        self.after = own
        self.before_name = ""
        self.after_name = ""
        self.own_side = BEFORE
        self.changes: RuleChanges | None = None
        self._traced: dict[Hashable, Side] = {}
        if not against:
            return

        own_name = own.rules.origin.folders[0].resolve().name
        if names_a_pack(against):
            self.after = DryRun(load_rules(against, own.rules.discovery.root), own.environment, root)
            self.before_name = f"the rules {own_name}"
            self.after_name = f"the rules {against}"
        else:
            earlier, commit = rules_at(against, own.rules)
            self.before = DryRun(earlier, own.environment, root)
            self.own_side = AFTER
            self.before_name = f"the rules {own_name} at {clip(against, 80)} ({commit[:7]})"
            self.after_name = f"{own_name} as it is on disk"
        self.changes = RuleChanges(self.before.rules, self.after.rules)

    def by_workflow(self, old: Fixture, new: Fixture, where: str) -> dict[str, tuple[Side, Side]]:
        """Return a pair of plans for each workflow that the event starts, or one pair under an empty name."""
        started_before = _started(self.before, old)
        started_after = _started(self.after, new)
        names = started_before + started_after
        is_one_sided = not started_before or not started_after
        # A pack that describes no workflow stands for all of them at once, and cannot be compared with just one.
        if not names or (is_one_sided and not self._may_differ_in_triggers(old, new)):
            return {"": self.plans(old, new, where)}
        pairs = {}
        for name in dict.fromkeys(names):
            first = _in_workflow(old, name, started_before)
            second = _in_workflow(new, name, started_after)
            pairs[name] = self.plans(first, second, where)
        return pairs

    def _may_differ_in_triggers(self, old: Fixture, new: Fixture) -> bool:
        """Tell whether both packs describe workflows, and get the same event."""
        is_same_run = (old.event, old.workflow, old.inputs) == (new.event, new.workflow, new.inputs)
        return is_same_run and bool(self.before.rules.workflows and self.after.rules.workflows)

    def plans(self, old: Fixture | None, new: Fixture | None, where: str) -> tuple[Side, Side]:
        """Plan the fixture with both packs. If only one fails, its side holds the message, which is a difference."""
        has_two_packs = self.before is not self.after
        first = self._plan(BEFORE, old, where, may_fail=has_two_packs)
        first_failed = isinstance(first, str)
        second = self._plan(AFTER, new, where, may_fail=has_two_packs and not first_failed)
        return first, second

    def _plan(self, side: int, fixture: Fixture | None, where: str, *, may_fail: bool) -> Side:
        if fixture is None:
            return None
        dry_run = self.before if side == BEFORE else self.after
        if self.before is not self.after and fixture.key_facts:
            # A change to the rules changes every key, so a saved run's proofs would only hide what differs.
            fixture = fixture.changing(key_facts=None, evidence=None)
        result: Evaluation | str
        try:
            result = dry_run.evaluate(fixture)
        except InputError as error:
            if not may_fail:
                raise located(error, where) from None
            result = str(error)
        self._trace(side, dry_run, fixture, result)
        return result

    def _trace(self, side: int, dry_run: DryRun, fixture: Fixture, result: Evaluation | str) -> None:
        """Note which changed rules a run reaches. Tracing is slow, so each kind of run is traced only once."""
        if not self.changes or not self.changes.unreached[side]:
            return
        key = (side, _kind_of_run(result))
        if key in self._traced:
            return
        self._traced[key] = result  # While it is kept, the id in its key cannot be used again.
        trace = quick_trace(dry_run.rules)
        with suppress(InputError):
            dry_run.evaluate(fixture, trace=trace)
        self.changes.saw(side, trace)


def _kind_of_run(result: Evaluation | str) -> Hashable:
    """Return a value that is equal for runs which reach the same rules."""
    if isinstance(result, str):
        return result
    slots = [slot for slot in result.program.reads.finish if slot not in _RUN_MARKS]
    return id(result.outline), key_of(result.context.values, slots)


def _started(dry_run: DryRun, fixture: Fixture) -> list[str]:
    """Return the workflows to compare. Away from any checkout, they are still those that the pack gives the event."""
    facts = dry_run.facts(fixture)
    if not dry_run.workflows.are_at_home and caller_of(dry_run.rules, facts):
        return []
    return dry_run.workflows.started(facts)


def _in_workflow(fixture: Fixture, name: str, started: list[str]) -> Fixture | None:
    """Return the fixture as a run of the named workflow, or None if its event does not start that one."""
    if name not in started:
        return None
    return fixture.model_copy(update={"workflow": name})
