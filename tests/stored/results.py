"""What a stored pack must keep giving for a fixture, and the recorder of it.

Each folder of `format2/` is a pack with `fixtures.jsonl` and, line for line, `results.jsonl`. When a result changes on
purpose, record them again, and read the difference before you commit it:

    PYTHONPATH=tests .venv/bin/python tests/stored/results.py tests/stored/format2/*
"""

import json
import re
import sys
from pathlib import Path

from support.running import plan, step_outputs

from control_plane import InputError, load_rules

# A draw may give any member of its pool. The stored packs spell members POOL#NUMBER, and TheRock has one pool of two.
POOL_MEMBER = re.compile(r"(?<=\w#)\d+$|(?<=^linux-gfx942-1gpu-ccs-)csp-")


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def results(folder):
    """The result of each fixture. A fingerprint is given as the number of the first fixture that has it."""
    checkout = folder / "checkout"  # What the pack discovers its components in, if it has sources of its own.
    rules, fingerprints, found = load_rules(folder, checkout if checkout.is_dir() else None), {}, []
    for number, facts in enumerate(read_lines(folder / "fixtures.jsonl"), 1):
        try:
            planned = plan(rules=rules, paths=None, facts=facts).model_dump(mode="json")
            outputs = step_outputs(rules=rules, paths=None, facts=facts)
        except InputError:
            found.append({"refused": True})
        else:
            assert json.loads(outputs.pop("plan")) == planned
            same_work_as = fingerprints.setdefault(planned["fingerprint"], number)
            more = _components_and_costs(planned, outputs)
            found.append({"same_work_as": same_work_as} | _result(planned, outputs) | more)
    return found


def _components_and_costs(plan, outputs):
    """Return what the plan says of components, costs and the gate. Notes are taken out of the outputs."""
    for name in [name for name in outputs if name.endswith("_note")]:
        del outputs[name]
    found = {key: plan[key] for key in ("changed_components", "affected_components", "platform_jobs")}
    # In a child of `therock`, these would change with every component and duration that it gains.
    if "enable_build_jobs" in outputs:
        found = {}
    else:
        found["cost"] = [plan["cost"][key] for key in ("jobs", "minutes", "assumed_minutes", "wall_minutes")]
    return {key: value for key, value in (found | {"gate_fails": bool(plan["gate_fails"])}).items() if value}


def _result(plan, outputs):
    """Everything but the wording of reasons, notes and warnings."""
    assert outputs.pop("plan_fingerprint") == plan["fingerprint"]
    for group, decision in plan["jobs"].items():
        assert outputs.pop(group) == decision["action"]
        assert json.loads(outputs.pop(f"{group}_matrix")) == decision["matrix"]
    assert plan["outputs"].keys() <= outputs.keys()
    savings = ("baseline_run_id", "baseline_repository", "reusable_stages", "prunable_jobs")
    return {
        "jobs": {group: _group(decision) for group, decision in plan["jobs"].items()},
        "stages": {name: decision["action"] for name, decision in plan["stages"].items()},
        "targets": {
            platform: [[name, target["action"], target["facts"]] for name, target in targets.items()]
            for platform, targets in plan["targets"].items()
        },
        "savings": {key: plan["savings"][key] for key in savings if plan["savings"][key]},
        "plan_outputs": plan["outputs"],
        "step_outputs": {name: _output(name, v) for name, v in outputs.items() if plan["outputs"].get(name) != v},
        "warnings": len(plan["warnings"]),
    }


def _group(decision):
    rows = decision["matrix"]
    keys = list(rows[0]) if rows else []
    assert all(list(row) == keys for row in rows)
    parts = {key: decision[key] for key in ("action", "needs", "supplied")}
    parts |= {"keys": keys, "rows": [[_pool(cell) for cell in row.values()] for row in rows]}
    return {key: value for key, value in parts.items() if value}


def _output(name, value):
    if not (name.endswith("_build_config") and value):
        return value
    config = json.loads(value)
    config["build_runs_on"] = _pool(config["build_runs_on"])
    for row in config["test_python_packages_matrix"]:
        row["test_runs_on"] = _pool(row["test_runs_on"])
    return config


def _pool(cell):
    return POOL_MEMBER.sub("", cell) if isinstance(cell, str) else cell


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        lines = [json.dumps(result, separators=(",", ":")) + "\n" for result in results(folder)]
        (folder / "results.jsonl").write_text("".join(lines), encoding="utf-8")
