"""Reads the records of runs from GitHub. A fork's run can write anything into one, so none is taken on trust."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict

from control_plane.clients.github import Answer, GitHub
from control_plane.common.files import MAX_VALUES, has_more_values, parse_json
from control_plane.errors import InputError, ServiceError, clip
from control_plane.gather.history.record_name import RECORD_FILE, RecordName, RunRole
from control_plane.model.base import Model, parse
from control_plane.model.plan import Plan

MAX_BYTES = 64 * 2**20
MAX_RECORDS = 8  # Read from one run, to learn its variant.


class _Artifact(Answer):
    id: int
    name: str
    size_in_bytes: int
    expired: bool


@dataclass(frozen=True, kw_only=True)
class Stored:
    """A record that a run has, before it is downloaded."""

    name: RecordName
    id: int
    size: int
    expired: bool


class Record(Model):
    """A run's facts and plan, and a hash of each rule file that made the plan."""

    model_config = ConfigDict(extra="ignore")

    rules: dict[str, str]
    variant: str = ""
    copied_by_hand: bool = False
    stand_ins: list[str] = []  # The inputs whose true values the record lacks, because its rules did not use them.
    facts: dict[str, Any]
    plan: Plan


def list_records(api: GitHub, repository: str, run_id: int) -> list[Stored]:
    """In the order of their upload."""
    artifacts = api.pages(_Artifact, f"/repos/{repository}/actions/runs/{run_id}/artifacts", "artifacts")
    found = [
        Stored(name=name, id=a.id, size=a.size_in_bytes, expired=a.expired)
        for a in artifacts
        if (name := RecordName.read(a.name))
    ]
    return sorted(found, key=lambda stored: stored.id)


def of_attempt(records: list[Stored], attempt: int | None = None) -> list[Stored]:
    """Those in force in an attempt, by default the last. A re-run of failed jobs keeps the plan that it had."""
    last = max((r.name.attempt for r in records if attempt is None or r.name.attempt <= attempt), default=0)
    return [stored for stored in records if stored.name.attempt == last]


def read_record(api: GitHub, repository: str, stored: Stored, where: str) -> Record:
    """Raises InputError if the record cannot be used, and ServiceError if GitHub cannot give it."""
    expired = InputError(f"{where} has expired with the run's other artifacts")
    if stored.expired:
        raise expired
    if stored.size > MAX_BYTES:
        raise _too_large(where)
    try:
        archive = api.download(f"/repos/{repository}/actions/artifacts/{stored.id}/zip")
    except ServiceError as error:
        raise (expired if error.status == 410 else error) from None
    data = parse_json(_unpack(archive, where), where, lists_paths=True)
    if isinstance(data, dict) and (version := data.get("schema_version", 1)) != 1:
        raise InputError(f"{where} has schema_version {clip(json.dumps(version), 20)}, which needs a later release")
    if isinstance(data, dict) and has_more_values(data | {"facts": None}, MAX_VALUES):
        raise InputError(f"{where} is malformed: it has more than {MAX_VALUES:,} values besides its facts")
    return parse(Record, data, f"{where} is malformed")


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


@dataclass(frozen=True, kw_only=True)
class Built:
    """What a run's records say that it built."""

    variant: str
    commits: frozenset[str] = frozenset()  # Those that it checked out.
    copied_by_hand: bool = False  # Some of its stages are copies that the planner did not choose.
    inputs: tuple[dict[str, Any], ...] = ()  # Those of each record.


def recorded_build(api: GitHub, repository: str, run_id: int) -> Built | None:
    """None if the run has no record.

    A record that cannot be believed gives a variant that no run asks for, so that the run is passed over.
    """
    try:
        found = [r for r in list_records(api, repository, run_id) if not r.expired and r.name.role != RunRole.SHADOW]
    except ServiceError as error:
        if error.status != 404:
            raise
        return None
    if not found:
        return None
    if len(found) > MAX_RECORDS:
        return Built(variant="unknown (it has too many records)")
    try:
        # Every attempt and every planner step of a run stores its files under the same run id, so all count.
        records = [read_record(api, repository, stored, "its record") for stored in found]
    except InputError:
        return Built(variant="unknown (its record cannot be read)")
    if any(record.facts.get("fork") for record in records):
        return Built(variant="unknown (its record is a fork's)")
    return Built(
        variant=clip(" and ".join(sorted({record.variant for record in records})), 80),
        commits=frozenset(str(record.facts.get("sha")) for record in records),
        copied_by_hand=any(record.copied_by_hand for record in records),
        inputs=tuple(own if isinstance(own := record.facts.get("inputs"), dict) else {} for record in records),
    )
