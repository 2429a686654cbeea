"""Reads a plan, and the `toJSON(needs)` of a running workflow."""

import json
from typing import Any

from control_plane.common.files import parse_json, read_bytes, read_json
from control_plane.errors import InputError
from control_plane.model.base import parse
from control_plane.model.plan import Plan
from control_plane.workflow.results import JobResult


def read_needs(path: str) -> dict[str, JobResult]:
    data = read_json(path, "needs file")
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected an object of jobs; write toJSON(needs) to this file")
    return {
        job: parse(JobResult, result, f"{path} (which should hold toJSON(needs)): {job}")
        for job, result in data.items()
    }


def read_plan(path: str | None, needs: dict[str, JobResult]) -> Plan | None:
    """None if there is no plan, which is what a failed setup job leaves."""
    if path:
        return _parse_plan(read_bytes(path, "plan file"), path)
    offers = {job: result.output("plan") for job, result in needs.items() if result.output("plan")}
    if len(set(offers.values())) > 1:
        raise InputError(f"the jobs {', '.join(offers)} have different plans; choose one with --plan")
    return next((_parse_plan(text, f"the plan output of {job}") for job, text in offers.items()), None)


def _parse_plan(text: str | bytes, where: str) -> Plan | None:
    data: Any = parse_json(text, where) if text.strip() else None
    if isinstance(data, str):  # toJSON of the output, which is already JSON.
        return _parse_plan(data, where)
    if data in (None, {}):
        return None
    if isinstance(data, dict) and data.get("schema_version", 1) != 1:
        raise InputError(
            f"{where}: schema_version {json.dumps(data['schema_version'])} is unknown; upgrade control-plane"
        )
    plan = parse(Plan, data, f"{where} (which should hold a plan)")
    return plan if plan.jobs else None


def is_idle(plan: Plan, needs: dict[str, JobResult]) -> bool:
    """Whether the job that made this plan says that another run does its work."""
    planners = [result for result in needs.values() if plan.fingerprint and plan.fingerprint in result.output("plan")]
    return any(result.output("idle") == "true" for result in planners)
