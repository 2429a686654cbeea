"""The results of all the phases for one run, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.model.facts import Facts
from control_plane.model.nodes import Node
from control_plane.model.phases import Change, Context, Finished, Impact, Outline, Pruned
from control_plane.model.program import Program
from control_plane.model.proofs import Keys, Reused
from control_plane.model.reasons import Reason
from control_plane.model.trace import Trace
from control_plane.planning.estimate import Costs
from control_plane.planning.optimize.phase import Optimized


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """What each phase returned for one run, with the rules and the facts that it was planned from."""

    program: Program
    facts: Facts
    context: Context
    change: Change
    starts: Mapping[Node, Reason]  # What the changed paths touch themselves.
    impact: Impact
    outline: Outline
    finished: Finished
    pruned: Pruned
    keys: Keys
    optimized: Optimized
    costs: Costs
    trace: Trace | None

    @property
    def reused(self) -> Reused:
        """Return the job groups and the stages as they are in the end."""
        return self.optimized.reused
