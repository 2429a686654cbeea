"""Adds up the runs of a timeline, and shows the sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from control_plane.report.costs import machine_time
from control_plane.report.document import Block, Lead, Table, hours
from control_plane.report.document.words import duration
from control_plane.report.replay.timeline.runs import MINUTE, PlayedRun


@dataclass(frozen=True, kw_only=True)
class Figures:
    """What the counted pushes of a timeline took."""

    pushes: int
    cancelled: int
    minutes: float
    stage_builds: int
    # The minutes from each push until its own run, or the one that took the place of that, has passed.
    waits_of_pull_requests: Sequence[float]
    waits_of_branches: Sequence[float]

    @property
    def waits(self) -> list[float]:
        return [*self.waits_of_pull_requests, *self.waits_of_branches]


def figures_of(runs: Sequence[PlayedRun]) -> Figures:
    """Add up the runs of a timeline that has been played to its end."""
    green_at: dict[PlayedRun, datetime] = {}
    for run in reversed(runs):
        if run.replaced_by:
            green_at[run] = green_at[run.replaced_by]
        elif run.schedule:
            green_at[run] = run.schedule.gate_end

    counted = [run for run in runs if run.is_counted]
    spent = [run.spent() for run in counted]
    waits = {run: (green_at[run] - run.created_at) / MINUTE for run in counted}
    return Figures(
        pushes=len(counted),
        cancelled=sum(1 for run in counted if run.replaced_by),
        minutes=sum(of_run.minutes for of_run in spent),
        stage_builds=sum(of_run.stage_builds for of_run in spent),
        waits_of_pull_requests=[wait for run, wait in waits.items() if run.facts.pr_number],
        waits_of_branches=[wait for run, wait in waits.items() if not run.facts.pr_number],
    )


def as_json(planned: Figures, without_savings: Figures) -> dict[str, float]:
    """Return the object that `--format json` prints."""
    return {
        "minutes": round(planned.minutes, 1),
        "minutes_without_savings": round(without_savings.minutes, 1),
        "stage_builds": planned.stage_builds,
        "stage_builds_without_savings": without_savings.stage_builds,
        "mean_minutes_to_green": round(fmean(planned.waits), 1),
    }


def timeline_report(planned: Figures, without_savings: Figures) -> list[Block]:
    """Set the figures beside those of the same pushes without savings."""
    pushes = "1 push takes" if planned.pushes == 1 else f"{planned.pushes:,} pushes take"
    if not without_savings.minutes:
        return [Lead(f"{pushes} no time, since nothing runs for which the rules have a duration.")]

    share = _share(planned.minutes, without_savings.minutes)
    lead = Lead(f"Played in time, {pushes} {machine_time(planned.minutes)}: {share} of the time without savings.")
    rows = [["machine hours", hours(planned.minutes), hours(without_savings.minutes), share]]
    if without_savings.stage_builds:
        share = _share(planned.stage_builds, without_savings.stage_builds)
        rows.append(["stage builds", f"{planned.stage_builds:,}", f"{without_savings.stage_builds:,}", share])
    rows.append(["cancelled runs", f"{planned.cancelled:,}", f"{without_savings.cancelled:,}", ""])

    rows.append(_waits_row("mean time to green", planned.waits, without_savings.waits))
    if planned.waits_of_pull_requests and planned.waits_of_branches:
        rows += [
            _waits_row("of a pull request", planned.waits_of_pull_requests, without_savings.waits_of_pull_requests),
            _waits_row("of a branch", planned.waits_of_branches, without_savings.waits_of_branches),
        ]
    supposed = "This supposes that every job passes, takes as long as the rules say, and finds a runner at once."
    return [lead, "", Table(["", "planned", "without savings", "share"], rows), "", supposed]


def _waits_row(title: str, planned: Sequence[float], without_savings: Sequence[float]) -> list[str]:
    share = _share(fmean(planned), fmean(without_savings))
    return [title, duration(fmean(planned)), duration(fmean(without_savings)), share]


def _share(part: float, whole: float) -> str:
    if not whole:
        return ""
    return f"{part / whole:.1%}"
