"""The record of a real run, as the setup step leaves it for the Action to upload."""

import json
import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from control_plane.common.environment import Environment
from control_plane.gather.event.payload import Payload

if TYPE_CHECKING:
    from control_plane.model.program import Program
    from control_plane.planning.planner import Evaluation

FILE = "record.json"

# What a run does about its plan. One that is "unchanged" works too, unless its workflow stops on `plan_changed`.
Role = Literal["works", "unchanged", "idle", "shadow"]
WORKS, UNCHANGED, IDLE, SHADOW = get_args(Role)

_PREFIX = "control-plane-record"
_NAME = re.compile(rf"{_PREFIX}-([0-9]{{1,6}})-([a-z]+)-([0-9a-f]{{32}})-[0-9a-f]+")


@dataclass(frozen=True, kw_only=True)
class RecordName:
    """What a record's name says, so that runs can be compared without a download for each."""

    attempt: int
    role: str
    work: str

    @classmethod
    def read(cls, name: str) -> "RecordName | None":
        found = _NAME.fullmatch(name)
        return cls(attempt=int(found[1]), role=found[2], work=found[3]) if found else None

    def unique(self) -> str:
        """The random end keeps two planner steps of one run apart."""
        return f"{_PREFIX}-{self.attempt}-{self.role}-{self.work}-{os.urandom(4).hex()}"


def work_id(fingerprint: str, payload: Payload, environment: Environment) -> str:
    """Equal for runs that do the same to the same code. A pack's fingerprint need not depend on the commit."""
    commits = (environment.sha, environment.workflow_sha, payload.head_sha)
    return sha256(json.dumps([fingerprint, *commits, payload.number, payload.base_ref]).encode()).hexdigest()[:32]


def rule_digests(rules: "Program") -> dict[str, str]:
    """A hash of each rule file, the same whichever line ends git gave it."""
    files = rules.origin.files.items()
    return {name: sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for name, path in files}


def write_record(evaluation: "Evaluation", name: RecordName, folder: str, *, stand_ins: list[str]) -> dict[str, str]:
    """Write a run's record, and return the step outputs that tell the Action what to upload. Raise OSError."""
    from control_plane.gather.event.secret_inputs import (  # The gate reads names, and has no rules.
        shown_data,
        shown_facts,
    )

    record = {
        "schema_version": 1,
        "rules": rule_digests(evaluation.program),
        "variant": evaluation.outline.policy.reuse.variant,
        "copied_by_hand": bool(evaluation.reused.prebuilt) and not evaluation.reused.found,
        "stand_ins": stand_ins,
        "facts": shown_facts(evaluation.program, evaluation.facts),
        "plan": shown_data(evaluation.plan_data),
    }
    text = json.dumps(record, separators=(",", ":"))
    path = Path(folder, name.unique(), FILE).absolute()
    path.parent.mkdir(parents=True)
    try:
        path.write_text(text, "ascii")
    except OSError:
        path.unlink(missing_ok=True)  # On a full disk, the step's outputs need the room more.
        raise
    return {"record_name": path.parent.name, "record_path": str(path)}
