"""Learns from an earlier run's records what that run built."""

from dataclasses import dataclass
from typing import Any

from control_plane.clients.github import GitHub
from control_plane.errors import InputError, ServiceError, clip
from control_plane.gather.history.record_name import RunRole
from control_plane.gather.history.records import Record, list_records, read_record

MAX_RECORDS = 8  # Read from one run.


@dataclass(frozen=True, kw_only=True)
class Built:
    """What a run's records say that it built."""

    variant: str
    commits: frozenset[str] = frozenset()  # Those that it checked out.
    copied_by_hand: bool = False  # Some of its stages are copies that the planner did not choose.
    inputs: tuple[dict[str, Any], ...] = ()  # Those of each record.


def recorded_build(api: GitHub, repository: str, run_id: int) -> Built | None:
    """Return what a run built, or None if it has no record.

    A record that cannot be believed gives a variant that no run asks for, so that the run is passed over.
    """
    try:
        listed = list_records(api, repository, run_id)
    except ServiceError as error:
        if error.status != 404:
            raise
        return None
    usable = [stored for stored in listed if not stored.expired and stored.name.role != RunRole.SHADOW]
    if not usable:
        return None
    if len(usable) > MAX_RECORDS:
        return Built(variant="unknown (it has too many records)")

    try:
        # Every attempt and every planner step of a run stores its files under the same run id, so all count.
        records = [read_record(api, repository, stored, "its record") for stored in usable]
    except InputError:
        return Built(variant="unknown (its record cannot be read)")
    if any(record.facts.get("fork") for record in records):
        return Built(variant="unknown (its record is a fork's)")

    variants = sorted({record.variant for record in records})
    return Built(
        variant=clip(" and ".join(variants), 80),
        commits=frozenset(str(record.facts.get("sha")) for record in records),
        copied_by_hand=any(record.copied_by_hand for record in records),
        inputs=tuple(_inputs_of(record) for record in records),
    )


def _inputs_of(record: Record) -> dict[str, Any]:
    inputs = record.facts.get("inputs")
    return inputs if isinstance(inputs, dict) else {}
