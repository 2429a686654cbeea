"""Chooses which of the listed runs to read. Each costs a few requests, and a record can stand in for older runs."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from control_plane.model.evidence import EarlierRun
from control_plane.planning.optimize.trust import Asker, has_expired, objection, objection_to_listing

MAX_OWN_RUNS = 2  # The pull request's own runs whose record is downloaded.
MAX_PUSHES = 4  # The same, of each branch.
MAX_WITHOUT_WORK = 6  # Of each list, the runs that turn out to be idle or to have no record. Each costs one request.
# Where runs go one at a time, each cancels the pending one. After this many such runs, no cancelled run is read.
MAX_NEVER_STARTED = 4


def read_in_order(
    asker: Asker,
    lists: Sequence[Sequence[EarlierRun]],
    read: Callable[[EarlierRun], EarlierRun],
    now: datetime,
    max_age_hours: int,
) -> Iterator[EarlierRun]:
    """Read the newest runs of each list, less those whose results a record that was read already carries."""
    settled: dict[str, int] = {}
    for listed in lists:
        with_work = 0
        without_work = 0
        never_started = 0
        for earlier in listed:
            limit = MAX_PUSHES if earlier.run.event == "push" else MAX_OWN_RUNS
            if with_work >= limit or without_work >= MAX_WITHOUT_WORK:
                break
            is_settled = settled.get(earlier.run.id) == earlier.run.attempt
            is_too_old = has_expired(earlier.started_at, now, max_age_hours)
            if is_settled or is_too_old or objection_to_listing(asker, earlier):
                continue
            is_cancelled = earlier.conclusion == "cancelled"
            if is_cancelled and never_started >= MAX_NEVER_STARTED:
                continue

            earlier = read(earlier)
            yield earlier
            if earlier.ledger:
                with_work += 1
                if objection(asker, earlier) is None:
                    settled = earlier.ledger.settled | settled
            elif is_cancelled:
                never_started += 1
            else:
                without_work += 1
