"""Writes the record of a real run, which the Action then uploads."""

import json
from hashlib import sha256
from pathlib import Path

from control_plane.gather.event.secret_inputs import shown_data, shown_facts
from control_plane.gather.history.record_name import RECORD_FILE, RecordName
from control_plane.model.program import Program
from control_plane.planning.planner import Evaluation


def rule_digests(rules: Program) -> dict[str, str]:
    """Hash each rule file, with the same result whichever line ends git gave it."""
    digests = {}
    for name, path in rules.origin.files.items():
        content = path.read_bytes().replace(b"\r\n", b"\n")
        digests[name] = sha256(content).hexdigest()
    return digests


def write_record(evaluation: Evaluation, name: RecordName, folder: str, *, stand_ins: list[str]) -> dict[str, str]:
    """Write a run's record, and return the step outputs that tell the Action what to upload. Raise OSError."""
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
    path = Path(folder, name.new_artifact_name(), RECORD_FILE).absolute()
    path.parent.mkdir(parents=True)
    try:
        path.write_text(text, "ascii")
    except OSError:
        path.unlink(missing_ok=True)  # On a full disk, the step's outputs need the room more.
        raise
    return {"record_name": path.parent.name, "record_path": str(path)}
