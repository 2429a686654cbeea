"""Holds a plan to what its fixture expects."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from control_plane.errors import InputError, clip, unknown
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.model.plan import JobGroupDecision, Row
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count
from control_plane.report.outputs import plan_outputs

T = TypeVar("T")


def misses(fixture: Fixture, evaluation: Evaluation) -> list[str]:
    """Describe each expectation that is not met. One about a name that does not exist is bad input."""
    plan = evaluation.plan
    jobs = evaluation.program.jobs
    found = []
    for name, action in fixture.expect.items():
        decision = _named("job group", name, {**plan.stages, **plan.jobs})
        if decision.action != action:
            found.append(f"{name} should be {action}, but is {decision.action}: {decision.reason}")
    for name, expected in fixture.expect_rows.items():
        found += _missing_rows(name, _named("job group", name, jobs), _named("job group", name, plan.jobs), expected)
    for name, unwanted in fixture.expect_no_rows.items():
        found += _unwanted_rows(name, _named("job group", name, jobs), _named("job group", name, plan.jobs), unwanted)
    if fixture.expect_outputs:
        outputs = plan_outputs(evaluation)
        for name, value in fixture.expect_outputs.items():
            found += _output_misses(name, value, _named("output", name, outputs))
    if fixture.expect_warnings is not None:
        found += _warning_misses(fixture.expect_warnings, plan.warnings)
    return found


def _unwanted_rows(name: str, job: Job, decision: JobGroupDecision, unwanted: list[Row]) -> Iterator[str]:
    for cells in unwanted:
        _check_keys(name, job, cells)
        matching = [row for row in decision.matrix if not _differing(cells, row)]
        if matching:
            yield f"{name} should have no row with {_cells(cells)}, but has {_row(job, matching[0], cells)}"


def _warning_misses(expected: list[str], warnings: Sequence[str]) -> Iterator[str]:
    found = f"has: {clip('; '.join(warnings), 1000)}" if warnings else "has none"
    if warnings and not expected:
        yield f"the plan should have no warning, but {found}"
    for words in expected:
        if not words.strip():
            raise InputError("an empty text in expect_warnings asserts nothing; give some words of the warning")
        if not any(words in warning for warning in warnings):
            yield f"the plan should have a warning with {_shown(words)}, but {found}"


def _named(noun: str, name: str, known: Mapping[str, T]) -> T:
    for own, found in known.items():
        if own.lower() == name.lower():
            return found
    raise InputError(f"it expects something of an {unknown(noun, name, known)}")


def _check_keys(group: str, job: Job, cells: Row) -> None:
    for key in (key for key in cells if key not in job.cells):
        raise InputError(f"it expects something of an {unknown(f'row key of {group}', key, job.cells)}")


def _differing(cells: Row, row: Row) -> list[str]:
    return [key for key, cell in cells.items() if text(cell) != text(row[key])]


def _cells(cells: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {_shown(cell)}" for key, cell in cells.items())


def _row(job: Job, row: Row, cells: Row) -> str:
    """Show the cells that name a row, and those that were asked about."""
    return _cells({key: row[key] for key in (*(job.named_by or list(job.cells)[:3]), *cells)})


def _shown(value: Any) -> str:
    return clip(json.dumps(value, ensure_ascii=False, default=str))


def _missing_rows(name: str, job: Job, decision: JobGroupDecision, expected: int | list[Row]) -> Iterator[str]:
    rows = decision.matrix
    if isinstance(expected, int):
        if len(rows) != expected:
            yield f"{name} should have {count(expected, 'row')}, but has {len(rows)}"
        return
    for cells in expected:
        _check_keys(name, job, cells)
        nearest = min(rows, key=lambda row: len(_differing(cells, row)), default=None)
        if nearest is None:
            yield f"{name} should have a row with {_cells(cells)}, but is {decision.action}: {decision.reason}"
        elif _differing(cells, nearest):
            yield f"{name} should have a row with {_cells(cells)}; the nearest has {_row(job, nearest, cells)}"


def _output_misses(name: str, expected: Any, actual: str) -> Iterator[str]:
    if isinstance(expected, float) or expected is None:
        raise InputError(f"expect_outputs.{name}: write the value in quotes, since an output is text")
    if not isinstance(expected, dict | list):
        differences = _differences(name, text(expected), actual)
    else:
        try:
            differences = _differences(name, expected, json.loads(actual))
        except ValueError:
            differences = [f"{name} should be JSON, but is {_shown(actual)}"]
    return (f"the output {difference}" for difference in differences)


def _differences(place: str, expected: Any, actual: Any) -> list[str]:
    """Compare JSON with a part of it. An object needs the given members, and a list an item like each given one."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        found = [f"{place} has an {unknown('member', key, actual)}" for key in expected if key not in actual]
        shared = (key for key in expected if key in actual)
        return found + [line for key in shared for line in _differences(f"{place}.{key}", expected[key], actual[key])]
    if isinstance(expected, list) and isinstance(actual, list) and expected and actual:
        found = []
        for item in expected:
            tries = (_differences(f"{place}[{index}]", item, own) for index, own in enumerate(actual))
            nearest = min(tries, key=len)
            if nearest:
                found.append(f"{place} should have an item like {_shown(item)}; in the nearest, {'; '.join(nearest)}")
        return found
    if type(expected) is type(actual) and expected == actual:
        return []
    return [f"{place} should be {_shown(expected)}, but is {_shown(actual)}"]
