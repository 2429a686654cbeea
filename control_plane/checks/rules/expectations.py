"""Compares a plan with what its fixture expects."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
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
    """Describe each expectation that is not met. Raise InputError if one names something that does not exist."""
    plan = evaluation.plan
    found = []
    for name, action in fixture.expect.items():
        decision = _named("job group", name, {**plan.stages, **plan.jobs})
        if decision.action != action:
            found.append(f"{name} should be {action}, but is {decision.action}: {decision.reason}")

    for name, expected in fixture.expect_rows.items():
        group = _planned_group(name, evaluation)
        if isinstance(expected, int):
            found += group.count_misses(expected)
        else:
            found += group.missing_rows(expected)
    for name, unwanted in fixture.expect_no_rows.items():
        found += _planned_group(name, evaluation).unwanted_rows(unwanted)

    if fixture.expect_outputs:
        outputs = plan_outputs(evaluation)
        for name, value in fixture.expect_outputs.items():
            actual = str(_named("output", name, outputs))
            found += [f"the output {difference}" for difference in _output_differences(name, value, actual)]
    if fixture.expect_warnings is not None:
        found += _warning_misses(fixture.expect_warnings, plan.warnings)
    return found


@dataclass(frozen=True, kw_only=True)
class _PlannedGroup:
    """A job group with its rows. An expected row gives only some cells, and matches any row that has those."""

    name: str
    job: Job
    decision: JobGroupDecision

    def count_misses(self, expected: int) -> Iterator[str]:
        actual = len(self.decision.matrix)
        if actual != expected:
            yield f"{self.name} should have {count(expected, 'row')}, but has {actual}"

    def missing_rows(self, expected: list[Row]) -> Iterator[str]:
        for cells in expected:
            nearest = self._nearest_row(cells)
            wish = f"{self.name} should have a row with {_show_cells(cells)}"
            if nearest is None:
                yield f"{wish}, but is {self.decision.action}: {self.decision.reason}"
            elif _count_differences(cells, nearest):
                yield f"{wish}; the nearest has {self._show_row(nearest, cells)}"

    def unwanted_rows(self, unwanted: list[Row]) -> Iterator[str]:
        for cells in unwanted:
            nearest = self._nearest_row(cells)
            if nearest is not None and not _count_differences(cells, nearest):
                wish = f"{self.name} should have no row with {_show_cells(cells)}"
                yield f"{wish}, but has {self._show_row(nearest, cells)}"

    def _nearest_row(self, cells: Row) -> Row | None:
        for key in cells:
            if key not in self.job.cells:
                raise _unknown_name(f"row key of {self.name}", key, self.job.cells)
        return min(self.decision.matrix, key=lambda row: _count_differences(cells, row), default=None)

    def _show_row(self, row: Row, asked_about: Row) -> str:
        """Show the cells that name a row, and those that were asked about."""
        naming_keys = self.job.named_by or list(self.job.cells)[:3]
        return _show_cells({key: row[key] for key in (*naming_keys, *asked_about)})


def _planned_group(name: str, evaluation: Evaluation) -> _PlannedGroup:
    job = _named("job group", name, evaluation.program.jobs)
    decision = _named("job group", name, evaluation.plan.jobs)
    return _PlannedGroup(name=name, job=job, decision=decision)


def _count_differences(cells: Row, row: Row) -> int:
    differing = [key for key, cell in cells.items() if text(cell) != text(row[key])]
    return len(differing)


def _warning_misses(expected: list[str], warnings: Sequence[str]) -> Iterator[str]:
    actual = clip("; ".join(warnings), 1000)
    but = f"but has: {actual}" if warnings else "but has none"
    if warnings and not expected:
        yield f"the plan should have no warning, {but}"
    for words in expected:
        if not words.strip():
            raise InputError("an empty text in expect_warnings asserts nothing; give some words of the warning")
        if not any(words in warning for warning in warnings):
            yield f"the plan should have a warning with {_show(words)}, {but}"


def _output_differences(name: str, expected: Any, actual: str) -> list[str]:
    if isinstance(expected, float) or expected is None:
        raise InputError(f"expect_outputs.{name}: write the value in quotes, since an output is text")
    if not isinstance(expected, dict | list):
        return _differences(name, text(expected), actual)
    try:
        data = json.loads(actual)
    except ValueError:
        return [f"{name} should be JSON, but is {_show(actual)}"]
    return _differences(name, expected, data)


def _differences(place: str, expected: Any, actual: Any) -> list[str]:
    """Compare JSON with a part of it. An object needs the given members, and a list an item like each given one."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return _object_differences(place, expected, actual)
    if isinstance(expected, list) and isinstance(actual, list) and expected and actual:
        return _list_differences(place, expected, actual)
    if type(expected) is type(actual) and expected == actual:
        return []
    return [f"{place} should be {_show(expected)}, but is {_show(actual)}"]


def _object_differences(place: str, expected: dict[str, Any], actual: dict[str, Any]) -> list[str]:
    missing = []
    differing = []
    for key, value in expected.items():
        if key in actual:
            differing += _differences(f"{place}.{key}", value, actual[key])
        else:
            missing.append(f"{place} has an {unknown('member', key, actual)}")
    return missing + differing


def _list_differences(place: str, expected: list[Any], actual: list[Any]) -> list[str]:
    found = []
    for wanted in expected:
        comparisons = [_differences(f"{place}[{index}]", wanted, item) for index, item in enumerate(actual)]
        fewest = min(comparisons, key=len)
        if fewest:
            found.append(f"{place} should have an item like {_show(wanted)}; in the nearest, {'; '.join(fewest)}")
    return found


def _named(noun: str, name: str, known: Mapping[str, T]) -> T:
    """Return what a fixture names, in any case."""
    for key, found in known.items():
        if key.lower() == name.lower():
            return found
    raise _unknown_name(noun, name, known)


def _unknown_name(noun: str, name: str, known: Mapping[str, Any]) -> InputError:
    return InputError(f"it expects something of an {unknown(noun, name, known)}")


def _show_cells(cells: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {_show(cell)}" for key, cell in cells.items())


def _show(value: Any) -> str:
    return clip(json.dumps(value, ensure_ascii=False, default=str))
