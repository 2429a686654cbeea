"""The two sides that `diff` and `replay --against` compare."""

from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from control_plane.cli.options import DryRun
from control_plane.errors import InputError, clip
from control_plane.gather.earlier_rules import names_a_pack, rules_at
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.pack.load import load_rules
from control_plane.planning.memory import key_of
from control_plane.planning.planner import Evaluation
from control_plane.planning.settings import caller_of
from control_plane.report.compare.effects import Side
from control_plane.report.compare.rule_changes import RuleChanges
from control_plane.report.written_rules import quick_trace

_RUN_MARKS = {"run_id", "sha", "short_sha", "date", "yyyymmdd"}


def _started(dry_run: DryRun, fixture: Fixture) -> list[str]:
    """Return the workflows to compare. Away from any checkout, they are still those that the pack gives the event."""
    facts = dry_run.facts(fixture)
    if not dry_run.workflows.are_at_home and caller_of(dry_run.rules, facts):
        return []
    return dry_run.workflows.started(facts)


class Sides:
    """Another pack is the side called after. A git ref is the side called before, since it came first."""

    def __init__(self, own: DryRun, against: str | None, root: Path | None = None) -> None:
        self.before = self.after = own
        self.own_side, self.names = 0, ("", "")
        name = own.rules.origin.folders[0].resolve().name
        if against and names_a_pack(against):
            self.after = DryRun(load_rules(against), own.environment, root)
            self.names = f"the rules {name}", f"the rules {against}"
        elif against:
            earlier, commit = rules_at(against, own.rules)
            self.before, self.own_side = DryRun(earlier, own.environment, root), 1
            self.names = f"the rules {name} at {clip(against, 80)} ({commit[:7]})", f"{name} as it is on disk"
        self.changes = RuleChanges(self.before.rules, self.after.rules) if against else None
        self._traced: dict[Hashable, object] = {}

    def by_workflow(self, old: Fixture, new: Fixture, where: str) -> dict[str, tuple[Side, Side]]:
        """A pair of plans for each workflow that the event starts, or one pair under an empty name."""
        started = [_started(self.before, old), _started(self.after, new)]
        # A pack that describes no workflow stands for all of them at once, and cannot be compared with just one.
        if not all(started) and not (any(started) and self._differ_in_triggers(old, new)):
            return {"": self.plans(old, new, where)}
        pairs = {}
        for name in dict.fromkeys([*started[0], *started[1]]):
            left, right = (
                facts.model_copy(update={"workflow": name}) if name in own else None
                for facts, own in zip((old, new), started, strict=True)
            )
            pairs[name] = self.plans(left, right, where)
        return pairs

    def _differ_in_triggers(self, old: Fixture, new: Fixture) -> bool:
        is_same_run = (old.event, old.workflow, old.inputs) == (new.event, new.workflow, new.inputs)
        return is_same_run and bool(self.before.rules.workflows and self.after.rules.workflows)

    def plans(self, old: Fixture | None, new: Fixture | None, where: str) -> tuple[Side, Side]:
        """That only one of two packs can plan a fixture is a difference. Any other failure is bad input."""
        sides: list[Side] = []
        for index, (dry_run, facts) in enumerate(((self.before, old), (self.after, new))):
            try:
                sides.append(dry_run.evaluate(facts) if facts else None)
            except InputError as error:
                if self.before is self.after or (sides and isinstance(sides[0], str)):
                    raise InputError(f"{where}: {error}" if where else str(error)) from None
                sides.append(str(error))
            if facts:
                self._trace(index, dry_run, facts, sides[-1])
        return sides[0], sides[1]

    def _trace(self, side: int, dry_run: DryRun, facts: Fixture, result: Side) -> None:
        """Tracing is slow, so it is done once for each kind of run, and only while a changed rule is unreached."""
        if not self.changes or not self.changes.unreached[side]:
            return
        key: Hashable = result if isinstance(result, str) else None
        if isinstance(result, Evaluation):
            slots = [slot for slot in result.program.reads.finish if slot not in _RUN_MARKS]
            key = id(result.outline), key_of(result.context.values, slots)
        if (side, key) not in self._traced:
            self._traced[side, key] = result  # Keeping it keeps its id from being used again.
            with suppress(InputError):
                dry_run.evaluate(facts, trace=(trace := quick_trace(dry_run.rules)))
            self.changes.saw(side, trace)
