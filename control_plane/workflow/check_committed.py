"""Checks a committed workflow against its rules, for `workflow --check`."""

import shlex
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from control_plane.common.escaping import log_line
from control_plane.errors import ControlPlaneError
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.compare import differences
from control_plane.workflow.generate.document import workflow_document, workflow_text
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.pins.moved import keep_moved_pins

MAX_DIFFERENCES = 9  # With the last line, these are all the annotations that GitHub shows for a step.


def check_committed(spec: WorkflowSpec, path: Path, committed: Committed) -> list[str]:
    """Return notes on a committed workflow that does what the rules say. Otherwise print the difference, and fail."""
    document = workflow_document(spec, committed, is_for_writing=False)
    pinned = keep_moved_pins(spec, document, committed)
    problems = _problems(spec, path, committed, pinned.document)
    if committed.document and not problems:
        return [*pinned.kept, *map(_note_on_unrecorded, pinned.unrecorded)]
    old = committed.text.splitlines()
    new = workflow_text(spec, pinned.document).splitlines()
    for line in unified_diff(old, new, str(path), "what the rules give", lineterm=""):
        print(log_line(line))
    state = "does not match the rules" if committed.text else "is missing"
    options = shlex.join(["--rules", spec.rules, *spec.options[:-1], str(path)])
    raise ControlPlaneError(*problems, f"{path} {state}; run `control-plane workflow {options}`, and commit it")


def _note_on_unrecorded(pin: str) -> str:
    return f"The rules and the file have both moved to {pin}. Write the file again, so that a bot can move it further."


def _problems(spec: WorkflowSpec, path: Path, committed: Committed, document: Yaml) -> list[str]:
    if not committed.document:
        return [committed.syntax_error] if committed.syntax_error else []
    found = islice(differences(document, committed.document), MAX_DIFFERENCES)
    problems = [f"{path}:{difference.line}: {difference.message}" for difference in found]
    if not problems and committed.action != spec.action:
        problems.append(f"{path} takes the Action from {committed.action}, and not from {spec.action}.")
    return problems
