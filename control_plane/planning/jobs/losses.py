"""Warns of the work that is lost for lack of a producer, once for each cause."""

from collections.abc import Iterable
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.reasons import Reason, because, first_cause, joined


@dataclass(frozen=True, kw_only=True)
class Loss:
    """A job group that is on, and cannot run all of its rows."""

    group: str
    cause: Reason
    rows_needing: str = ""  # The missing producer, if only the rows that need it are lost.


def loss_warnings(losses: Iterable[Loss]) -> list[Reason]:
    """Return one warning for all the losses that go back to the same first cause."""
    by_cause: dict[Reason, list[Loss]] = {}
    for loss in losses:
        by_cause.setdefault(first_cause(loss.cause), []).append(loss)
    return [_warning(alike) for alike in by_cause.values()]


def _warning(losses: list[Loss]) -> Reason:
    stopped = tuple(loss.group for loss in losses if not loss.rows_needing)
    parts = []
    if len(stopped) == 1:
        parts.append(because(reasons.CANNOT_RUN, stopped[0]))
    elif stopped:
        parts.append(because(reasons.SEVERAL_CANNOT_RUN, stopped[:-1], stopped[-1]))
    for loss in losses:
        if loss.rows_needing:
            parts.append(because(reasons.LOST_ROWS, loss.group, loss.rows_needing))
    # Producers come first, so the first loss is the nearest to the cause.
    return because(reasons.LOST_BECAUSE, joined(parts, ", and "), losses[0].cause)
