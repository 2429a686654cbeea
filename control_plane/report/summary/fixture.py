"""Shows a run's facts as a fixture, so that the reader can plan the same run at home."""

import json
from typing import Any

from control_plane.common.escaping import log_json
from control_plane.gather.history.shown_run import shown_run
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Code
from control_plane.report.summary.deciding_evidence import deciding_evidence

MAX_PATHS = 300


def with_few_paths(evaluation: Evaluation) -> dict[str, Any]:
    """Return the facts to replace so that a very large change keeps only the paths that decide its plan."""
    facts = evaluation.facts
    if len(facts.changed_paths or ()) <= MAX_PATHS:
        return {}
    deciding = evaluation.change.deciding_paths()
    new_facts = {"changed_paths": deciding}
    subsets = {
        "changed_submodules": facts.changed_submodules,
        "added_paths": facts.added_paths,
        "deleted_paths": facts.deleted_paths,
    }
    for name, paths in subsets.items():
        if paths:
            new_facts[name] = sorted(set(deciding).intersection(paths))
    return new_facts


def fixture_blocks(evaluation: Evaluation) -> list[Block]:
    """Return the facts as JSON with one key on each line, after a line on how to use them."""
    facts = evaluation.facts
    advice = "Save this as run.json, then try: control-plane plan run.json"
    new_facts = with_few_paths(evaluation)
    if new_facts:
        all_paths = len(facts.changed_paths or ())
        kept_paths = len(new_facts["changed_paths"])
        advice += f". Of {all_paths:,} changed paths it keeps the {kept_paths} that decide the plan."
        facts = facts.changing(**new_facts)
    evidence = deciding_evidence(evaluation, facts)
    if evidence:
        advice = f"{advice.removesuffix('.')}. Of the earlier runs it keeps what decides the plan; --run has the rest."
        facts = facts.changing(evidence=evidence)

    lines = []
    for key, value in shown_run(evaluation, facts).items():
        lines.append(f"  {json.dumps(key)}: {json.dumps(value)}")
    fixture = "{\n" + ",\n".join(lines) + "\n}"
    return [advice, Code("json", log_json(fixture))]
