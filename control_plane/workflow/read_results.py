"""Reads a plan, the `toJSON(needs)` of a running workflow, and the file of an adopted one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from control_plane.actions.guarded_jobs import GuardedJob, guarded_jobs, needs_graph, scope_without_failure
from control_plane.actions.workflow_file import called_file, scalar
from control_plane.common.environment import Environment
from control_plane.common.files import parse_json, read_bytes, read_json
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.base import parse
from control_plane.model.graph import Cycle
from control_plane.model.plan import Plan
from control_plane.workflow.condition_values import contexts_by_attempt
from control_plane.workflow.results import JobResult
from control_plane.workflow.skips import AdoptedRun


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


def read_adopted_run(path: str, plan: Plan, needs: dict[str, JobResult], environment: Environment) -> AdoptedRun:
    """Read the workflow that is running, and refuse a file that cannot be the one."""
    fix = "give the running workflow's path as the gate's input `workflow`, and check the repository out first"
    if not Path(path).is_file():
        raise InputError(f"there is no workflow {path}; {fix}")
    jobs = guarded_jobs(read_yaml(Path(path)))
    ids = {job.lower(): job for job in jobs}
    for job in needs:
        if job.lower() not in ids:
            raise InputError(f"{path} has no job {clip(job)}, which the gate needs; {fix}")
    try:
        needs_graph(jobs).order()
    except Cycle as cycle:
        raise InputError(f"{path}: these jobs need each other, so it cannot be running: {cycle}; {fix}") from None
    if plan.workflow not in ("", Path(path).name):
        fix = f"give the setup job's step the input `workflow: {path}`"
        raise InputError(f"the plan is for {clip(plan.workflow)}, and not for {path}; {fix}")

    # A guard that reads another workflow's group would always skip its job, so here that is no group at all.
    own_groups = {group: decision for group, decision in plan.jobs.items() if group not in plan.other_groups}
    plan = plan.model_copy(update={"jobs": own_groups})
    results = {ids[job.lower()]: result for job, result in needs.items()}
    attempts = contexts_by_attempt(environment)
    may_skip_inside: set[str] = set()
    for contexts in attempts:
        may_skip_inside.update(job.id for job in jobs.values() if _may_skip_inside(job, Path(path).parent, contexts))
    return AdoptedRun(
        path=path, jobs=jobs, may_skip_inside=may_skip_inside, plan=plan, needs=results, contexts=attempts
    )


def _may_skip_inside(job: GuardedJob, folder: Path, contexts: Mapping[str, Any]) -> bool:
    """Tell whether a job calls a workflow, at any depth, that has a job which is not sure to start."""
    scope = scope_without_failure({"github": contexts["github"], "vars": contexts["vars"]}, success=True)
    calls = [scalar(job.node, "uses").strip()]
    for uses in filter(None, calls):
        callee = folder / called_file(uses)
        if not uses.startswith(("./", "$/")) or not callee.is_file():
            return True
        for inner in guarded_jobs(read_yaml(callee)).values():
            if inner.condition.group or not inner.condition.settled_in(scope):
                return True
            inner_uses = scalar(inner.node, "uses").strip()
            if inner_uses not in calls:
                calls.append(inner_uses)
    return False


def is_idle(plan: Plan, needs: dict[str, JobResult]) -> bool:
    """Tell whether the job that made this plan says that another run does its work."""
    if not plan.fingerprint:
        return False
    planners = [result for result in needs.values() if plan.fingerprint in result.output("plan")]
    return any(planner.output("idle") == "true" for planner in planners)
