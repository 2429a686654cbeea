"""The run that is being explained, and the shape of an answer about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.errors import InputError
from control_plane.model.location import Location
from control_plane.model.trace import Trace, Where
from control_plane.pack.read.folders import built_in_packs
from control_plane.pack.read.places import place
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.document import Block, first


@dataclass(frozen=True, kw_only=True)
class Answer:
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

    def place(self, at: Location) -> str:
        """The file and line of a place in the pack: from the current folder if near, and short for a built-in pack."""
        if not at or not self.program.origin.files:
            return ""
        found = Path(place(self.program.origin, at)).absolute()
        if found.is_relative_to(Path.cwd()) and (near := found.relative_to(Path.cwd())).parts[4:] == ():
            return str(near)
        return str(found.relative_to(built_in_packs()) if found.is_relative_to(built_in_packs()) else found)

    def placed(self, words: object, at: Location) -> str:
        found = self.place(at)
        return f"{words}  ({found})" if found else str(words)

    def traced(self, **changes: Any) -> "Run | str":
        """As `replan`, for a run that is itself to be explained."""
        other = self.replan(self.evaluation, **changes)
        return other if isinstance(other, str) else Run(self.planner, other, all_rules=self.all_rules)

    def public_facts(self) -> dict[str, str]:
        """The name and slot of each fact that the pack works out, except its private ones."""
        names, facts = self.program.names, self.program.facts
        return {name: slot for name, slot in names.items() if facts[slot].table and not name.startswith("_")}

    def replan(self, start: Evaluation, **changes: Any) -> Evaluation | str:
        """The run with some facts replaced, or the error with which the rules refuse it."""
        if "labels" in changes:
            changes["labels"] = sorted(changes["labels"])
        try:
            return self.planner.evaluate(start.facts.changing(**changes))
        except InputError as error:
            return str(error)


def listed(names: Sequence[str], limit: int = 8) -> str:
    return ", ".join(names if len(names) <= limit + 1 else first(names, limit))


def place_name(where: Where) -> str:
    return f"{where.platform} {where.target}".strip()
