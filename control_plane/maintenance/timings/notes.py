"""Says what `timings` could not learn, or learned and did not write."""

from collections.abc import Iterator

from control_plane.errors import clip
from control_plane.maintenance.timings.collect import Timings
from control_plane.maintenance.timings.file import TimingsFile
from control_plane.maintenance.timings.keys import ANY_JOB
from control_plane.report.document.words import count

MAX_UNSEEN = 5  # For each group.


def timing_notes(timings: Timings, file: TimingsFile) -> Iterator[str]:
    """Yield the lines that `timings` prints about the runs, jobs and options that it could not use."""
    for reason, runs in timings.left_out.most_common():
        yield f"Left out of {count(runs, 'run')}: {reason}"
    yield from _unmatched_jobs(timings)
    yield from _unseen_jobs(timings)
    for key, minutes in sorted(timings.minutes().items()):
        other_file = file.set_by_hand_in(key)
        if other_file:
            job = f"{key.group} {key.name or ANY_JOB!r}"
            yield f"{other_file} sets {job}, and that stays. Remove it there to use {minutes:g} minutes."
    for old in timings.unused_renames:
        yield f"warning: no job's name has {old!r} in it, so that --rename did nothing"


def _unmatched_jobs(timings: Timings) -> Iterator[str]:
    """List the jobs that ran and are in no plan, the most costly first."""
    if timings.unmatched:
        yield "These jobs match none in the plan. If one was renamed, give --rename OLD=NEW."
    totals = {name: sum(samples) for name, samples in timings.unmatched.items()}
    for name in sorted(totals, key=lambda name: (-totals[name], name)):
        runs = len(timings.unmatched[name])
        yield f"  {clip(name, 300)}: {totals[name]:.1f} minutes in {count(runs, 'run')}"


def _unseen_jobs(timings: Timings) -> Iterator[str]:
    """List the planned jobs that never succeeded, by group."""
    names_by_group: dict[str, list[str]] = {}
    for key in timings.unseen():
        names_by_group.setdefault(key.group, []).append(key.name or key.group)
    for group, names in names_by_group.items():
        listed = ", ".join(names[:MAX_UNSEEN])
        if len(names) > MAX_UNSEEN:
            listed += f" and {len(names) - MAX_UNSEEN} more"
        yield f"No successful job was found for {group}: {listed}"
