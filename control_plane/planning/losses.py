"""Warns of the work that is lost for lack of a producer, once for each cause."""

from collections.abc import Iterable
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class Loss:
    """A job group that is on, and cannot run all of its rows."""

    group: str
    cause: Reason
    rows_needing: str = ""  # The missing producer, if only the rows that need it are lost.


def loss_warnings(losses: Iterable[Loss]) -> list[str]:
    """Return one warning for all the losses that go back to the same first cause."""
    by_cause: dict[Reason, list[Loss]] = {}
    for loss in losses:
        by_cause.setdefault(_first_cause(loss.cause), []).append(loss)
    return [_warning(own) for own in by_cause.values()]


def _first_cause(reason: Reason) -> Reason:
    while reason.sentence == reasons.PRODUCER_SKIPPED and isinstance(reason.details[1], Reason):
        reason = reason.details[1]
    return reason


def _warning(losses: list[Loss]) -> str:
    stopped = [loss.group for loss in losses if not loss.rows_needing]
    parts = []
    if len(stopped) == 1:
        parts.append(f"{stopped[0]} is on but cannot run")
    elif stopped:
        parts.append(f"{', '.join(stopped[:-1])} and {stopped[-1]} are on but cannot run")
    parts += (f"{loss.group} lost the rows that need {loss.rows_needing}" for loss in losses if loss.rows_needing)
    # Producers come first, so the first loss is the nearest to the cause.
    return f"{', and '.join(parts)}, because {losses[0].cause}"
