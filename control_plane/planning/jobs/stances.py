"""Finds what the pack says of each job group by itself, before the rows of its producers are looked at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.location import Location
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.phases import Settings
from control_plane.model.program import Job, Program
from control_plane.model.reasons import Reason, because, first_cause
from control_plane.model.states import JobState
from control_plane.model.values import text
from control_plane.planning.evaluate.scope import Scope, Scopes


@dataclass(frozen=True, kw_only=True)
class Stance:
    """A job group's state, why it has it, and the place in the pack that gave it."""

    state: JobState
    reason: Reason
    at: Location


def stances_of_groups(scopes: Scopes, settings: Settings) -> dict[str, Stance]:
    """Return the stance of each job group. Any warnings go to the scopes."""
    program = scopes.program
    producers = program.producers().edges
    switched_on = settings.labels.switched_on
    stances: dict[str, Stance] = {}
    for group, job in program.jobs.items():
        stance = _by_switches(scopes.run, job, producers[group])
        if group in switched_on:
            stance = Stance(state=JobState.REQUIRED, reason=because(reasons.LABEL, switched_on[group]), at=job.at)
        if stance.state is JobState.FOLLOWS and _follows_only_unaffected(program, group, producers[group], stances):
            producer = producers[group][0]
            reason = producer_skipped(producer, stances[producer].reason)
            stance = Stance(state=JobState.UNAFFECTED, reason=reason, at=stance.at)
        if settings.workflow:
            stance = _in_workflow(scopes, settings.workflow, group, stance)
        stances[group] = stance
    return stances


def producer_skipped(producer: str, reason: Reason) -> Reason:
    """Name the nearest producer and the first cause, and none of the groups between them."""
    return because(reasons.PRODUCER_SKIPPED, producer, first_cause(reason))


def _by_switches(run: Scope, job: Job, producers: Sequence[str]) -> Stance:
    switch = run.switch_of(job)
    if switch:
        return Stance(state=switch.state, reason=run.reason(switch.rule), at=switch.rule.at)
    followed = job.rows_from or " and ".join(producers)
    if followed:
        return Stance(state=JobState.FOLLOWS, reason=because(reasons.FOLLOWS, followed), at=job.at)
    if job.component_loop:
        return Stance(state=JobState.FOLLOWS, reason=because(reasons.FOR_REACHED_COMPONENTS), at=job.at)
    return Stance(state=JobState.FOLLOWS, reason=because(reasons.ALWAYS), at=job.at)


def _follows_only_unaffected(
    program: Program, group: str, producers: Sequence[str], stances: Mapping[str, Stance]
) -> bool:
    """Tell whether all of a group's producers are unaffected, and a change can reach it only through them."""
    if {stances[producer].state for producer in producers} != {JobState.UNAFFECTED}:
        return False
    if program.jobs[group].stage:
        return False
    own_node = Node(NodeKind.JOB, group)
    return not any(own_node in ends for ends in program.affects.values())


def _in_workflow(scopes: Scopes, name: str, group: str, stance: Stance) -> Stance:
    """Forbid a group for which the running workflow has no job."""
    workflow = scopes.program.workflows[name]
    if workflow.has_group(group) or stance.state is JobState.FORBIDDEN:
        return stance
    neighbours = scopes.program.started_beside(name, text(scopes.run["event"]))
    runs_elsewhere = any(other.has_group(group) for other in neighbours)
    if stance.state is JobState.REQUIRED and not runs_elsewhere:
        scopes.warnings.append(because(reasons.ASKED_BUT_NO_JOB, group, stance.reason, name))
    return Stance(state=JobState.FORBIDDEN, reason=because(reasons.NOT_IN_WORKFLOW, name), at=workflow.at)
