"""Refuses a ledger whose values have the right types, but could not have come from a setup step."""

import re
from datetime import datetime, timedelta

from control_plane.errors import InputError
from control_plane.model.evidence import Ledger, Proof, RecordedRow

MAX_TEXT = 2_000  # Of a job's name, a pattern or an address. A plan repeats them, and its size is limited.
MAX_READY_MINUTES = 365 * 24 * 60
CLOCK_SLACK = timedelta(hours=1)

_RUN_ID = re.compile(r"[0-9]{1,20}")


def check_ledger(ledger: Ledger, made_at: datetime | None, where: str) -> None:
    """Raise InputError for the first such value. `made_at` is when GitHub received the record."""
    faults = [_fault_of_row(row) for row in ledger.rows]
    faults += [_fault_of_proof(proof, made_at) for proof in ledger.proofs]
    for fault in filter(None, faults):
        raise InputError(f"{where} is malformed: {fault}")


def _fault_of_row(row: RecordedRow) -> str:
    if not 0 <= row.ready_minutes <= MAX_READY_MINUTES:
        return "a row is not expected to end within a year of its plan"
    for pattern in row.jobs:
        if pattern.count < 0:
            return "a row has a negative number of jobs"
        if len(pattern.name) > MAX_TEXT:
            return f"the name of a row's job is longer than {MAX_TEXT:,} characters"
    return ""


def _fault_of_proof(proof: Proof, made_at: datetime | None) -> str:
    if not (proof.job and _RUN_ID.fullmatch(proof.run.id) and _RUN_ID.fullmatch(proof.holder.id)):
        return "a proof names no run or no job"
    if any(len(text) > MAX_TEXT for text in (proof.job, proof.url, proof.run.repository, proof.holder.repository)):
        return f"a proof has a text that is longer than {MAX_TEXT:,} characters"
    if made_at and proof.date - made_at > CLOCK_SLACK:
        return "a proof is younger than the record that carries it"
    return ""
