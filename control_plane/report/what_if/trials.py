"""Plans edited runs, within a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from control_plane.errors import InputError
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.what_if.edits import Edit


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much planning all the trials together may do."""

    plans: int
    rows: float = math.inf


class Trials:
    """Asks the planner about edited runs until the budget is spent, and remembers the answers."""

    def __init__(self, planner: Planner, budget: Budget, shared_facts: Mapping[str, Any] | None = None) -> None:
        """`shared_facts` are replaced in every trial, to make it quicker."""
        self._planner = planner
        self._budget = budget
        self._shared_facts = shared_facts or {}
        self._results: dict[object, Evaluation | None] = {}
        self.rows_planned = 0

    @property
    def are_spent(self) -> bool:
        return len(self._results) >= self._budget.plans or self.rows_planned >= self._budget.rows

    def has_tried(self, start: Evaluation, edit: Edit) -> bool:
        """Tell whether the planner was asked about this edit of the run."""
        return _key(start, edit) in self._results

    def after(self, start: Evaluation, edit: Edit) -> Evaluation | None:
        """Return the run after an edit, or None if the rules refuse it or the budget is spent."""
        key = _key(start, edit)
        if key not in self._results and not self.are_spent:
            self._results[key] = self._plan(start, edit)
        return self._results.get(key)

    def _plan(self, start: Evaluation, edit: Edit) -> Evaluation | None:
        planner = self._planner
        if edit.groups is not None:
            planner = planner.for_groups(edit.groups)
        try:
            evaluation = planner.evaluate(start.facts.changing(**self._shared_facts, **edit.new_facts))
        except InputError:
            return None
        for candidates in evaluation.outline.candidates.values():
            self.rows_planned += len(candidates.rows) + len(candidates.dropped)
        return evaluation


def _key(start: Evaluation, edit: Edit) -> object:
    return start, edit.words, edit.labels, edit.groups
