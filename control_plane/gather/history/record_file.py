"""Writes the record of a real run, which the Action then uploads."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from control_plane.gather.event.secret_inputs import shown_data
from control_plane.gather.history.record_name import RECORD_FILE, RecordName
from control_plane.gather.history.shown_run import shown_run
from control_plane.model.evidence import Ledger
from control_plane.model.program import Program
from control_plane.planning.planner import Evaluation


def rule_digests(rules: Program) -> dict[str, str]:
    """Hash each rule file, with the same result whichever line ends git gave it."""
    digests = {}
    for name, path in rules.origin.files.items():
        content = path.read_bytes().replace(b"\r\n", b"\n")
        digests[name] = sha256(content).hexdigest()
    return digests


def write_record(
    evaluation: Evaluation, ledger: Ledger, name: RecordName, folder: str, *, stand_ins: list[str]
) -> dict[str, str]:
    """Write a run's record, and return the step outputs that tell the Action what to upload. Raise OSError."""
    record = {
        "schema_version": 1,
        "rules": rule_digests(evaluation.program),
        "stand_ins": stand_ins,
        "facts": shown_run(evaluation),
        "plan": shown_data(evaluation.plan_data),
        "ledger": _shown_ledger(ledger),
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


def _shown_ledger(ledger: Ledger) -> dict[str, Any]:
    """Return the ledger with no secret in it. Only the names and addresses of jobs can hold one."""
    shown = ledger.model_dump(mode="json", exclude_defaults=True)
    for row in shown.get("rows", ()):
        row["jobs"] = shown_data(row.get("jobs", []))
    for proof in shown.get("proofs", ()):
        proof |= shown_data({key: proof[key] for key in ("job", "url") if key in proof})
    return shown
