"""Puts the cost of some work into words and table cells."""

from collections.abc import Mapping

from control_plane.model.plan import Cost
from control_plane.planning.estimate import Total
from control_plane.report.document import count, hours

PRICE_HEADERS = ("hours", "assumed")
UNNAMED_RUNNER = "chosen by the workflow"


def machine_time(minutes: float) -> str:
    """Return a time in machine hours or, below one hour, in machine minutes."""
    if minutes >= 60:
        return f"{hours(minutes)} machine hours"
    return count(max(1, round(minutes)), "machine minute")


def jobs_and_time(total: Total) -> str:
    """Return the number of jobs, and their machine time if it is known."""
    jobs = count(total.jobs, "job")
    if not total.minutes:
        return jobs
    return f"{jobs} and {machine_time(total.minutes)}"


def assumed_share(cost: Cost | Total) -> str:
    """Return how much of the time nobody measured. A part is never rounded to none or to all."""
    if not cost.assumed_minutes:
        return ""
    share = cost.assumed_minutes / cost.minutes
    if share >= 1:
        return "all"
    share = min(max(share, 0.01), 0.99)
    return f"{share:.0%}"


def price_cells(cost: Cost | Total | None) -> list[str]:
    """Return the cells under PRICE_HEADERS. A + says that some of the jobs have no duration."""
    if cost is None or not cost.minutes:
        return ["", ""]
    time = hours(cost.minutes)
    if cost.unpriced_jobs:
        time += "+"
    return [time, assumed_share(cost)]


def price_notes(cost: Cost | Total | None) -> list[str]:
    """Return a line on how far the hours can be trusted, or no line if they were all measured."""
    if cost is None or not cost.minutes:
        return []
    sentences = []
    assumed = hours(cost.assumed_minutes)
    whole = hours(cost.minutes)
    if cost.assumed_minutes and assumed == whole:
        sentences.append(f"All {whole} hours are assumed, not measured.")
    elif cost.assumed_minutes:
        sentences.append(f"{assumed} of the {whole} hours are assumed, not measured.")
    if cost.unpriced_jobs:
        jobs = count(cost.unpriced_jobs, "job")
        sentences.append(f"The hours leave out {jobs} for which the rules have no duration.")
    if not sentences:
        return []
    return [" ".join(sentences)]


def busiest_first(runners: Mapping[str, Total]) -> list[str]:
    """Return the runner labels by their minutes, and then by their jobs."""
    return sorted(runners, key=lambda label: (runners[label].minutes, runners[label].jobs), reverse=True)
