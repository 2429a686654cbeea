"""Finds events that cannot be planned with the default inputs."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.subject import CheckedPack
from control_plane.errors import InputError
from control_plane.model.facts import DIFF_EVENTS, EVENTS, Facts
from control_plane.model.location import NOWHERE, Location
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.pack.written_rules import every_notice, every_rule, options
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

_USUAL_EVENTS = (*DIFF_EVENTS, "schedule", "workflow_dispatch")


@dataclass(frozen=True, kw_only=True)
class _PlainRun:
    """A run with the default inputs, of which only the event and perhaps the workflow are stated."""

    event: str
    workflow: str = ""

    def __str__(self) -> str:
        return f"{self.event} in {self.workflow}" if self.workflow else self.event

    def must_be_planned(self, *, is_refused_by_rule: bool) -> bool:
        """Tell whether a failure is a problem. A pack need not plan a rare event, and its rules may refuse most."""
        if is_refused_by_rule:
            return self.event in ("pull_request", "push")
        return bool(self.workflow) or self.event in _USUAL_EVENTS


def check(pack: CheckedPack) -> Iterable[Finding]:
    """Plan a plain run of each event, and report each distinct failure once."""
    planner = Planner(pack.program)
    by_failure: dict[str, Finding] = {}
    for run in dict.fromkeys(_plain_runs(pack.program)):
        facts = Facts(event=run.event, workflow=run.workflow)
        failure = _failure(planner, facts)
        if not failure:
            continue
        gc.collect()  # A run that was refused for its size leaves that much behind, in cycles.
        refusing_rule = _refusing_rule(pack.program, planner, facts)
        is_problem = run.must_be_planned(is_refused_by_rule=bool(refusing_rule))

        known = by_failure.get(failure)
        if known is None or (is_problem and known.severity is Severity.NOTE):
            at = refusing_rule or Location(keys=("inputs",))
            severity = Severity.PROBLEM if is_problem else Severity.NOTE
            by_failure[failure] = pack.finding(at, f"a plain {run} cannot be planned: {failure}", severity)
    return by_failure.values()


def _plain_runs(program: Program) -> Iterator[_PlainRun]:
    """Yield the runs to try, some of them more than once."""
    for event in _USUAL_EVENTS:
        yield _PlainRun(event=event)
    for name, workflow in program.workflows.items():
        for event in workflow.on:
            yield _PlainRun(event=event, workflow=name)
    named = _events_in_rules(program).union(_USUAL_EVENTS)
    for event in EVENTS:
        if event in named:
            yield _PlainRun(event=event)
    unnamed = [event for event in EVENTS if event not in named]
    if unnamed:
        yield _PlainRun(event=unnamed[0])  # It stands for all the events that no rule names.


def _events_in_rules(program: Program) -> set[str]:
    events: set[str] = set()
    for rule in every_rule(program):
        for test in rule.tests():
            if test.slot == "event":
                events |= options(test)
    return events


def _refusing_rule(program: Program, planner: Planner, facts: Facts) -> Location:
    """Plan a failing run again with a trace. Return the place of the [[error]] that refuses it, or NOWHERE."""
    trace = Trace(only=())
    _failure(planner, facts, trace)
    errors = {notice.rule.at for notice in every_notice(program) if notice.is_error}
    return min(errors & trace.applied, key=str, default=NOWHERE)


def _failure(planner: Planner, facts: Facts, trace: Trace | None = None) -> str:
    """Return why the run cannot be planned, or empty text if it can."""
    try:
        plan_outputs(planner.evaluate(facts, trace))
    except InputError as error:
        return str(error)
    return ""
