"""Finds events that cannot be planned with the default inputs."""

import gc
from collections.abc import Iterable, Iterator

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


def check(pack: CheckedPack) -> Iterable[Finding]:
    """Report each failure once. A pack need not plan a rare event, and may refuse one that needs more to go on."""
    planner = Planner(pack.program)
    refusals = {notice.rule.at for notice in every_notice(pack.program) if notice.is_error}
    by_failure: dict[str, Finding] = {}
    for event, workflow in dict.fromkeys(_plain_runs(pack.program)):
        facts = Facts(event=event, workflow=workflow)
        failure = _failure(planner, facts)
        if not failure:
            continue
        gc.collect()  # A run that was refused for its size leaves that much behind, in cycles.
        trace = Trace(only=())
        _failure(planner, facts, trace)
        refusal = min(refusals & trace.applied, key=str, default=NOWHERE)
        must_be_planned = bool(workflow) or event in _USUAL_EVENTS
        if refusal:
            must_be_planned = event in ("pull_request", "push")

        run = f"{event} in {workflow}" if workflow else event
        severity = Severity.PROBLEM if must_be_planned else Severity.NOTE
        known = by_failure.get(failure)
        if known is None or (must_be_planned and known.severity is Severity.NOTE):
            message = f"a plain {run} cannot be planned: {failure}"
            by_failure[failure] = pack.finding(refusal or Location(keys=("inputs",)), message, severity)
    return by_failure.values()


def _plain_runs(program: Program) -> Iterator[tuple[str, str]]:
    """Yield the event and the workflow of each run to try."""
    for event in _USUAL_EVENTS:
        yield event, ""
    for name, workflow in program.workflows.items():
        for event in workflow.on:
            yield event, name
    tests = [test for rule in every_rule(program) for test in rule.tests() if test.slot == "event"]
    named = {*_USUAL_EVENTS, *(option for test in tests for option in options(test))}
    unnamed = [event for event in EVENTS if event not in named]
    for event in EVENTS:
        if event in named:
            yield event, ""
    if unnamed:
        yield unnamed[0], ""  # It stands for all the events that no rule names.


def _failure(planner: Planner, facts: Facts, trace: Trace | None = None) -> str:
    """Return why the run cannot be planned, or empty text if it can."""
    try:
        plan_outputs(planner.evaluate(facts, trace))
    except InputError as error:
        return str(error)
    return ""
