"""Plans a few runs, to name a row whose job could not start before any real run meets it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from control_plane.actions.parallel_steps import single_steps
from control_plane.actions.result_types import demand_at
from control_plane.errors import InputError
from control_plane.model.demands import Demand
from control_plane.model.facts import PULL_REQUEST_EVENTS, Facts
from control_plane.model.program import Job
from control_plane.planning.evaluate.unfit_rows import UnfitRow
from control_plane.planning.planner import Planner
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.typed_values import type_at
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues


def refuse_unfit_rows(spec: WorkflowSpec, workflow: Yaml, owners: Mapping[str, Job], callees: Callees) -> None:
    """Raise UnfitRow if a run, with no label or with one, would have a row that its job cannot take."""
    suspects: dict[str, list[Demand]] = {}
    for job_id, owner in owners.items():
        for demand in _demands(job_id, workflow["jobs"][job_id], owner, callees):
            if _may_be_unmet(spec, owner, demand):
                suspects.setdefault(owner.level, []).append(demand)
    if not suspects:
        return

    jobs = {group: replace(job, demands=tuple(suspects.get(job.level, ()))) for group, job in spec.program.jobs.items()}
    planner = Planner(replace(spec.program, jobs=jobs))
    for facts in trial_facts(spec, workflow):
        try:
            planner.evaluate(facts)
        except UnfitRow:
            raise
        except InputError:
            continue  # The pack refuses such a run, or needs more than a trial gives.


def _demands(job_id: str, job: Yaml, owner: Job, callees: Callees) -> Iterator[Demand]:
    """Yield the demands that the planner holds every run to, and those of the job's steps and of its call."""
    yield from owner.demands
    for name, value in job.get("with", {}).items():
        takes = type_at(("jobs", job_id, "with", name), {}, owner, callees)
        yield from demand_at(("with", name), value, takes, owner.cells)
    for step in single_steps(job.get("steps", ())):
        if "if" in step:
            continue  # That may keep the step from the rows which lack a value.
        for key, value in step.items():
            takes = type_at(("jobs", job_id, "steps", 0, key), step, owner, callees)
            yield from demand_at((key,), value, takes, owner.cells)


def _may_be_unmet(spec: WorkflowSpec, owner: Job, demand: Demand) -> bool:
    """Tell whether the pack itself can give an unfit value. One that only a real run gives is empty in a trial."""
    possible = PossibleValues(spec.program, owner).of_key(demand.row_key)
    known = [value for value in possible if value is not UNKNOWN]
    return not all(map(demand.is_met_by, known))


def trial_facts(spec: WorkflowSpec, workflow: Yaml) -> Iterator[Facts]:
    """Yield runs with an unknown diff, which have the most rows. One with a form depends on what is filled in."""
    for event, filters in workflow["on"].items():
        if isinstance(filters, dict) and "inputs" in filters:
            continue
        yield Facts(event=event, workflow=spec.entry)
        if event in PULL_REQUEST_EVENTS:
            for label in spec.program.labels:
                yield Facts(event=event, workflow=spec.entry, labels=[label])
