"""Judges which earlier push a push may be compared with: the last one whose work really passed."""

from collections.abc import Collection, Hashable
from itertools import product

from control_plane.model import reasons
from control_plane.model.evidence import ALL_HISTORY, EarlierRun
from control_plane.model.phases import Outline, Row
from control_plane.model.reasons import Reason, because
from control_plane.model.values import Chunk, as_list
from control_plane.planning.optimize.trust import Asker, objection
from control_plane.planning.optimize.why_runs import recorded_id


def row_ids(outline: Outline, without: Collection[str]) -> list[str]:
    """Return the rows that the rules want, as a record holds them. Those of the groups in `without` do not count."""
    decisions = [decision for group, decision in outline.jobs.items() if group not in without]
    return sorted(recorded_id(row) for decision in decisions for row in decision.rows)


def passed_commit(asker: Asker, earlier: EarlierRun, own_rows: Collection[str]) -> str | Reason:
    """Return a commit up to which a push that was read shows that all work has passed, or else why it shows none."""
    if earlier.conclusion != "success":
        return because(reasons.NOT_GREEN)
    distrust = objection(asker, earlier)
    if distrust:
        return distrust

    ledger = earlier.ledger
    assert ledger is not None
    if not ledger.answers_since:
        return because(reasons.ANSWERS_FOR_ITSELF)
    # A rule on the actor, the day or an input may have kept that run from work that this one would have done.
    if not set(own_rows) <= set(ledger.possible_rows):
        return because(reasons.WAS_SKIPPED if ledger.is_skipped else reasons.HAD_FEWER_ROWS)

    if not ledger.is_skipped:
        return earlier.run.sha
    if ledger.answers_since == ALL_HISTORY:
        return because(reasons.WAS_SKIPPED)
    return ledger.answers_since  # It tested nothing, but it had found a base, and that still holds.


def loses_work(plain: Outline, other: Outline) -> bool:
    """Tell whether a plan with more paths or labels lacks rows that a plainer one has, as a skip rule can cause."""
    return not _work_of(plain) <= _work_of(other)


def _work_of(outline: Outline) -> set[Hashable]:
    work: set[Hashable] = set()
    for decision in outline.jobs.values():
        for row in decision.rows:
            work.update(_ids_by_item(row))
    return work


def _ids_by_item(row: Row) -> list[Hashable]:
    """Return a row's id once for each item of its chunks, since a longer list is cut in other places."""
    loops = [as_list(item) or [""] for item in row.bound.values() if isinstance(item, str | Chunk)]
    source_ids = _ids_by_item(row.source) if row.source else [None]
    return list(product([row.group], [row.platform], [row.target], source_ids, *loops))
