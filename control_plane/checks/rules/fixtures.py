"""Plans each fixture, compares the plan with what it expects, and finds the rules that no fixture reaches."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.coverage import Coverage
from control_plane.checks.rules.expectations import misses
from control_plane.checks.rules.subject import CheckedPack, WrittenFixture
from control_plane.errors import InputError
from control_plane.gather.fixtures.read import unknown_expectations
from control_plane.pack.written_rules import quick_trace
from control_plane.planning.planner import Planner


def check(pack: CheckedPack) -> Iterator[Finding]:
    planner = Planner(pack.program)
    coverage = Coverage(pack.program)
    all_were_planned = True
    for written in pack.fixtures:
        for message in unknown_expectations(written.data):
            yield Finding(place=written.place, message=message)
        for message in written.fixture.warnings:
            yield Finding(place=written.place, message=message, severity=Severity.NOTE)
        trace = quick_trace(pack.program)
        try:
            evaluation = planner.evaluate(pack.checkout.complete(written.facts), trace)
            missed = misses(written.fixture, evaluation)
        except InputError as error:
            all_were_planned = False
            yield _failure(planner, written, error)
            continue
        coverage.add(trace)
        for message in missed:
            yield Finding(place=written.place, message=message)

    if pack.fixtures and all_were_planned:
        for at, words in coverage.unreached(pack.own).items():
            yield pack.warning(at, f"no fixture reaches this rule: {words}")


def _failure(planner: Planner, written: WrittenFixture, error: InputError) -> Finding:
    """Tell a faulty fixture from one that fails only because the checkout has moved away from the pack."""
    try:
        misses(written.fixture, planner.evaluate(written.facts))
    except InputError:
        return Finding(place=written.place, message=str(error), severity=Severity.BAD_INPUT)
    return Finding(place=written.place, message=f"it fits the pack, but not this checkout: {error}")
