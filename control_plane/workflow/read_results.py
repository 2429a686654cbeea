"""Reads a plan, and the `toJSON(needs)` of a running workflow."""

import json

from control_plane.common.files import parse_json, read_bytes, read_json
from control_plane.errors import InputError
from control_plane.model.base import parse
from control_plane.model.plan import Plan
from control_plane.workflow.results import JobResult


def read_needs(path: str) -> dict[str, JobResult]:
    """Read a file that holds `toJSON(needs)`."""
    data = read_json(path, "needs file")
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected an object of jobs; write toJSON(needs) to this file")
    needs = {}
    for job, result in data.items():
        needs[job] = parse(JobResult, result, f"{path} (which should hold toJSON(needs)): {job}")
    return needs


def read_plan(path: str | None, needs: dict[str, JobResult]) -> Plan | None:
    """Read the plan from a file, or else from a job's output. Return None if there is none, as when setup failed."""
    if path:
        return _parse_plan(read_bytes(path, "plan file"), path)
    planners = [job for job, result in needs.items() if result.output("plan")]
    if not planners:
        return None
    plans = {needs[job].output("plan") for job in planners}
    if len(plans) > 1:
        raise InputError(f"the jobs {', '.join(planners)} have different plans; choose one with --plan")
    return _parse_plan(plans.pop(), f"the plan output of {planners[0]}")


def _parse_plan(text: str | bytes, where: str) -> Plan | None:
    if not text.strip():
        return None
    data = parse_json(text, where)
    if isinstance(data, str):  # The workflow passed toJSON of the output, which is already JSON.
        return _parse_plan(data, where)
    if data in (None, {}):
        return None
    if isinstance(data, dict) and data.get("schema_version", 1) != 1:
        version = json.dumps(data["schema_version"])
        raise InputError(f"{where}: schema_version {version} is unknown; upgrade control-plane")
    plan = parse(Plan, data, f"{where} (which should hold a plan)")
    return plan if plan.jobs else None


def is_idle(plan: Plan, needs: dict[str, JobResult]) -> bool:
    """Tell whether the job that made this plan says that another run does its work."""
    if not plan.fingerprint:
        return False
    planners = [result for result in needs.values() if plan.fingerprint in result.output("plan")]
    return any(planner.output("idle") == "true" for planner in planners)
