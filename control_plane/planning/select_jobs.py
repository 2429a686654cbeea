"""The phase that decides each job group: consumers pull in producers, and a missing producer removes what needs it."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.phases import Candidates, Context, Decision, Selected, Targets
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, JobState
from control_plane.model.trace import Trace
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.expand import MAX_ROWS, too_many_rows
from control_plane.planning.jobs.losses import Loss, loss_warnings
from control_plane.planning.jobs.possible_rows import PossibleRows
from control_plane.planning.jobs.stances import Stance, producer_skipped, stances_of_groups

_RUNS_ONLY_IF_NEEDED = (JobState.OFF, JobState.ON_DEMAND, JobState.UNAFFECTED)


def select_jobs(
    program: Program, context: Context, targets: Targets, candidates: Mapping[str, Candidates], trace: Trace | None
) -> Selected:
    """Decide which job groups run, and with which of their candidate rows."""
    scopes = Scopes(program, context, targets.selected, trace)
    stances = stances_of_groups(scopes, context.settings)
    selection = _JobSelection(program, targets, candidates, stances)
    decisions = selection.decide()
    warnings = (*scopes.warned(), *selection.warnings, *loss_warnings(selection.losses))
    return Selected(jobs=decisions, warnings=warnings)


class _JobSelection:
    """Decides the job groups of one run, from their stances and their candidate rows."""

    def __init__(
        self, program: Program, targets: Targets, candidates: Mapping[str, Candidates], stances: Mapping[str, Stance]
    ) -> None:
        self._program = program
        self._targets = targets
        self._stances = stances
        self.warnings: list[Reason] = []
        self.losses: list[Loss] = []
        self._decisions: dict[str, Decision] = {}
        self._if_all_on = PossibleRows(program, candidates, stances, turned_on=program.jobs, warnings=self.warnings)
        self._pulled_in = self._find_pulled_in()
        self._possible = PossibleRows(program, candidates, stances, turned_on=self._pulled_in, warnings=self.warnings)

    def _find_pulled_in(self) -> set[str]:
        """Return the groups that a required group needs, directly or not."""
        pulled_in: set[str] = set()
        for group in reversed(list(self._program.jobs)):  # Consumers come first, so a pull reaches all the way up.
            state = self._stances[group].state
            if state is JobState.REQUIRED or (group in pulled_in and state is not JobState.PREBUILT):
                for row in self._if_all_on.of(group):
                    pulled_in |= row.needs
        return pulled_in

    def decide(self) -> dict[str, Decision]:
        """Return the decision for each group, producers first."""
        groups = list(self._program.jobs)
        consumers: dict[str, list[str]] = {group: [] for group in groups}  # Those that run.
        for group in reversed(groups):
            self._decisions[group] = self._decide_group(group, consumers[group])
            for producer in self._decisions[group].needs:
                consumers[producer].insert(0, group)

        # A group's lack of rows is explained by its producers' decisions, so those are completed first.
        for group in groups:
            decision = self._decisions[group]
            if len(decision.rows) > MAX_ROWS:
                raise InputError(too_many_rows(group, str(len(decision.rows))))
            if decision.action is Action.RUN:
                self._decisions[group] = self._with_notes_on_lost_rows(group)
            elif decision.lacks_rows:
                self._decisions[group] = self._without_rows(group)
        return {group: self._decisions[group] for group in groups}

    def _decide_group(self, group: str, consumers: list[str]) -> Decision:
        stance = self._stances[group]
        only_if_needed = stance.state in _RUNS_ONLY_IF_NEEDED
        if stance.state is JobState.PREBUILT:
            return Decision(action=Action.PREBUILT, reason=stance.reason, at=stance.at)
        if stance.state is JobState.FORBIDDEN or (only_if_needed and not consumers):
            return Decision(action=Action.SKIP, reason=stance.reason, at=stance.at)
        rows = self._possible.of(group)
        if not rows:
            return Decision(action=Action.SKIP, reason=stance.reason, at=stance.at, lacks_rows=True)

        is_never_pruned = not only_if_needed and not self._program.jobs[group].is_prunable
        decision = Decision(
            action=Action.RUN,
            reason=self._why_it_runs(stance, consumers),
            at=stance.at,
            notes=self._possible.candidates(group).notes,
            required=stance.state is JobState.REQUIRED or is_never_pruned,
        )
        return decision.with_rows(rows)

    def _why_it_runs(self, stance: Stance, consumers: list[str]) -> Reason:
        if stance.state is JobState.OFF:
            pullers = tuple(consumer for consumer in consumers if self._pulls_in_producers(consumer))
            return because(reasons.NEEDED_THOUGH_OFF, pullers, stance.reason)
        if stance.state in _RUNS_ONLY_IF_NEEDED:
            return because(reasons.NEEDED, tuple(consumers))
        return stance.reason

    def _pulls_in_producers(self, group: str) -> bool:
        return group in self._pulled_in or self._stances[group].state is JobState.REQUIRED

    def _why_missing(self, producer: str) -> Reason:
        """Say why a producer does not run. If turning it on would not help, go on to what it lacks itself."""
        if self._stances[producer].state is JobState.OFF:
            blockers = self._if_all_on.blockers(producer)
            if blockers:
                return because(reasons.PRODUCER_SKIPPED, producer, self._why_missing(blockers[0]))
        return producer_skipped(producer, self._decisions[producer].reason)

    def _with_notes_on_lost_rows(self, group: str) -> Decision:
        decision = self._decisions[group]
        for producer in self._possible.missing_producers(group):
            note = because(reasons.LEFT_OUT_FOR_NEED, producer)
            decision = replace(decision, notes=(*decision.notes, note))
            self.losses.append(Loss(group=group, cause=self._why_missing(producer), rows_needing=producer))
        return decision

    def _without_rows(self, group: str) -> Decision:
        """Return the decision for a group that is on and has no row, with the reason why."""
        missing = self._possible.missing_producers(group)
        if missing:
            return self._without_producers(group, missing)

        decision = self._with_every_row_dropped(group)
        if self._stances[group].state is JobState.REQUIRED:
            self.warnings.append(because(reasons.ASKED_BUT_NO_ROWS, group, decision.reason))
        return decision

    def _without_producers(self, group: str, missing: list[str]) -> Decision:
        first = missing[0]
        reason = self._why_missing(first)
        lacks_rows = all(self._decisions[producer].lacks_rows for producer in missing)
        was_turned_on = self._stances[group].state in (JobState.REQUIRED, JobState.ON)
        if was_turned_on and first != self._program.jobs[group].rows_from and not lacks_rows:
            self.losses.append(Loss(group=group, cause=reason))
        return Decision(action=Action.SKIP, reason=reason, at=self._decisions[first].at, lacks_rows=lacks_rows)

    def _with_every_row_dropped(self, group: str) -> Decision:
        job = self._program.jobs[group]
        candidates = self._possible.candidates(group)
        at = job.at
        if not candidates.dropped:
            reason = because(reasons.NO_ROWS)
        elif not self._targets.platforms:
            reason = because(reasons.NO_TARGET, self._program.selection.noun)
        else:
            # Drop rules go from the general to the particular, so the latest that applied says most.
            positions = {drop.rule.at: position for position, drop in enumerate(job.drops)}
            latest = max(candidates.dropped, key=lambda dropped: positions.get(dropped.at, -1))
            reason = latest.reason
            at = latest.at
        return Decision(action=Action.SKIP, reason=reason, at=at, notes=candidates.notes, lacks_rows=True)
