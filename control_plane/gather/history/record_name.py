"""The name of a run record. It says which work the run has, so that runs can be compared without a download."""

import os
import re
from dataclasses import dataclass

from control_plane.common.environment import Environment
from control_plane.gather.payload.read import Payload
from control_plane.model.digests import digest_of
from control_plane.model.evidence import Work

RECORD_FILE = "record.json"  # The one file in the artifact of that name.
_PREFIX = "control-plane-record"
_NAME = re.compile(
    _PREFIX + r"-(?P<attempt>[0-9]{1,6})-(?P<role>[a-z]+)-(?P<plan>[0-9a-f]{32})(-(?P<event>[0-9a-f]{32}))?-[0-9a-f]+"
)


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

    def new_artifact_name(self) -> str:
        """Spell the name. Its random end keeps two planner steps of one run apart."""
        parts = [_PREFIX, str(self.attempt), self.role, self.work.plan, self.work.event, os.urandom(4).hex()]
        return "-".join(part for part in parts if part)


def plan_digest(fingerprint: str, payload: Payload, environment: Environment) -> str:
    """Hash a plan together with the code that it is for. A fingerprint alone need not depend on the commit."""
    commits = [environment.sha, environment.workflow_sha, payload.head_sha]
    return digest_of([fingerprint, *commits, payload.number, payload.base_ref])
