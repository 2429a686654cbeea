"""Identifies a run's work for its record, and looks for another run that does the same."""

from dataclasses import dataclass

from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError
from control_plane.gather.checkout.event_reads import UnknownReads
from control_plane.gather.event.event_use import EventUse
from control_plane.gather.history.record_name import plan_digest
from control_plane.gather.history.twins import DEFAULT_GATE_NAME, Twins
from control_plane.gather.payload.read import Payload
from control_plane.model.digests import digest_of
from control_plane.model.evidence import EarlierRun, Work
from control_plane.model.facts import PULL_REQUEST_EVENTS, Facts
from control_plane.planning.optimize.twin import proof_policy
from control_plane.planning.planner import Evaluation


@dataclass(frozen=True, kw_only=True)
class Idleness:
    """A run's work, and the twin that does it if the run is idle."""

    work: Work
    twin: EarlierRun | None = None
    why_not_idle: str = ""  # Set only if the run's event could have left it idle.


def find_idleness(run: Evaluation, payload: Payload, event_use: EventUse, environment: Environment) -> Idleness:
    """Look for a twin if the event brings no new code. In doubt, there is none. `run` has used no proof."""
    plan = plan_digest(run.fingerprint, payload, environment)
    # The guards of an adopted workflow do not read `idle`.
    if run.program.has_adopted(run.facts.workflow) or not _can_be_compared(run.facts, environment):
        return Idleness(work=Work(plan=plan))

    may_be_idle = payload.may_be_idle and not environment.is_rerun
    policy = run.outline.policy
    try:
        work = Work(plan=plan, event=digest_of([event_use.digest(), proof_policy(policy)]))
    except UnknownReads as error:
        reason = f"what its jobs read from the event cannot be told, because {error}"
        return Idleness(work=Work(plan=plan), why_not_idle=reason if may_be_idle else "")

    if not may_be_idle:
        return Idleness(work=work)
    if policy.is_forced:
        return Idleness(work=work, why_not_idle="it is forced")
    declared = run.program.workflows.get(run.facts.workflow)
    gate_job = declared.gate if declared and declared.gate else DEFAULT_GATE_NAME
    try:
        twins = Twins(payload, environment, setup_job=run.facts.setup_job, gate_job=gate_job)
        return Idleness(work=work, twin=twins.find(work))
    except ControlPlaneError as error:
        return Idleness(work=work, why_not_idle=str(error))


def _can_be_compared(facts: Facts, environment: Environment) -> bool:
    """Tell whether the run could be idle for another, or another for it."""
    if facts.event not in PULL_REQUEST_EVENTS or facts.pr_state != "open":
        return False
    return bool(environment.token and environment.records_folder) and not environment.shadow_outputs
