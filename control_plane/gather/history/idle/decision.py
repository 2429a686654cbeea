"""Decides, for the setup step, which work a run has and whether it leaves that work to a twin."""

from dataclasses import dataclass

from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError
from control_plane.gather.history.idle.event_reads import UnknownReads
from control_plane.gather.history.idle.event_use import EventUse
from control_plane.gather.history.idle.other_runs import OtherRuns
from control_plane.gather.history.idle.twin import find_twin
from control_plane.gather.history.record_name import Work, plan_digest
from control_plane.gather.payload.read import Payload
from control_plane.model.facts import PULL_REQUEST_EVENTS


@dataclass(frozen=True, kw_only=True)
class IdleDecision:
    work: Work
    twin_id: int | None = None  # The run is idle if it has a twin.
    why_not_idle: str = ""  # Set only if the run's event could have left it idle.


def decide_idle(fingerprint: str, payload: Payload, event_use: EventUse, environment: Environment) -> IdleDecision:
    """Identify the run's work, and look for a twin if the event brings no new code. In any doubt, there is none."""
    plan = plan_digest(fingerprint, payload, environment)
    can_compare_runs = environment.token and environment.records_folder
    if environment.event_name not in PULL_REQUEST_EVENTS or not can_compare_runs:
        return IdleDecision(work=Work(plan=plan))

    may_be_idle = payload.may_be_idle and not environment.is_rerun
    try:
        work = Work(plan=plan, event=event_use.digest())
    except UnknownReads as error:
        reason = f"what its jobs read from the event cannot be told, because {error}"
        return IdleDecision(work=Work(plan=plan), why_not_idle=reason if may_be_idle else "")
    if not may_be_idle:
        return IdleDecision(work=work)

    try:
        return IdleDecision(work=work, twin_id=find_twin(OtherRuns(payload, environment), work))
    except ControlPlaneError as error:
        return IdleDecision(work=work, why_not_idle=str(error))
