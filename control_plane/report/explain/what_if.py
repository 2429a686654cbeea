"""Finds the fewest edits of a run that change an answer, by planning the candidates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from control_plane.model.catalog import choices_of
from control_plane.planning.planner import Evaluation
from control_plane.report.explain.moves import FEW, INPUT, LABEL, Focus, Move, Moves
from control_plane.report.explain.run import Run
from control_plane.report.summary.overview import machine_time

MAX_STEPS = 3
MAX_PLANS = 300
MAX_ROWS = 20_000  # A large run is slow to plan, so fewer combinations of edits are tried on it.
MAX_SHOWN = 5

# The answer in words, and the reason for it. An edit that changes only the reason has removed one obstacle.
Question = Callable[[Evaluation], tuple[str, object]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A run that some moves lead to."""

    moves: tuple[Move, ...]
    evaluation: Evaluation
    answer: str
    reason: object

    @property
    def effort(self) -> int:
        return max((move.effort for move in self.moves), default=LABEL)

    @property
    def is_skipped(self) -> bool:
        return self.evaluation.outline.policy.skip is not None


def what_would_change(run: Run, question: Question, focus: Focus, goal: str = "", missed: str = "") -> list[str]:
    """The easiest ways to each other answer. The search goes on until it has one, or has the answer `goal`.

    `missed` is what to say first if it finds other answers, and not that one.
    """
    moves = Moves(run, focus)
    start = _simplified(run, moves, question)
    answer, reason = question(start)
    search = _Search(run, question, Outcome(moves=(), evaluation=start, answer=answer, reason=reason))
    found = search.breadth_first(moves.of_deciding_rule, goal)
    if not search.is_enough((outcome for outcome in found if outcome.effort <= INPUT), goal):
        found = search.breadth_first(moves.of, goal) or found
    if all(outcome.is_skipped for outcome in found) and not focus.only_paths:
        found += search.breadth_first(moves.of_events, goal)
    # Skipping the whole run changes any answer, but is seldom what the asker wants.
    found = [outcome for outcome in found if not outcome.is_skipped] or found
    by_label = {outcome.answer for outcome in found if outcome.effort == LABEL}
    found = [outcome for outcome in found if outcome.effort <= INPUT or outcome.answer not in by_label]
    found.sort(key=lambda outcome: (outcome.answer != goal, outcome.effort))
    is_missed = bool(missed and found) and found[0].answer != goal
    return [*[missed] * is_missed, *(_sentence(start, outcome) for outcome in found[:MAX_SHOWN])]


class _Search:
    def __init__(self, run: Run, question: Question, start: Outcome) -> None:
        self._run, self._question, self._start = run, question, start
        self._work = _work(start.evaluation)
        self._rows = sum(len(own.rows) + len(own.dropped) for own in start.evaluation.outline.candidates.values())

    def breadth_first(self, moves_of: Callable[[Evaluation], Iterable[Move]], goal: str) -> list[Outcome]:
        """For each other answer, the best of the shortest ways to it at each level of effort."""
        start, found = self._start, dict[tuple[str, int, bool], Outcome]()
        waiting, reasons, plans = [start], {str(start.reason)}, 0
        for state in waiting:
            moves, leads = list(moves_of(state.evaluation))[: MAX_PLANS - plans], []
            plans += len(moves)
            known = {own.answer for own in found.values() if not own.is_skipped}
            for outcome in sorted(filter(None, (self._after(state, move) for move in moves)), key=self._rank):
                if outcome.answer not in (start.answer, *known):
                    found.setdefault((outcome.answer, outcome.effort, outcome.is_skipped), outcome)
                elif outcome.answer == start.answer and str(outcome.reason) not in reasons:
                    reasons.add(str(outcome.reason))
                    leads += [outcome] * self._may_lead_on(outcome)
            if self.is_enough(found.values(), goal) or plans * self._rows > MAX_ROWS:
                break
            waiting += sorted(leads, key=lambda outcome: not outcome.moves[-1].names_subject)[:FEW]
        return list(found.values())

    def is_enough(self, found: Iterable[Outcome], goal: str) -> bool:
        return any(not own.is_skipped and goal in ("", self._start.answer, own.answer) for own in found)

    def _may_lead_on(self, outcome: Outcome) -> bool:
        is_open = not outcome.is_skipped or self._start.is_skipped or outcome.moves[-1].names_subject
        return is_open and len(outcome.moves) < MAX_STEPS

    def _after(self, state: Outcome, move: Move) -> Outcome | None:
        evaluation = self._run.replan(state.evaluation, **move.changes)
        if isinstance(evaluation, str):
            return None
        answer, reason = self._question(evaluation)
        return Outcome(moves=(*state.moves, move), evaluation=evaluation, answer=answer, reason=reason)

    def _rank(self, outcome: Outcome) -> tuple[bool, int, bool, int]:
        """Labels are easier to change than inputs; then comes one that names the subject, then the least upheaval."""
        effort, is_direct = sum(move.effort for move in outcome.moves), outcome.moves[-1].names_subject
        return outcome.is_skipped, effort, not is_direct, len(self._work ^ _work(outcome.evaluation))


def _work(evaluation: Evaluation) -> set[tuple[str, ...]]:
    rows = (row for decision in evaluation.reused.jobs.values() for row in decision.rows)
    cells = evaluation.finished.cells
    return {(row.group, row.platform, row.target, key, str(cell)) for row in rows for key, cell in cells[row].items()}


def _simplified(run: Run, moves: Moves, question: Question) -> Evaluation:
    """The run without the bulk of its meaningless labels, which would slow every plan down, if that changes nothing."""
    start, kept = run.evaluation, []
    for name, group in moves.by_declaration(run.facts.labels).items():
        choices = choices_of(run.program.labels[name].setting, run.settings.catalogs) if name else ()
        known = {name[:-1] + choice.lower() for choice in choices}
        spare = {label for label in group if label not in known and not moves.is_named(name, label)}
        spare = set() if name and run.program.labels[name].adds_target else set(sorted(spare)[FEW + 1 :])
        kept += [label for label in group if label not in spare]
    simpler = run.replan(start, labels=kept) if len(kept) < len(run.facts.labels) else ""
    if isinstance(simpler, str) or question(simpler)[0] != question(start)[0] or simpler.plan.cost != start.plan.cost:
        return start
    return simpler


def _sentence(start: Evaluation, outcome: Outcome) -> str:
    steps = " and ".join(move.words for move in outcome.moves)
    answer = "the whole run is skipped" if outcome.is_skipped else outcome.answer
    cost = cost_change(start, outcome.evaluation)
    return f"{steps[0].upper()}{steps[1:]}: {answer}{cost and f' ({cost})'}"


def cost_change(before: Evaluation, after: Evaluation) -> str:
    """What the whole run gains or loses in machine time; empty if nothing, or if the pack has no durations."""
    old, new = (side.plan.cost.minutes if side.plan.cost else 0 for side in (before, after))
    change = abs(new - old)
    return f"the run takes {machine_time(change)} {'more' if new > old else 'less'}" if change >= 1 else ""
