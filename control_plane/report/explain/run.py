"""The run that is being explained, and the shape of an answer about it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from control_plane.errors import InputError
from control_plane.model.trace import Trace
from control_plane.pack.places import place
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.document import Block, first


class Answer(NamedTuple):
    """The parts of an explanation, in the order in which they are shown."""

    verdict: str
    summary: Sequence[tuple[str, str]] = ()  # Short lines, each with the word that leads it.
    changes: Sequence[str] | None = None  # What would change the verdict; None if the question does not arise.
    details: Sequence[Block] = ()


class Run:
    """An evaluation with its trace, and the means to plan runs that differ from it."""

    def __init__(self, planner: Planner, evaluation: Evaluation, *, all_rules: bool = False) -> None:
        self.planner, self.program, self.all_rules = planner, planner.program, all_rules
        self.evaluation = evaluation if evaluation.trace else planner.evaluate(evaluation.facts, Trace())
        self.trace = self.evaluation.trace or Trace()
        self.facts, self.settings = evaluation.facts, evaluation.context.settings

    def place(self, at: str) -> str:
        """The file and line of a place in the pack: from the current folder if that is near, else from the pack's."""
        if not at or not self.program.origin.files:
            return ""
        found = Path(place(self.program.origin, at)).absolute()
        return str(found.relative_to(Path.cwd() if Path.cwd() in found.parents[:4] else found.parent.parent))

    def placed(self, words: object, at: str) -> str:
        found = self.place(at)
        return f"{words}  ({found})" if found else str(words)

    def replan(self, start: Evaluation, **changes: Any) -> Evaluation | str:
        """The run with some facts replaced, or the error with which the rules refuse it."""
        if "labels" in changes:
            changes["labels"] = sorted(changes["labels"])
        try:
            return self.planner.evaluate(start.facts.model_copy(update=changes))
        except InputError as error:
            return str(error)


def listed(names: Sequence[str], limit: int = 8) -> str:
    return ", ".join(first(names, limit))


def hours(minutes: float) -> str:
    return f"{minutes / 60:,.1f} machine hours" if minutes >= 60 else f"{minutes:.0f} machine minutes"
