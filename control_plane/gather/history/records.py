"""Reads the records of runs from GitHub. A fork's run can write anything into one, so none is taken on trust."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, ConfigDict

from control_plane.clients.github import Answer, GitHub
from control_plane.common.files import MAX_VALUES, has_more_values, parse_json
from control_plane.errors import InputError, ServiceError, clip
from control_plane.gather.history.record_name import RECORD_FILE, RecordName
from control_plane.model.base import Model, parse
from control_plane.model.evidence import Ledger
from control_plane.model.plan import Plan

MAX_BYTES = 64 * 2**20


class _Artifact(Answer):
    id: int
    name: str
    size_in_bytes: int
    expired: bool
    created_at: AwareDatetime | None = None


@dataclass(frozen=True, kw_only=True)
class StoredRecord:
    """A record that a run has, before it is downloaded."""

    name: RecordName
    id: int
    size: int
    expired: bool
    made_at: datetime | None


class Record(Model):
    """A run's facts and plan, and a hash of each rule file that made the plan."""

    model_config = ConfigDict(extra="ignore")

    rules: dict[str, str]
    stand_ins: list[str] = []  # The inputs whose true values the record lacks, because its rules did not use them.
    facts: dict[str, Any]
    plan: Plan
    ledger: Ledger | None = None


def list_records(api: GitHub, repository: str, run_id: int) -> list[StoredRecord]:
    """List a run's records, in the order of their upload."""
    records = []
    for artifact in api.pages(_Artifact, f"/repos/{repository}/actions/runs/{run_id}/artifacts", "artifacts"):
        name = RecordName.read(artifact.name)
        if name:
            stored = StoredRecord(
                name=name,
                id=artifact.id,
                size=artifact.size_in_bytes,
                expired=artifact.expired,
                made_at=artifact.created_at,
            )
            records.append(stored)
    return sorted(records, key=lambda record: record.id)


def of_attempt(records: list[StoredRecord], attempt: int | None = None) -> list[StoredRecord]:
    """Return the records in force in an attempt, by default the last. A re-run of failed jobs keeps its plan."""
    if attempt is not None:
        records = [record for record in records if record.name.attempt <= attempt]
    last_planned = max((record.name.attempt for record in records), default=0)
    return [record for record in records if record.name.attempt == last_planned]


def read_record(api: GitHub, repository: str, stored: StoredRecord, where: str) -> Record:
    """Download a record. Raise InputError if it cannot be used, and ServiceError if GitHub cannot give it."""
    expired = InputError(f"{where} has expired with the run's other artifacts")
    if stored.expired:
        raise expired
    if stored.size > MAX_BYTES:
        raise _too_large(where)
    try:
        archive = api.download(f"/repos/{repository}/actions/artifacts/{stored.id}/zip")
    except ServiceError as error:
        if error.status == 410:
            raise expired from None
        raise
    data = parse_json(_unpack(archive, where), where, lists_paths=True)
    if isinstance(data, dict):
        _check_version_and_size(data, where)
    return parse(Record, data, f"{where} is malformed")


def _check_version_and_size(data: dict[str, Any], where: str) -> None:
    version = data.get("schema_version", 1)
    if version != 1:
        raise InputError(f"{where} has schema_version {clip(json.dumps(version), 20)}, which needs a later release")
    if has_more_values(data | {"facts": None}, MAX_VALUES):
        raise InputError(f"{where} is malformed: it has more than {MAX_VALUES:,} values besides its facts")


def _unpack(archive: bytes, where: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as folder:
            # Python limits how much it unpacks at once for these two methods only.
            if folder.getinfo(RECORD_FILE).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            with folder.open(RECORD_FILE) as file:
                content = file.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError):
        raise InputError(f"{where} is malformed: it is not a zip file that holds {RECORD_FILE}") from None
    if len(content) > MAX_BYTES:
        raise _too_large(where)
    return content


def _too_large(where: str) -> InputError:
    return InputError(f"{where} is too large to read: the limit is {MAX_BYTES // 2**20} MiB")
