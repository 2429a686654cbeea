"""Brings one series of bump pull requests up to date, and reports each step."""

from collections.abc import Callable, Sequence
from typing import Any

from control_plane.errors import ControlPlaneError
from control_plane.maintenance.bump.proposals import State, Step, steps
from control_plane.maintenance.bump.repository import Repository
from control_plane.maintenance.bump.writer import Writer
from control_plane.maintenance.steps import Report


def reconcile(path: str, observe: Callable[[], tuple[Repository, State]], report: Report) -> None:
    """Bring one series of pull requests up to date. A failure ends that series only, and the next run goes on."""
    try:
        repository, state = observe()
        todo, notes = steps(state)
        report.notes += [f"{path}: {note}" for note in notes]
        entries = []
        for step in todo:
            entry = report.plan(path, step.action, state.repository, step.description)
            if state.wanted and step.action == "open":
                description = state.wanted.describe()
                entry |= {"preview": description.preview, "body": description.body}
            entries.append((step, entry))
        if report.applying:
            _take_steps(path, repository, state, entries, report)
    except ControlPlaneError as error:
        report.errors.append(f"{path}: {error}")


def _take_steps(
    path: str, repository: Repository, state: State, entries: Sequence[tuple[Step, dict[str, Any]]], report: Report
) -> None:
    writer = Writer(repository, state)
    spared = set()
    for step, entry in entries:
        if step.branch in spared:
            continue
        obstacle = writer.obstacle(step)
        if obstacle:
            report.notes.append(f"{path}: the branch {step.branch} is left alone, because {obstacle}")
            spared.add(step.branch)
            continue
        entry["status"] = "failed"
        writer.take(step)
        entry["status"] = "done"
