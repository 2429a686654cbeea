"""The run that is being explained."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from control_plane.errors import InputError
from control_plane.model.discovery import Link
from control_plane.model.facts import Facts
from control_plane.model.location import Location
from control_plane.model.nodes import Node
from control_plane.model.trace import Trace, Where
from control_plane.pack.read.folders import built_in_packs
from control_plane.pack.read.places import place
from control_plane.planning.paths.impact_graph import node_of_part
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.document import listed

_MAX_DEPTH_OF_RELATIVE_PATH = 4


@dataclass(frozen=True)
class Refusal:
    """The error with which the rules refuse a run."""

    message: str


class Run:
    """An evaluation with its trace. With `all_rules`, explanations also show the rules that did not apply."""

    def __init__(
        self,
        planner: Planner,
        evaluation: Evaluation,
        *,
        all_rules: bool = False,
        inputs_never_passed: Collection[str] = (),
        through_links: Callable[[Facts], Facts] | None = None,
    ) -> None:
        if evaluation.trace is None:
            evaluation = planner.evaluate(evaluation.facts, Trace())
        assert evaluation.trace is not None
        self.planner = planner
        self.program = planner.program
        self.all_rules = all_rules
        self.inputs_never_passed = inputs_never_passed  # Nobody can set these for this workflow.
        self.through_links = through_links  # Adds the names that the checkout's links give to changed paths.
        self.evaluation = evaluation
        self.trace = evaluation.trace
        self.facts = evaluation.facts
        self.settings = evaluation.context.settings
        self.skip = evaluation.outline.policy.skip  # The decision to skip the whole run, if there is one.

    @cached_property
    def links(self) -> dict[tuple[Node, Node], Link]:
        """Return each link that the checkout states, by the step that a change takes along it."""
        return {(node_of_part(link.used), node_of_part(link.user)): link for link in self.program.discovery.links}

    def file_and_line(self, at: Location) -> str:
        """Return where a rule is written: from the current folder if it is near, and short for a built-in pack."""
        if not at or not self.program.origin.files:
            return ""
        path = Path(place(self.program.origin, at)).absolute()
        if path.is_relative_to(Path.cwd()):
            relative = path.relative_to(Path.cwd())
            is_manifest = at.file in self.program.discovery.files_read
            if is_manifest or len(relative.parts) <= _MAX_DEPTH_OF_RELATIVE_PATH:
                return str(relative)
        if path.is_relative_to(built_in_packs()):
            return str(path.relative_to(built_in_packs()))
        return str(path)

    def cite(self, words: str, at: Location) -> str:
        """Return the words, followed by the file and line of the rule that they are about."""
        file_and_line = self.file_and_line(at)
        if not file_and_line:
            return words
        return f"{words}  ({file_and_line})"

    def edited(self, **new_facts: Any) -> "Run | Refusal":
        """Plan the run again with some facts replaced."""
        try:
            evaluation = self.planner.evaluate(self.facts.changing(**new_facts), Trace())
        except InputError as error:
            return Refusal(str(error))
        return Run(self.planner, evaluation, all_rules=self.all_rules, inputs_never_passed=self.inputs_never_passed)

    def public_facts(self) -> dict[str, str]:
        """Return the name and slot of each fact that the pack works out, except its private ones."""
        found = {}
        for name, slot in self.program.names.items():
            if self.program.facts[slot].table and not name.startswith("_"):
                found[name] = slot
        return found


def place_name(where: Where) -> str:
    """Name a platform, or a platform and a target. The whole run has no name."""
    return f"{where.platform} {where.target}".strip()


def on_places(places: Iterable[Where], limit: int = 4) -> str:
    """Return an ending for a sentence, such as ` on linux, windows`, or empty text for the whole run."""
    names = listed(dict.fromkeys(place_name(where) for where in places), limit)
    if not names:
        return ""
    return f" on {names}"
