"""The phase that decides each job group: consumers pull in producers, and a missing producer removes what needs it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from control_plane.errors import InputError
from control_plane.model import reasons
from control_plane.model.location import Location
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.phases import Candidates, Context, Decision, Row, Selected, Targets
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, JobState
from control_plane.model.trace import Trace
from control_plane.model.values import text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.expand import MAX_ROWS, too_many_rows
from control_plane.planning.losses import Loss, loss_warnings

_ON_REQUEST = (JobState.OFF, JobState.ON_DEMAND, JobState.UNAFFECTED)


def running(decision: Decision, rows: Iterable[Row]) -> Decision:
    """The decision with these rows, and the producers that they need."""
    rows = tuple(rows)
    return replace(decision, rows=rows, needs=tuple(sorted({name for row in rows for name in row.needs})))


def select_jobs(
    program: Program, context: Context, targets: Targets, rows: Mapping[str, Candidates], trace: Trace | None
) -> Selected:
    scopes = Scopes(program, context, targets.selected, trace)
    states = _states(scopes, context.settings.workflow, context.settings.labels.switched_on)
    selection = _JobSelection(program, targets, rows, states)
    decisions = selection.decide()
    return Selected(jobs=decisions, warnings=(*scopes.warned(), *selection.warnings, *loss_warnings(selection.losses)))


def _states(
    scopes: Scopes, workflow: str, switched_on: Mapping[str, str]
) -> dict[str, tuple[JobState, Reason, Location]]:
    """What the pack says of each group by itself, with the reason and the rule's place."""
    program, producers = scopes.program, scopes.program.producers().edges
    present = program.workflows[workflow].jobs if workflow else None
    neighbours = program.started_beside(workflow, text(scopes.run["event"]))
    states: dict[str, tuple[JobState, Reason, Location]] = {}
    for group, job in program.jobs.items():
        followed = job.rows_from or " and ".join(producers[group])
        default = because(reasons.FOLLOWS, followed) if followed else because(reasons.ALWAYS)
        switch = scopes.run.switch_of(job)
        state, reason, at = (
            (switch.state, scopes.run.reason(switch.rule), switch.rule.at)
            if switch
            else (JobState.FOLLOWS, default, job.at)
        )
        if group in switched_on:
            state, reason, at = JobState.REQUIRED, because(reasons.LABEL, switched_on[group]), job.at
        is_idle = state == JobState.FOLLOWS and {states[p][0] for p in producers[group]} == {JobState.UNAFFECTED}
        if is_idle and not _has_own_sources(program, group):
            state, reason, at = JobState.UNAFFECTED, _skipped(producers[group][0], states[producers[group][0]][1]), at
        if present is not None and group not in present and state != JobState.FORBIDDEN:
            runs_elsewhere = any(other.jobs is None or group in other.jobs for other in neighbours)
            if state == JobState.REQUIRED and not runs_elsewhere:
                scopes.warnings.append(f"{group} is asked for ({reason}), but {workflow} has no job for it")
            state, reason, at = (
                JobState.FORBIDDEN,
                because(reasons.NOT_IN_WORKFLOW, workflow),
                program.workflows[workflow].at,
            )
        states[group] = state, reason, at
    return states


def _has_own_sources(program: Program, group: str) -> bool:
    """Whether a change can affect the group without affecting its producers."""
    return bool(program.jobs[group].stage) or any(
        Node(NodeKind.JOB, group) in ends for ends in program.affects.values()
    )


def _skipped(producer: str, reason: Reason) -> Reason:
    """Names the nearest producer and the first cause, and none of the groups between them."""
    while reason.sentence == reasons.PRODUCER_SKIPPED and isinstance(reason.details[1], Reason):
        reason = reason.details[1]
    return because(reasons.PRODUCER_SKIPPED, producer, reason)


class _JobSelection:
    """Works out which rows can run. It does so twice: as if groups that are merely off were on, and then for real."""

    def __init__(
        self,
        program: Program,
        targets: Targets,
        candidates: Mapping[str, Candidates],
        states: Mapping[str, tuple[JobState, Reason, Location]],
    ) -> None:
        self._program, self._jobs, self._targets = program, program.jobs, targets
        self._all_candidates, self._reasons = candidates, states
        self._state = {group: state for group, (state, _, _) in states.items()}
        self._possible: dict[tuple[str, bool], list[Row]] = {}
        self._pulled: set[str] = set()
        self.warnings: list[str] = []
        self.losses: list[Loss] = []

    def decide(self) -> dict[str, Decision]:
        # Consumers come first in each pass, so that a pull reaches all the way up.
        for group in reversed(list(self._jobs)):
            if self._state[group] == JobState.REQUIRED or (
                group in self._pulled and self._state[group] != JobState.PREBUILT
            ):
                self._pulled.update(*(row.needs for row in self._rows(group, pulling=True)))
        decisions: dict[str, Decision] = {}
        users: dict[str, list[str]] = {group: [] for group in self._jobs}
        for group in reversed(list(self._jobs)):
            decisions[group] = self._decision(group, users[group][::-1])
            for producer in decisions[group].needs:
                users[producer].append(group)
        for group in self._jobs:
            if len(decisions[group].rows) > MAX_ROWS:
                raise InputError(too_many_rows(group, str(len(decisions[group].rows))))
            if decisions[group].action == Action.RUN:
                decisions[group] = self._with_lost_rows(group, decisions)
            elif decisions[group].lacks_rows:
                decisions[group] = self._without_rows(group, decisions)
        return {group: decisions[group] for group in self._jobs}

    def _candidates(self, group: str) -> Candidates:
        """Looking at a group's rows is what makes its warnings and its error count."""
        job, found = self._jobs[group], self._all_candidates[group]
        if found.error:
            raise InputError(found.error)
        for source in filter(None, (job.rows_from, job.verified_by)):
            self._candidates(source)
        self.warnings += (warning for warning in found.warnings if warning not in self.warnings)
        return found

    def _available(self, group: str, *, pulling: bool = False) -> bool:
        return self._state[group] == JobState.PREBUILT or bool(self._rows(group, pulling=pulling))

    def _blockers(self, group: str, *, pulling: bool = False) -> list[str]:
        """The producers that every row needs and this run cannot have."""
        needs = (self._jobs[group].rows_from, *self._all_candidates[group].needs)
        return [p for p in needs if p and not self._available(p, pulling=pulling)]

    def _with_source(self, group: str, *, pulling: bool = False) -> list[Row]:
        """The candidates whose source row, if they have one, can run."""
        rows, source = self._candidates(group).rows, self._jobs[group].rows_from
        alive = set(self._rows(source, pulling=pulling)) if source else {None}
        return [row for row in rows if row.source in alive]

    def _rows(self, group: str, *, pulling: bool = False) -> list[Row]:
        """The rows that a group can have. While `pulling`, groups that are merely off count as on."""
        if (group, pulling) not in self._possible:
            state = self._state[group]
            is_off = state == JobState.FORBIDDEN or (
                state == JobState.OFF and not pulling and group not in self._pulled
            )
            rows = [] if is_off or self._blockers(group, pulling=pulling) else self._with_source(group, pulling=pulling)
            if state != JobState.PREBUILT:
                rows = [row for row in rows if all(self._available(p, pulling=pulling) for p in sorted(row.needs))]
            self._possible[group, pulling] = rows
        return self._possible[group, pulling]

    def _decision(self, group: str, users: list[str]) -> Decision:
        state, reason, at = self._reasons[group]
        if state == JobState.PREBUILT:
            return Decision(action=Action.PREBUILT, reason=reason, at=at)
        if state == JobState.FORBIDDEN or (state in _ON_REQUEST and not users):
            return Decision(action=Action.SKIP, reason=reason, at=at)
        if not (rows := self._rows(group)):
            return Decision(action=Action.SKIP, reason=reason, at=at, lacks_rows=True)
        if state == JobState.OFF:
            askers = tuple(user for user in users if user in self._pulled or self._state[user] == JobState.REQUIRED)
            reason = because(reasons.NEEDED_THOUGH_OFF, askers, reason)
        elif state in _ON_REQUEST:
            reason = because(reasons.NEEDED, tuple(users))
        required = state == JobState.REQUIRED or (state not in _ON_REQUEST and not self._jobs[group].is_prunable)
        return running(
            Decision(action=Action.RUN, reason=reason, at=at, notes=self._candidates(group).notes, required=required),
            rows,
        )

    def _missing(self, group: str) -> list[str]:
        """The producers for lack of which a group that is on loses some rows, or all."""
        return self._blockers(group) or sorted(
            {producer for row in self._with_source(group) for producer in row.needs if not self._available(producer)}
        )

    def _cause(self, producer: str, decisions: Mapping[str, Decision]) -> Reason:
        if self._state[producer] == JobState.OFF and (deeper := self._blockers(producer, pulling=True)):
            return because(reasons.PRODUCER_SKIPPED, producer, self._cause(deeper[0], decisions))
        return _skipped(producer, decisions[producer].reason)

    def _with_lost_rows(self, group: str, decisions: Mapping[str, Decision]) -> Decision:
        decision = decisions[group]
        for producer in self._missing(group):
            decision = replace(decision, notes=(*decision.notes, f"left out the rows that need {producer}"))
            self.losses.append(Loss(group=group, cause=self._cause(producer, decisions), rows_needing=producer))
        return decision

    def _without_rows(self, group: str, decisions: Mapping[str, Decision]) -> Decision:
        """Says why a group that is on has no row."""
        state = self._state[group]
        if missing := self._missing(group):
            lacks_rows = all(decisions[producer].lacks_rows for producer in missing)
            reason = self._cause(missing[0], decisions)
            if (
                state in (JobState.REQUIRED, JobState.ON)
                and missing[0] != self._jobs[group].rows_from
                and not lacks_rows
            ):
                self.losses.append(Loss(group=group, cause=reason))
            return Decision(action=Action.SKIP, reason=reason, at=decisions[missing[0]].at, lacks_rows=lacks_rows)
        reason, at = self._why_empty(group)
        if state == JobState.REQUIRED:
            self.warnings.append(f"{group} was asked for but has no rows: {reason}")
        return Decision(action=Action.SKIP, reason=reason, at=at, notes=self._candidates(group).notes, lacks_rows=True)

    def _why_empty(self, group: str) -> tuple[Reason, Location]:
        job, dropped = self._jobs[group], self._candidates(group).dropped
        if dropped and not self._targets.platforms:
            return because(reasons.NO_TARGET, self._program.selection.noun), job.at
        # Drop rules go from the general to the particular, so the latest that applied says most.
        places = {drop.rule.at: index for index, drop in enumerate(job.drops)}
        last = max(dropped, key=lambda row: places.get(row.at, -1), default=None)
        return (last.reason, last.at) if last else (because(reasons.NO_ROWS), job.at)
