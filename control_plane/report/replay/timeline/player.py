"""Starts, queues and cancels the runs of a timeline, as GitHub would."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from control_plane.errors import InputError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.event.setup_job import USUAL_SETUP_JOB
from control_plane.gather.fixtures.timeline import TimedFixture
from control_plane.model.evidence import RunId
from control_plane.model.facts import NO_COMMIT, PULL_REQUEST_EVENTS, Facts
from control_plane.model.given import input_slot
from control_plane.model.paths import PushBase
from control_plane.model.program import Program
from control_plane.model.states import SavingMode
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.replay.timeline.commits import Commit, Commits
from control_plane.report.replay.timeline.look_up import LookUp
from control_plane.report.replay.timeline.runs import PlayedRun, Schedule

USUAL_WORKFLOW = "ci.yml"

Started = tuple[PlayedRun, Evaluation]  # A run with its plan.
Queue = tuple[str, str, int]  # The runs that affect each other: by workflow, and by branch or pull request.


@dataclass(frozen=True, kw_only=True)
class _Pending:
    """A push that waits for its branch's run to end."""

    run: PlayedRun
    plain: Evaluation
    starts_at: datetime


class Player:
    """Plays pushes with one pack. A newer push to a pull request cancels its run; one to a branch never does."""

    def __init__(self, look_up: LookUp, planner: Planner, checkout: Checkout) -> None:
        self.runs: list[PlayedRun] = []
        self._look_up = look_up
        self._planner = planner
        self._checkout = checkout
        self._last_started: dict[Queue, PlayedRun] = {}
        self._pending: dict[Queue, _Pending] = {}

    def push(self, run: PlayedRun) -> list[Started]:
        """Create a run, which is no earlier than the last. Return the runs that have started since that one's push."""
        now = run.created_at
        started = self.start_pending(until=now)
        self.runs.append(run)
        self._look_up.add(run)
        try:
            plain = self._planner.evaluate(self._checkout.complete(run.facts))
        except InputError as error:
            raise InputError(f"{run.where}: {error}") from None

        queue = _queue_of(run.facts)
        ahead = self._last_started.get(queue)
        if ahead and ahead.schedule and not ahead.conclusion(now):
            if run.facts.pr_number:
                ahead.replaced_by = run
            elif run.facts.event == "push" and plain.outline.policy.batches_pushes:
                if queue in self._pending:
                    self._pending[queue].run.replaced_by = run
                self._pending[queue] = _Pending(run=run, plain=plain, starts_at=ahead.schedule.end)
                return started
        return [*started, self._start(run, plain, now)]

    def start_pending(self, until: datetime | None = None) -> list[Started]:
        """Start the pending runs whose turn has come by some moment, or else all of them."""
        started = []
        for queue, pending in sorted(self._pending.items(), key=lambda item: item[1].starts_at):
            if until is None or pending.starts_at <= until:
                del self._pending[queue]
                started.append(self._start(pending.run, pending.plain, pending.starts_at))
        return started

    def _start(self, run: PlayedRun, plain: Evaluation, now: datetime) -> Started:
        try:
            evaluation, ledger = self._look_up.plan(run, plain, now)
        except InputError as error:
            raise InputError(f"{run.where}: {error}") from None
        run.start(Schedule(evaluation, now), ledger)
        self._last_started[_queue_of(run.facts)] = run
        return run, evaluation


def _queue_of(facts: Facts) -> Queue:
    if facts.pr_number:
        return (facts.workflow, "", facts.pr_number)
    return (facts.workflow, f"{facts.event} {facts.base_ref}", 0)


class Timeline:
    """Plays the same pushes twice: as the pack has it, and without pruning, proofs and batching."""

    def __init__(self, planner: Planner, checkout: Checkout) -> None:
        program = planner.program
        self._program = program
        self._pruning_off = dict.fromkeys(_inputs_that_prune(program), "false")
        self.commits = Commits(program.paths.submodules)
        self._first_counted: dict[Queue, str] = {}  # Where in the file each is.

        look_up = LookUp(planner, checkout, self.commits, uses_proofs=True)
        self.workflows = look_up.workflows
        self.with_savings = Player(look_up, planner, checkout)

        plain_planner = Planner(replace(program, pruning=(), batch_pushes=()), planner.classifier)
        plain_look_up = LookUp(plain_planner, checkout, self.commits, uses_proofs=False)
        self.without_savings = Player(plain_look_up, plain_planner, checkout)

    def play(self, entries: Iterable[tuple[TimedFixture, Facts]]) -> Iterator[Started]:
        """Yield each run with savings as it starts. An entry's facts hold nothing of the checkout yet."""
        for place, (timed, stated) in enumerate(entries, start=1):
            facts = self._as_real_run(timed, stated, place)
            self._refuse_late_warm_up(timed, facts)
            commit = self.commits.add(facts, timed.timing)
            yield from self.with_savings.push(_new_run(timed, facts, commit))
            if self._matters_without_savings(timed):
                plain_facts = facts.changing(inputs=facts.inputs | self._pruning_off)
                self.without_savings.push(_new_run(timed, plain_facts, commit))
        yield from self.with_savings.start_pending()

    def _refuse_late_warm_up(self, timed: TimedFixture, facts: Facts) -> None:
        """Refuse a run that could take over a counted run's work, which would then look saved."""
        queue = _queue_of(facts)
        if not timed.timing.warm_up:
            self._first_counted.setdefault(queue, timed.where)
        elif queue in self._first_counted:
            raise InputError(
                f"{timed.where}: it has warm_up, but follows {self._first_counted[queue]}, which is counted, on the "
                "same branch or pull request. It could take over counted work; remove its warm_up, or give both one"
            )

    def _matters_without_savings(self, timed: TimedFixture) -> bool:
        """Tell whether a run is counted, or can cancel another or be its base."""
        if not timed.timing.warm_up or timed.fixture.event != "push":
            return True
        return self._program.paths.push_base is PushBase.LAST_SUCCESS

    def _as_real_run(self, timed: TimedFixture, facts: Facts, place: int) -> Facts:
        """Add the names by which runs find each other."""
        names: dict[str, object] = {
            "run_id": str(place),
            "setup_job": USUAL_SETUP_JOB,
            "repository": facts.repository or self._program.repository,
            "workflow": facts.workflow or USUAL_WORKFLOW,
            "pr_number": 0,
            "head_ref": "",
        }
        if facts.sha == NO_COMMIT:
            names["sha"] = f"{place:040x}"
        if facts.event in PULL_REQUEST_EVENTS:
            number = timed.timing.pr or facts.pr_number or -place  # With no number, it is like no other.
            names["pr_number"] = number
            names["head_ref"] = timed.fixture.head_ref or f"{facts.head_ref}-{number}"
        return facts.changing(**names)


def _new_run(timed: TimedFixture, facts: Facts, commit: Commit) -> PlayedRun:
    time = timed.timing.time
    run_id = RunId(id=facts.run_id, repository=facts.repository, event=facts.event, sha=facts.sha, created_at=time)
    return PlayedRun(
        name=timed.fixture.id,
        where=timed.where,
        facts=facts.changing(run_id="0", sha=NO_COMMIT),
        id=run_id,
        commit=commit,
        is_counted=not timed.timing.warm_up,
    )


def _inputs_that_prune(program: Program) -> list[str]:
    """Return the inputs that turn `pruning` on. The pack's own rules may narrow a row by them too."""
    slots: set[str] = set()
    for entry in program.pruning:
        if entry.rule and entry.value == SavingMode.APPLY:
            slots.update(test.slot for clause in entry.rule.when or () for test in clause if test.wanted is True)
    return [name for name in program.inputs if input_slot(name) in slots]
