"""Searches for the fewest edits of a run that change the answer to a question. Each edit is planned, never guessed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from control_plane.planning.planner import Evaluation
from control_plane.report.what_if.edits import Edit, Effort
from control_plane.report.what_if.trials import Trials

MAX_EDITS = 3  # In one suggestion.
MAX_LEADS = 3  # From one run, the search goes on with only so many of the edited runs.
MAX_ROWS_TO_COMBINE = 20_000  # A large run is slow to plan, so fewer combinations of edits are tried on it.


@dataclass(frozen=True)
class Finding:
    """The answer to a question about one run. An edit that changes only the reason has removed one obstacle."""

    answer: str
    reason: object = None


Question = Callable[[Evaluation], Finding]
EditsOf = Callable[[Evaluation], Iterable[Edit]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A run that some edits lead to."""

    edits: tuple[Edit, ...]
    evaluation: Evaluation
    finding: Finding

    @property
    def answer(self) -> str:
        return self.finding.answer

    @property
    def effort(self) -> Effort:
        return max((edit.effort for edit in self.edits), default=Effort.LABEL)

    @property
    def is_skipped(self) -> bool:
        return self.evaluation.outline.policy.skip is not None


class Search:
    """A breadth-first search from one run. It ends at the answer `goal` or, if there is none, at any other answer."""

    def __init__(self, start: Evaluation, question: Question, goal: str = "", max_edits: int = MAX_EDITS) -> None:
        self._start = Outcome(edits=(), evaluation=start, finding=question(start))
        self._question = question
        self._goal = goal
        self._max_edits = max_edits

    def first_way(self, trials: Trials, edits_of: EditsOf) -> Outcome | None:
        """Return the first outcome that reaches the goal, with no further edit planned."""
        for outcome in self._search(trials, edits_of, stop_at_once=True):
            if self.reaches_goal(outcome):
                return outcome
        return None

    def best_ways(self, trials: Trials, edits_of: EditsOf) -> list[Outcome]:
        """Return, for each other answer, the best of the shortest ways to it at each level of effort."""
        return self._search(trials, edits_of, stop_at_once=False)

    def reaches_goal(self, outcome: Outcome) -> bool:
        """Tell whether an outcome is one that the search is looking for."""
        if outcome.is_skipped or outcome.answer == self._start.answer:
            return False
        return self._goal in ("", self._start.answer, outcome.answer)

    def _search(self, trials: Trials, edits_of: EditsOf, *, stop_at_once: bool) -> list[Outcome]:
        found: list[Outcome] = []
        seen_reasons = [self._start.finding.reason]
        waiting = [self._start]
        while waiting:
            current = waiting.pop(0)
            outcomes = []
            for edit in edits_of(current.evaluation):
                outcome = self._after(trials, current, edit)
                if outcome is None:
                    continue
                if stop_at_once and self.reaches_goal(outcome):
                    return [outcome]
                outcomes.append(outcome)

            found += self._new_answers(outcomes, found)
            if any(self.reaches_goal(outcome) for outcome in found):
                break
            if trials.are_spent or trials.rows_planned > MAX_ROWS_TO_COMBINE:
                break
            waiting += self._leads(outcomes, seen_reasons)
        return found

    def _after(self, trials: Trials, current: Outcome, edit: Edit) -> Outcome | None:
        evaluation = trials.after(current.evaluation, edit)
        if evaluation is None:
            return None
        return Outcome(edits=(*current.edits, edit), evaluation=evaluation, finding=self._question(evaluation))

    def _new_answers(self, outcomes: list[Outcome], found: list[Outcome]) -> list[Outcome]:
        """Return the best outcome of each kind, among those with an answer that no shorter way gives."""
        known_answers = {outcome.answer for outcome in found if not outcome.is_skipped}
        known_answers.add(self._start.answer)
        known_kinds = {_kind(outcome) for outcome in found}

        different = [outcome for outcome in outcomes if outcome.answer not in known_answers]
        best = []
        for outcome in sorted(different, key=self._rank):
            if _kind(outcome) not in known_kinds:
                known_kinds.add(_kind(outcome))
                best.append(outcome)
        return best

    def _leads(self, outcomes: list[Outcome], seen_reasons: list[object]) -> list[Outcome]:
        """Return the outcomes to go on from: those with the old answer for a new reason, which is noted as seen."""
        promising = [outcome for outcome in outcomes if self._may_lead_on(outcome)]
        leads = []
        for outcome in sorted(promising, key=self._rank):
            if outcome.finding.reason not in seen_reasons:
                seen_reasons.append(outcome.finding.reason)
                leads.append(outcome)
        leads.sort(key=lambda outcome: not outcome.edits[-1].names_subject)
        return leads[:MAX_LEADS]

    def _may_lead_on(self, outcome: Outcome) -> bool:
        if outcome.answer != self._start.answer or len(outcome.edits) >= self._max_edits:
            return False
        skips_the_run = outcome.is_skipped and not self._start.is_skipped
        return not skips_the_run or outcome.edits[-1].names_subject

    def _rank(self, outcome: Outcome) -> tuple[bool, int, bool, int]:
        """Prefer a run that goes ahead, then less effort, then an edit that names the subject, then less upheaval."""
        effort = sum(edit.effort for edit in outcome.edits)
        is_indirect = not outcome.edits[-1].names_subject
        upheaval = len(self._cells_at_start ^ _cells(outcome.evaluation))
        return outcome.is_skipped, effort, is_indirect, upheaval

    @cached_property
    def _cells_at_start(self) -> set[tuple[str, ...]]:
        return _cells(self._start.evaluation)


def _kind(outcome: Outcome) -> object:
    """Return a value that is equal for outcomes of which only the best is worth showing."""
    return outcome.answer, outcome.effort, outcome.is_skipped


def _cells(evaluation: Evaluation) -> set[tuple[str, ...]]:
    """Return every cell of the rows that run, in a form that can be compared between runs."""
    cells: set[tuple[str, ...]] = set()
    for group, decision in evaluation.reused.jobs.items():
        for row in decision.rows:
            for key, cell in evaluation.finished.cells[row].items():
                cells.add((group, row.platform, row.target, key, str(cell)))
    return cells
