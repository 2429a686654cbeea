"""The name of a run record. It says which work the run has, so that runs can be compared without a download."""

import json
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from typing import Any

from control_plane.common.environment import Environment
from control_plane.gather.payload.read import Payload

RECORD_FILE = "record.json"  # The one file in the artifact of that name.
_PREFIX = "control-plane-record"
_NAME = re.compile(
    _PREFIX + r"-(?P<attempt>[0-9]{1,6})-(?P<role>[a-z]+)-(?P<plan>[0-9a-f]{32})(-(?P<event>[0-9a-f]{32}))?-[0-9a-f]+"
)


class RunRole(StrEnum):
    """What a run does about its plan."""

    WORKS = "works"
    UNCHANGED = "unchanged"  # A label changed nothing. The run works too, unless it stops on `plan_changed`.
    IDLE = "idle"
    SHADOW = "shadow"


@dataclass(frozen=True, kw_only=True)
class Work:
    """The identity of a run's work, as two hashes."""

    plan: str  # Of the plan, the commit and the pull request.
    event: str = ""  # Of what the workflow reads from the event. Empty if that is unknown; no run then relies on this.


@dataclass(frozen=True, kw_only=True)
class RecordName:
    attempt: int
    role: str  # A RunRole, or one that a later release has added.
    work: Work

    @classmethod
    def read(cls, artifact_name: str) -> "RecordName | None":
        """Parse an artifact's name. Return None if the artifact is not a run record."""
        found = _NAME.fullmatch(artifact_name)
        if not found:
            return None
        work = Work(plan=found["plan"], event=found["event"] or "")
        return cls(attempt=int(found["attempt"]), role=found["role"], work=work)

    @property
    def is_working(self) -> bool:
        """Say whether the run set out to do its work itself."""
        return self.role in (RunRole.WORKS, RunRole.UNCHANGED)

    def new_artifact_name(self) -> str:
        """Spell the name. Its random end keeps two planner steps of one run apart."""
        parts = [_PREFIX, str(self.attempt), self.role, self.work.plan, self.work.event, os.urandom(4).hex()]
        return "-".join(part for part in parts if part)


def plan_digest(fingerprint: str, payload: Payload, environment: Environment) -> str:
    """Hash a plan together with the code that it is for. A fingerprint alone need not depend on the commit."""
    commits = [environment.sha, environment.workflow_sha, payload.head_sha]
    return digest_of([fingerprint, *commits, payload.number, payload.base_ref])


def digest_of(values: list[Any]) -> str:
    """Hash JSON values to the length that a record's name has room for."""
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]
