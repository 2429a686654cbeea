"""A planned run, from which the plan and the outputs are made when they are first asked for."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from control_plane.errors import InputError
from control_plane.model.catalog import STAGES
from control_plane.model.evidence import Ledger
from control_plane.model.expressions import PLATFORM, RUN, TARGET
from control_plane.model.phases import Context, Finished, Row
from control_plane.model.plan import Plan
from control_plane.model.trace import Trace, Where
from control_plane.model.values import Value
from control_plane.planning.assemble import assemble, warnings_of
from control_plane.planning.estimate import RunTotal
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.outputs.final_work import Cells, FinalWork, final_work, with_runners
from control_plane.planning.outputs.ledger import ledger_of, ready_minutes
from control_plane.planning.outputs.results import Results
from control_plane.planning.outputs.step_outputs import step_outputs
from control_plane.planning.run.phases import Phases


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluation(Results):
    """A run's results, and what is made from them. `replay` needs none of that, so it is made on request."""

    phases: Phases

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate(self.plan_data)

    @cached_property
    def plan_data(self) -> dict[str, Any]:
        """Return the plan as its JSON has it."""
        return assemble(self, self.cells, self.cost, self.fingerprint, self.notes)

    @cached_property
    def outputs(self) -> dict[str, str]:
        """Return all the outputs that the pack defines."""
        return {**self.finished.outputs, **self.step_outputs()}

    def step_outputs(self, trace: Trace | None = None) -> dict[str, str]:
        """Return the pack's outputs that read the finished plan."""
        return step_outputs(self.program, self.context, self._work, self.cells, trace)

    @cached_property
    def notes(self) -> list[str]:
        """Return the pack's outputs that are for people to read."""
        return self.phases.pack_notes(self.program, self.context, self._work, self.finished, self._finished_as_run_0)

    @property
    def warnings(self) -> list[str]:
        return warnings_of(self)

    @cached_property
    def cells(self) -> Cells:
        """Return the rows as the plan has them, each with one runner in place of a pool."""
        return with_runners(self._work, self.finished, self._finished_as_run_0, self.facts.run_id)

    @cached_property
    def cost(self) -> RunTotal:
        return self.phases.run_total(self.reused.jobs, self.context.settings.catalogs[STAGES], self.costs)

    @cached_property
    def fingerprint(self) -> str:
        return self.phases.fingerprint(self.program, self._context_of_run_0, self._work, self._finished_as_run_0)

    @cached_property
    def ledger(self) -> Ledger:
        """Return what the run's record holds for later runs."""
        return ledger_of(self, self.cells, self.ready_minutes)

    @cached_property
    def ready_minutes(self) -> dict[Row, float]:
        """Return how long after the plan each row that runs is expected to end."""
        rows = tuple(row for decision in self.reused.jobs.values() for row in decision.rows)
        stages = self.context.settings.catalogs[STAGES]
        return ready_minutes(self, self.phases.end_minutes(rows, stages, self.costs))

    def fact(self, slot: str, where: Where) -> Value:
        """Return one fact of the run, a platform or a target, for a view that does not need a whole trace."""
        scopes = Scopes(self.program, self.context, self.outline.targets.selected)
        return scopes.at(where.platform, where.target)[slot]

    def trace_every_fact(self, trace: Trace) -> None:
        """Add the facts that the plan did not need, so that `explain` knows them. Their rules count as not reached."""
        reached = set(trace.applied)
        targets = self.outline.targets
        scopes = Scopes(self.program, self.context, targets.selected, trace)
        places = {
            RUN: [Where()],
            PLATFORM: [Where(platform=platform) for platform in self.program.platforms],
            TARGET: [Where(platform=choice.platform, target=choice.target) for choice in targets.choices],
        }
        slots = self.program.names.values() if trace.only is None else trace.only
        for slot in slots:
            for where in places.get(self.program.facts[slot].level, ()):
                with suppress(InputError):
                    value = scopes.at(where.platform, where.target)[slot]
                    trace.values.setdefault(slot, {})[where] = value
        trace.applied_anywhere = trace.applied
        trace.applied = reached

    @cached_property
    def _work(self) -> FinalWork:
        return final_work(self.outline, self.pruned, self.reused)

    # The fingerprint, and the seed of each draw, come from the same run as if its id were 0.

    @cached_property
    def _context_of_run_0(self) -> Context:
        return replace(self.context, values={**self.context.values, "run_id": "0"})

    @cached_property
    def _finished_as_run_0(self) -> Finished:
        return self.phases.finish(self.program, self._context_of_run_0, self.outline, None)
